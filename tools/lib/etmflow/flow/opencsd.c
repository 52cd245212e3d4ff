// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
/* The one file that sees OpenCSD. Its ranges go through our walker, which checks them. */
#include <errno.h>
#include <stdlib.h>

#include <opencsd/c_api/opencsd_c_api.h>

#include "core/util.h"
#include "flow/decoder.h"
#include "flow/opencsd.h"

#ifdef OCSD_OPFLG_N_UNCOND_DIR_BR_CHK
#define CHECK_FLAGS                                                       \
	(OCSD_OPFLG_N_UNCOND_DIR_BR_CHK | OCSD_OPFLG_CHK_RANGE_CONTINUE | \
	 ETM4_OPFLG_PKTDEC_AA64_OPCODE_CHK)
#define IS_BAD_IMAGE(reason) ((reason) == UNSYNC_BAD_IMAGE)
#else
#define CHECK_FLAGS 0
#define IS_BAD_IMAGE(reason) false
#endif

/* Each tree has one unframed source, so any valid ID will do. */
#define TRACE_ID 0x10
#define MAX_FEED (1 << 20)

struct tree {
	dcd_tree_handle_t handle;
	ocsd_trace_protocol_t protocol;
	ocsd_trc_index_t index;
};

/* What matters here about a packet of any of the protocols. */
enum packet_class {
	OTHER,
	UNSYNCED,
	ASYNC,
	INCOMPLETE,
	BAD,
	ATOMS,
	BRANCH,
	VECTOR,
	CANCELLING_VECTOR,
	TRACE_ON,
	TIME
};

struct opencsd {
	struct etmf_decoder base;
	struct tree tree;
	u32 view; /* for which OpenCSD has cached code */
	enum packet_class packet;
	bool synced;
	/* The next range starts at an address that the trace gave, and not one worked out. */
	bool at_traced_address;
	/* ETMv3 gives a range for each instruction; they are gathered up to a branch. */
	u64 open_end;
	bool is_open;
	/* Of the last branch packet, which OpenCSD reports only once code has run there. */
	u64 branch_target;
	bool has_branch_target;
	u64 vector; /* of the exception packet in hand, in ETMv3 and PTM */
};

struct etmf_lister {
	struct tree tree;
	etmf_packet_text_fn print;
	void *context;
	u64 offset;
};

/*
 * OpenCSD's ETE decoder is its ETMv4 decoder at major version 5, but only under
 * the second name does its C interface let us watch the packets.
 */
static u32 version_register(const struct etmf_unit *unit)
{
	if (unit->protocol != ETMF_PROTOCOL_ETE)
		return unit->regs[ETMF_TRCIDR1];
	return 5 << 8 | bits(unit->regs[ETMF_TRCDEVARCH], 19, 16) << 4;
}

static ocsd_err_t create_decoder(struct tree *tree, const struct etmf_unit *unit, int flags, u8 *id)
{
	ocsd_core_profile_t profile =
		unit->profile == ETMF_PROFILE_M ? profile_CortexM : profile_CortexA;
	const u32 *regs = unit->regs;
	ocsd_etmv3_cfg etm3 = { regs[ETMF_ETMIDR], regs[ETMF_ETMCR], regs[ETMF_ETMCCER],
				TRACE_ID,	   ARCH_V7,	     profile };
	ocsd_ptm_cfg ptm = { regs[ETMF_ETMIDR], regs[ETMF_ETMCR], regs[ETMF_ETMCCER],
			     TRACE_ID,		ARCH_V7,	  profile };
	ocsd_etmv4_cfg etm4 = {
		.reg_idr0 = regs[ETMF_TRCIDR0],
		.reg_idr1 = version_register(unit),
		.reg_idr2 = regs[ETMF_TRCIDR2],
		.reg_idr8 = regs[ETMF_TRCIDR8],
		.reg_configr = regs[ETMF_TRCCONFIGR],
		.reg_traceidr = TRACE_ID,
		.arch_ver = ARCH_AA64,
		.core_prof = profile,
	};
	const struct {
		const char *name;
		const void *config;
		ocsd_trace_protocol_t packets;
	} kinds[] = {
		[ETMF_PROTOCOL_ETM3] = { OCSD_BUILTIN_DCD_ETMV3, &etm3, OCSD_PROTOCOL_ETMV3 },
		[ETMF_PROTOCOL_PTM] = { OCSD_BUILTIN_DCD_PTM, &ptm, OCSD_PROTOCOL_PTM },
		[ETMF_PROTOCOL_ETM4] = { OCSD_BUILTIN_DCD_ETMV4I, &etm4, OCSD_PROTOCOL_ETMV4I },
		[ETMF_PROTOCOL_ETE] = { OCSD_BUILTIN_DCD_ETMV4I, &etm4, OCSD_PROTOCOL_ETMV4I },
	};

	tree->protocol = kinds[unit->protocol].packets;
	return ocsd_dt_create_decoder(tree->handle, kinds[unit->protocol].name, flags,
				      kinds[unit->protocol].config, id);
}

static bool open_tree(struct tree *tree, const struct etmf_unit *unit, int flags,
		      FnDefPktDataMon monitor, void *context)
{
	u8 id;

	tree->handle = ocsd_create_dcd_tree(OCSD_TRC_SRC_SINGLE, 0);
	return tree->handle && !create_decoder(tree, unit, flags, &id) &&
	       !ocsd_dt_attach_packet_callback(tree->handle, id, OCSD_C_API_CB_PKT_MON,
					       (void *)monitor, context);
}

static void close_tree(struct tree *tree)
{
	if (tree->handle)
		ocsd_destroy_dcd_tree(tree->handle);
}

static void signal_tree(struct tree *tree, ocsd_datapath_op_t operation)
{
	ocsd_dt_process_data(tree->handle, operation, 0, 0, NULL, NULL);
}

/* Advances over what was used. Returns false after a fatal error, from which it has reset. */
static bool feed_tree(struct tree *tree, const u8 **bytes, const u8 *end)
{
	u32 size = min_u64(end - *bytes, MAX_FEED), used = 0;
	ocsd_datapath_resp_t response =
		ocsd_dt_process_data(tree->handle, OCSD_OP_DATA, tree->index, size, *bytes, &used);
	bool fatal = OCSD_DATA_RESP_IS_FATAL(response) || !used;

	used = min_u64(max_u64(used, 1), size);
	tree->index += used;
	*bytes += used;
	if (fatal)
		signal_tree(tree, OCSD_OP_RESET);
	return !fatal;
}

static enum packet_class classify_etm3(const ocsd_etmv3_pkt *packet)
{
	switch (packet->type) {
	case ETM3_PKT_NOTSYNC:
		return UNSYNCED;
	case ETM3_PKT_A_SYNC:
		return ASYNC;
	case ETM3_PKT_INCOMPLETE_EOT:
		return INCOMPLETE;
	case ETM3_PKT_P_HDR:
		return packet->atom.num ? ATOMS : TIME;
	case ETM3_PKT_BRANCH_ADDRESS:
		if (!packet->exception.bits.present || !packet->exception.number)
			return BRANCH;
		return packet->exception.bits.cancel ? CANCELLING_VECTOR : VECTOR;
	case ETM3_PKT_TIMESTAMP:
	case ETM3_PKT_CYCLE_COUNT:
		return TIME;
	default:
		return packet->type >= ETM3_PKT_BAD_SEQUENCE ? BAD : OTHER;
	}
}

static enum packet_class classify_ptm(const ocsd_ptm_pkt *packet)
{
	switch (packet->type) {
	case PTM_PKT_NOTSYNC:
		return UNSYNCED;
	case PTM_PKT_A_SYNC:
		return ASYNC;
	case PTM_PKT_INCOMPLETE_EOT:
		return INCOMPLETE;
	case PTM_PKT_ATOM:
		return ATOMS;
	case PTM_PKT_BRANCH_ADDRESS:
		return packet->exception.bits.present ? VECTOR : BRANCH;
	case PTM_PKT_TIMESTAMP:
		return TIME;
	default:
		return packet->type >= PTM_PKT_BAD_SEQUENCE ? BAD : OTHER;
	}
}

static enum packet_class classify_etm4(const ocsd_etmv4_i_pkt *packet)
{
	switch (packet->type) {
	case ETM4_PKT_I_NOTSYNC:
		return UNSYNCED;
	case ETM4_PKT_I_ASYNC:
		return ASYNC;
	case ETM4_PKT_I_INCOMPLETE_EOT:
		return INCOMPLETE;
	case ETM4_PKT_I_ATOM_F1:
	case ETM4_PKT_I_ATOM_F2:
	case ETM4_PKT_I_ATOM_F3:
	case ETM4_PKT_I_ATOM_F4:
	case ETM4_PKT_I_ATOM_F5:
	case ETM4_PKT_I_ATOM_F6:
		return ATOMS;
	case ETM4_PKT_I_ADDR_MATCH ... ETM4_PKT_I_ADDR_L_64IS1:
		return BRANCH;
	case ETM4_PKT_I_TRACE_ON:
		return TRACE_ON;
	case ETM4_PKT_I_TIMESTAMP:
	case ETM4_PKT_I_CCNT_F2 ... ETM4_PKT_I_CCNT_F3:
		return TIME;
	default:
		return OTHER;
	}
}

static enum packet_class classify(const struct tree *tree, const void *packet)
{
	if (tree->protocol == OCSD_PROTOCOL_ETMV3)
		return classify_etm3(packet);
	return tree->protocol == OCSD_PROTOCOL_PTM ? classify_ptm(packet) : classify_etm4(packet);
}

static u64 address_in(const struct tree *tree, const void *packet)
{
	const ocsd_etmv3_pkt *etm3 = packet;
	const ocsd_ptm_pkt *ptm = packet;
	const ocsd_etmv4_i_pkt *etm4 = packet;

	if (tree->protocol == OCSD_PROTOCOL_ETMV3)
		return etm3->addr.val | (etm3->curr_isa == ocsd_isa_thumb2);
	if (tree->protocol == OCSD_PROTOCOL_PTM)
		return ptm->addr.val | (ptm->curr_isa == ocsd_isa_thumb2);
	return etm4->v_addr.val | etm4->v_addr_ISA;
}

static u32 read_code(const void *context, const ocsd_vaddr_t address,
		     const ocsd_mem_space_acc_t space __attribute__((unused)), const u32 size,
		     u8 *bytes)
{
	const struct opencsd *decoder = context;
	u64 available;
	const u8 *code = etmf_walker__read(decoder->base.walker, address, &available);

	if (!code || available < 2)
		return 0;
	available = min_u64(available, size);
	memcpy(bytes, code, available);
	/* OpenCSD reads four bytes even for a last T32 instruction of two. */
	if (available == 2 && size >= 4) {
		memset(bytes + 2, 0, 2);
		return 4;
	}
	return available;
}

static bool attach_code(struct opencsd *decoder)
{
	return !ocsd_dt_add_callback_mem_acc(decoder->tree.handle, 0, UINT64_MAX,
					     OCSD_MEM_SPACE_ANY, read_code, decoder);
}

/* OpenCSD caches code, and for ETMv3 and PTM forgets it only when an accessor is removed. */
static void refresh_code(struct opencsd *decoder)
{
	struct etmf_walker *walker = decoder->base.walker;

	if (decoder->view == walker->view)
		return;
	decoder->view = walker->view;
	ocsd_dt_remove_mem_acc(decoder->tree.handle, 0, OCSD_MEM_SPACE_ANY);
	if (!attach_code(decoder))
		etmf_graph__failed(walker->graph, -ENOMEM);
}

static void close_range(struct opencsd *decoder)
{
	if (decoder->is_open)
		etmf_walker__range(decoder->base.walker, decoder->open_end, false);
	decoder->is_open = false;
}

static void take_branch_target(struct opencsd *decoder)
{
	if (decoder->has_branch_target && decoder->base.walker->state == ETMF_WALK_AWAITING)
		etmf_walker__address(decoder->base.walker, decoder->branch_target);
	decoder->has_branch_target = false;
}

static void end_flow(struct opencsd *decoder)
{
	close_range(decoder);
	if (decoder->base.walker->unit->protocol < ETMF_PROTOCOL_ETM4 ||
	    !decoder->base.walker->unit->max_speculation)
		take_branch_target(decoder);
	decoder->at_traced_address = true;
}

static void lose_sync(struct opencsd *decoder, enum etmf_gap_cause cause)
{
	end_flow(decoder);
	etmf_walker__desync(decoder->base.walker, cause);
	decoder->synced = false;
	decoder->base.past_padding = true;
}

/* Returns false if OpenCSD is still on a path that the walker has rejected. */
static bool go_to(struct opencsd *decoder, u64 address, ocsd_isa isa)
{
	struct etmf_walker *walker = decoder->base.walker;

	if (decoder->is_open && address == decoder->open_end)
		return true;
	close_range(decoder);
	address |= isa == ocsd_isa_thumb2;
	if (walker->state == ETMF_WALK_LOST && !decoder->at_traced_address && walker->gap.cause)
		return false;
	if (walker->state != ETMF_WALK_AT || walker->address != address)
		etmf_walker__address(walker, address);
	return true;
}

static void take_range(struct opencsd *decoder, const ocsd_generic_trace_elem *range)
{
	struct etmf_walker *walker = decoder->base.walker;
	bool indirect = range->last_i_type == OCSD_INSTR_BR_INDIRECT && range->last_instr_exec;
	bool followed = go_to(decoder, range->st_addr, range->isa);

	decoder->at_traced_address = indirect || decoder->packet == BRANCH;
	if (!followed)
		return;
	decoder->open_end = range->en_addr;
	decoder->is_open = range->last_i_type == OCSD_INSTR_OTHER;
	if (!decoder->is_open)
		etmf_walker__range(walker, range->en_addr, range->last_instr_exec);
	/* PTM gives an indirect branch an address in place of an atom, unless it was predicted. */
	if (decoder->tree.protocol == OCSD_PROTOCOL_PTM && decoder->packet == ATOMS &&
	    walker->state == ETMF_WALK_AWAITING) {
		etmf_walker__predict(walker);
		decoder->at_traced_address = false;
	}
}

static void take_exception(struct opencsd *decoder, const ocsd_generic_trace_elem *exception)
{
	struct etmf_walker *walker = decoder->base.walker;
	bool has_address = exception->excep_ret_addr, was_open = decoder->is_open;
	u64 address = exception->en_addr | (exception->isa == ocsd_isa_thumb2);

	if (!has_address) {
		take_branch_target(decoder);
		address = (was_open ? decoder->open_end : walker->address) | (walker->address & 1);
	}
	decoder->is_open = decoder->has_branch_target = false;
	decoder->at_traced_address = true;
	if (has_address || walker->state == ETMF_WALK_AT)
		etmf_walker__exception(
			walker, exception->exception_number, address,
			walker->state == ETMF_WALK_AWAITING ||
				(walker->state == ETMF_WALK_LOST && !walker->gap.cause));
	else
		etmf_walker__gap(walker, ETMF_GAP_TRACE_OFF);
	if (decoder->packet == VECTOR || decoder->packet == CANCELLING_VECTOR)
		etmf_walker__address(walker, decoder->vector);
}

static void take_context(struct opencsd *decoder, const ocsd_pe_context *traced)
{
	struct etmf_walker *walker = decoder->base.walker;
	struct etmf_context context =
		walker->has_context ? walker->context : (struct etmf_context){};

	context.el = traced->el_valid && traced->exception_level > 0 ? traced->exception_level : 0;
	context.aarch64 = traced->bits64;
	context.non_secure = traced->security_level == ocsd_sec_nonsecure ||
			     traced->security_level == ocsd_sec_realm;
	context.realm_or_root = traced->security_level >= ocsd_sec_root;
	if (traced->ctxt_id_valid) {
		context.context_id = traced->context_id;
		context.has_context_id = true;
	}
	if (traced->vmid_valid) {
		context.vmid = traced->vmid;
		context.has_vmid = true;
	}
	close_range(decoder);
	etmf_walker__context(walker, &context);
}

static void take_trace_on(struct opencsd *decoder, trace_on_reason_t reason)
{
	struct etmf_walker *walker = decoder->base.walker;

	end_flow(decoder);
	etmf_walker__gap(walker,
			 reason == TRACE_ON_OVERFLOW ? ETMF_GAP_OVERFLOW : ETMF_GAP_TRACE_OFF);
	/* PTM says nothing of a context that has not changed. */
	if (!walker->has_context && walker->unit->protocol < ETMF_PROTOCOL_ETM4)
		etmf_walker__context(walker, &(struct etmf_context){});
}

static void take_no_sync(struct opencsd *decoder, unsync_info_t reason)
{
	if (IS_BAD_IMAGE(reason)) {
		close_range(decoder);
		etmf_walker__reject(decoder->base.walker, "OpenCSD's checks failed");
		lose_sync(decoder, ETMF_GAP_WRONG_IMAGE);
	} else if (reason == UNSYNC_OVERFLOW) {
		lose_sync(decoder, ETMF_GAP_OVERFLOW);
	} else if (reason == UNSYNC_DISCARD) {
		lose_sync(decoder, ETMF_GAP_TRACE_OFF);
	} else if (reason == UNSYNC_BAD_PACKET || decoder->packet == BAD) {
		lose_sync(decoder, ETMF_GAP_BAD_PACKET);
	}
}

static void take_transaction(struct opencsd *decoder, trace_memtrans_t transaction)
{
	close_range(decoder);
	etmf_walker__transaction(decoder->base.walker,
				 transaction == OCSD_MEM_TRANS_COMMIT ? ETMF_TRANSACTION_COMMIT :
				 transaction == OCSD_MEM_TRANS_FAIL   ? ETMF_TRANSACTION_FAIL :
									ETMF_TRANSACTION_START);
}

static void take_flow(struct opencsd *decoder, const ocsd_generic_trace_elem *element)
{
	struct etmf_walker *walker = decoder->base.walker;

	switch (element->elem_type) {
	case OCSD_GEN_TRC_ELEM_INSTR_RANGE:
		/* OpenCSD held this instruction back in case it was cancelled, then gives it anyway. */
		if (decoder->packet != CANCELLING_VECTOR)
			take_range(decoder, element);
		break;
	case OCSD_GEN_TRC_ELEM_I_RANGE_NOPATH:
		if (go_to(decoder, element->st_addr, element->isa))
			etmf_walker__q(walker, element->num_instr_range,
				       element->en_addr | (element->isa == ocsd_isa_thumb2));
		break;
	case OCSD_GEN_TRC_ELEM_ADDR_NACC:
		/* The walker finds that it cannot read there either, and knows why. */
		if (go_to(decoder, element->st_addr, element->isa)) {
			close_range(decoder);
			etmf_walker__reject(walker, "OpenCSD could not read the code");
		}
		decoder->at_traced_address = true;
		break;
	case OCSD_GEN_TRC_ELEM_ADDR_UNKNOWN:
		if (walker->state == ETMF_WALK_AWAITING)
			etmf_walker__reject(walker, "an indirect branch got no target");
		break;
	case OCSD_GEN_TRC_ELEM_EXCEPTION:
		take_exception(decoder, element);
		break;
	case OCSD_GEN_TRC_ELEM_EXCEPTION_RET:
		etmf_walker__exception_return(walker);
		break;
	case OCSD_GEN_TRC_ELEM_PE_CONTEXT:
		take_context(decoder, &element->context);
		break;
	case OCSD_GEN_TRC_ELEM_TRACE_ON:
		take_trace_on(decoder, element->trace_on_reason);
		break;
	case OCSD_GEN_TRC_ELEM_NO_SYNC:
		take_no_sync(decoder, element->unsync_eot_info);
		break;
	case OCSD_GEN_TRC_ELEM_MEMTRANS:
		take_transaction(decoder, element->mem_trans);
		break;
	case OCSD_GEN_TRC_ELEM_SYNC_MARKER:
		etmf_walker__time_marker(walker);
		break;
	case OCSD_GEN_TRC_ELEM_TIMESTAMP:
		etmf_decoder__timestamp(&decoder->base, element->timestamp);
		break;
	default:
		break;
	}
}

static ocsd_datapath_resp_t take_element(const void *context,
					 const ocsd_trc_index_t index __attribute__((unused)),
					 const u8 id __attribute__((unused)),
					 const ocsd_generic_trace_elem *element)
{
	struct opencsd *decoder = (struct opencsd *)context;
	bool repeats_count = element->elem_type == OCSD_GEN_TRC_ELEM_TIMESTAMP &&
			     decoder->tree.protocol == OCSD_PROTOCOL_ETMV4I;

	take_flow(decoder, element);
	if (element->has_cc && element->cycle_count && !repeats_count)
		etmf_walker__cycles(decoder->base.walker, element->cycle_count);
	refresh_code(decoder);
	return OCSD_RESP_CONT;
}

/* Sees each packet before the elements that come of it, and keeps the account of bytes. */
static void take_packet(const void *context, const ocsd_datapath_op_t operation,
			const ocsd_trc_index_t index __attribute__((unused)), const void *packet,
			const u32 size, const u8 *bytes)
{
	struct opencsd *decoder = (struct opencsd *)context;
	struct etmf_walker *walker = decoder->base.walker;

	if (operation != OCSD_OP_DATA)
		return;
	decoder->packet = classify(&decoder->tree, packet);
	if (decoder->packet == ASYNC) {
		etmf_decoder__sync(&decoder->base);
		decoder->synced = true;
	} else if (decoder->packet == TIME) {
		decoder->base.counts.timestamp_bytes += size;
	} else if (!decoder->synced) {
		etmf_decoder__pass_over(&decoder->base, bytes, size);
	} else if (decoder->packet == INCOMPLETE) {
		lose_sync(decoder, ETMF_GAP_TRUNCATED);
		etmf_walker__lose(walker, size);
	} else if (walker->state == ETMF_WALK_LOST && walker->gap.cause > ETMF_GAP_NO_SYNC) {
		etmf_walker__lose(walker, size);
	} else {
		walker->unlogged_bytes += size;
	}

	if (decoder->packet == BRANCH) {
		decoder->branch_target = address_in(&decoder->tree, packet);
		decoder->has_branch_target = decoder->at_traced_address = true;
	} else if (decoder->packet == VECTOR || decoder->packet == CANCELLING_VECTOR) {
		decoder->vector = address_in(&decoder->tree, packet);
	} else if (decoder->packet == ATOMS) {
		decoder->has_branch_target = false;
	} else if (decoder->packet == TRACE_ON && !walker->unit->max_speculation) {
		/* Its element comes only after the next address, which is no branch's target. */
		take_trace_on(decoder, TRACE_ON_NORMAL);
	}
}

static size_t feed(struct etmf_decoder *base, const u8 *bytes, size_t size)
{
	struct opencsd *decoder = (struct opencsd *)base;

	for (const u8 *end = bytes + size; bytes < end && !base->walker->graph->error;)
		if (!feed_tree(&decoder->tree, &bytes, end))
			lose_sync(decoder, ETMF_GAP_BAD_PACKET);
	return size;
}

static void stop(struct etmf_decoder *base, const u8 *rest __attribute__((unused)),
		 size_t size __attribute__((unused)))
{
	struct opencsd *decoder = (struct opencsd *)base;

	signal_tree(&decoder->tree, OCSD_OP_EOT);
	end_flow(decoder);
	signal_tree(&decoder->tree, OCSD_OP_RESET);
	decoder->packet = OTHER;
	decoder->synced = decoder->base.past_padding = false;
	base->walker->unlogged_bytes = 0;
}

static void free_decoder(struct etmf_decoder *base)
{
	close_tree(&((struct opencsd *)base)->tree);
	free(base);
}

struct etmf_decoder *etmf_opencsd_decoder__new(struct etmf_walker *walker)
{
	int flags = OCSD_CREATE_FLG_FULL_DECODER | (walker->env->checks ? CHECK_FLAGS : 0);
	struct opencsd *decoder = calloc(1, sizeof(*decoder));

	if (!decoder)
		return NULL;
	decoder->base = (struct etmf_decoder){
		.walker = walker, .feed = feed, .stop = stop, .free = free_decoder
	};
	if (open_tree(&decoder->tree, walker->unit, flags, take_packet, decoder) &&
	    attach_code(decoder) &&
	    !ocsd_dt_set_gen_elem_outfn(decoder->tree.handle, take_element, decoder))
		return &decoder->base;
	free_decoder(&decoder->base);
	return NULL;
}

static void list_packet(const void *context, const ocsd_datapath_op_t operation,
			const ocsd_trc_index_t index, const void *packet,
			const u32 size __attribute__((unused)),
			const u8 *bytes __attribute__((unused)))
{
	struct etmf_lister *lister = (struct etmf_lister *)context;
	enum packet_class class;
	char text[256];

	if (operation != OCSD_OP_DATA ||
	    ocsd_pkt_str(lister->tree.protocol, packet, text, sizeof(text)))
		return;
	class = classify(&lister->tree, packet);
	/* OpenCSD's index is 32 bits wide, but never far from the last one. */
	lister->offset += (s32)(index - (u32)lister->offset);
	lister->print(lister->context, lister->offset, text, class == ASYNC, class == BAD);
}

struct etmf_lister *etmf_lister__new(const struct etmf_unit *unit, etmf_packet_text_fn print,
				     void *context)
{
	struct etmf_lister *lister = calloc(1, sizeof(*lister));

	if (!lister)
		return NULL;
	lister->print = print;
	lister->context = context;
	if (open_tree(&lister->tree, unit, OCSD_CREATE_FLG_PACKET_PROC, list_packet, lister))
		return lister;
	close_tree(&lister->tree);
	free(lister);
	return NULL;
}

void etmf_lister__feed(struct etmf_lister *lister, const u8 *bytes, size_t size)
{
	for (const u8 *end = bytes + size; bytes < end;)
		feed_tree(&lister->tree, &bytes, end);
}

void etmf_lister__free(struct etmf_lister *lister)
{
	if (!lister)
		return;
	signal_tree(&lister->tree, OCSD_OP_EOT);
	close_tree(&lister->tree);
	free(lister);
}
