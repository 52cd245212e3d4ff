// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
#include "core/util.h"
#include "synth/callstack.h"

static int push(struct etmf_callstack *stack, const struct etmf_block *block, bool exception)
{
	struct etmf_frame frame = {
		.address = block->start + block->size,
		.region = block->region,
		.exception = exception,
	};

	/* A call of the next instruction only reads the program counter. */
	if (!exception && block->target == frame.address)
		return 0;
	if (stack->frames.nr == ETMF_CALLSTACK_LIMIT) {
		stack->frames.nr /= 2;
		memcpy(stack->frames.at, stack->frames.at + stack->frames.nr,
		       stack->frames.nr * sizeof(frame));
	}
	return etmf_array__push(&stack->frames, frame);
}

/*
 * The match lies deeper after a longjmp(). There is none for a call that came
 * before the trace, or for a jump written as a return; neither ends a frame.
 */
static void pop_call(struct etmf_callstack *stack, u64 target)
{
	for (size_t i = stack->frames.nr; i--;) {
		if (stack->frames.at[i].address == target) {
			stack->frames.nr = i;
			return;
		}
	}
}

/* Whatever the address: the handler may skip an instruction that it emulated, or send a signal. */
static void pop_exception(struct etmf_callstack *stack)
{
	size_t i = stack->frames.nr;

	while (i && !stack->frames.at[--i].exception)
		;
	/* If the exception came before the trace, every frame was the handler's. */
	stack->frames.nr = i;
}

int etmf_callstack__follow(struct etmf_callstack *stack, const struct etmf_block *block)
{
	if (!(block->flags & ETMF_BLOCK_HAS_TARGET))
		return 0;
	if (block->flags & ETMF_BLOCK_EXCEPTION)
		return push(stack, block, true);

	switch (block->kind) {
	case ETMF_BRANCH_CALL:
	case ETMF_BRANCH_INDIRECT_CALL:
		return push(stack, block, false);
	case ETMF_BRANCH_RETURN:
		pop_call(stack, block->target);
		break;
	case ETMF_BRANCH_EXCEPTION_RETURN:
		pop_exception(stack);
		break;
	case ETMF_BRANCH_INDIRECT_JUMP:
		/* Hand-written code returns through any register. */
		if (stack->frames.nr &&
		    stack->frames.at[stack->frames.nr - 1].address == block->target)
			stack->frames.nr--;
		break;
	default:
		break;
	}
	return 0;
}

u32 etmf_callstack__unwind(const struct etmf_callstack *stack, size_t depth,
			   struct etmf_frame *chain, u32 room)
{
	u32 nr = (u32)min_u64(depth, room);

	for (u32 i = 0; i < nr; i++)
		chain[i] = stack->frames.at[depth - 1 - i];
	return nr;
}

bool etmf_callstack__interrupted(const struct etmf_callstack *stack, u64 address, size_t *depth)
{
	for (size_t i = stack->frames.nr; i--;) {
		if (stack->frames.at[i].exception && stack->frames.at[i].address == address) {
			*depth = i;
			return true;
		}
	}
	return false;
}

void etmf_callstack__forget_regions(struct etmf_callstack *stack)
{
	etmf_array__for_each(frame, &stack->frames)
		frame->region = 0;
}
