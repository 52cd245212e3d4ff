/* SPDX-License-Identifier: GPL-2.0 */
/* The entry point, and vectors at which a supervisor call returns at once. */
	.text
	.global _start
_start:
#ifdef __aarch64__
	adr	x0, vectors
	mrs	x1, CurrentEL
	tbz	x1, #3, 1f
	msr	vbar_el2, x0
1:	msr	vbar_el1, x0
	ldr	x0, =stack_top
	mov	sp, x0
	b	run_commands

	.balign	2048
vectors:
	.skip	0x200
	eret
#else
	adr	r0, vectors
	mcr	p15, 0, r0, c12, c0, 0
	ldr	sp, =stack_top
	ldr	pc, =run_commands

	.balign	32
vectors:
	.skip	8
	movs	pc, lr
#endif

	.bss
	.balign	16
	.skip	16384
stack_top:

	.section .note.GNU-stack, "", %progbits
