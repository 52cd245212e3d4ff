// SPDX-License-Identifier: GPL-2.0
/*
 * usage: opencsd-count INPUT [SYMFS]
 *
 * Prints how many instructions an ETMv4 or ETE capture of one process holds, with as little around
 * OpenCSD as can be: the code is in memory, and the callback only counts. libetmflow finds the
 * trace, the registers and the mappings, and decodes nothing.
 */
#include <err.h>
#include <opencsd/c_api/opencsd_c_api.h>
#include <stdio.h>

#include "core/util.h"
#include "input/session.h"

static ocsd_datapath_resp_t count(const void *context, const ocsd_trc_index_t index,
				  const uint8_t trace_id, const ocsd_generic_trace_elem *element)
{
	(void)index;
	(void)trace_id;
	if (element->elem_type == OCSD_GEN_TRC_ELEM_INSTR_RANGE)
		*(u64 *)context += element->num_instr_range;
	return OCSD_RESP_CONT;
}

static void add_decoder(dcd_tree_handle_t tree, const struct etmf_source *source)
{
	const u32 *regs = source->unit.regs;
	ocsd_etmv4_cfg etm4 = {
		.reg_idr0 = regs[ETMF_TRCIDR0],
		.reg_idr1 = regs[ETMF_TRCIDR1],
		.reg_idr2 = regs[ETMF_TRCIDR2],
		.reg_idr8 = regs[ETMF_TRCIDR8],
		.reg_configr = regs[ETMF_TRCCONFIGR],
		.reg_traceidr = source->trace_id,
		.arch_ver = ARCH_V8,
		.core_prof = profile_CortexA,
	};
	ocsd_ete_cfg ete = {
		.reg_idr0 = regs[ETMF_TRCIDR0],
		.reg_idr1 = regs[ETMF_TRCIDR1],
		.reg_idr2 = regs[ETMF_TRCIDR2],
		.reg_idr8 = regs[ETMF_TRCIDR8],
		.reg_devarch = regs[ETMF_TRCDEVARCH],
		.reg_configr = regs[ETMF_TRCCONFIGR],
		.reg_traceidr = source->trace_id,
		.arch_ver = ARCH_AA64,
		.core_prof = profile_CortexA,
	};
	bool is_ete = source->unit.protocol == ETMF_PROTOCOL_ETE;
	unsigned char id;

	if (!is_ete && source->unit.protocol != ETMF_PROTOCOL_ETM4)
		errx(1, "%s is neither ETMv4 nor ETE", source->name);
	if (ocsd_dt_create_decoder(tree, is_ete ? OCSD_BUILTIN_DCD_ETE : OCSD_BUILTIN_DCD_ETMV4I,
				   OCSD_CREATE_FLG_FULL_DECODER, is_ete ? (void *)&ete : &etm4,
				   &id))
		errx(1, "OpenCSD refuses the registers of %s", source->name);
}

static void add_code(dcd_tree_handle_t tree, const struct etmf_locator *locator,
		     const struct etmf_fragment *fragment, const struct etmf_source *source)
{
	struct etmf_context context = { .aarch64 = true, .non_secure = true };
	struct etmf_whereabouts where = {
		.unit = &source->unit,
		.context = &context,
		.cpu = source->cpu,
		.tid = fragment->tid,
		.moment = fragment->end - 1,
		.code_moment = fragment->end - 1,
	};
	struct etmf_place place;

	if (locator->locate(locator->context, &where, &place))
		errx(1, "cannot find the code of %s", source->name);
	etmf_array__for_each(mapping, &place.space->mappings) {
		u64 size;
		const u8 *code = etmf_mapping__read(mapping, mapping->start, &size);

		if (code && ocsd_dt_add_buffer_mem_acc(tree, mapping->start, OCSD_MEM_SPACE_ANY,
						       code, size & ~3ULL))
			errx(1, "OpenCSD refuses %s", mapping->image->name);
	}
}

static dcd_tree_handle_t new_tree(const struct etmf_capture *capture,
				  const struct etmf_fragment *fragment, u64 *instructions)
{
	const struct etmf_route *route = fragment->route;
	const struct etmf_source *source = NULL;
	dcd_tree_handle_t tree;

	tree = ocsd_create_dcd_tree(route->framing == ETMF_FRAMING_NONE ?
					    OCSD_TRC_SRC_SINGLE :
					    OCSD_TRC_SRC_FRAME_FORMATTED,
				    OCSD_DFRMTR_FRAME_MEM_ALIGN | OCSD_DFRMTR_RESET_ON_4X_FSYNC);
	if (!tree)
		errx(1, "out of memory");
	for (int id = 0; id < ETMF_NR_TRACE_IDS; id++) {
		if (route->sources[id]) {
			source = route->sources[id];
			add_decoder(tree, source);
		}
	}
	if (!source)
		errx(1, "a buffer has no trace source");
	add_code(tree, &capture->locator, fragment, source);
	ocsd_dt_set_gen_elem_outfn(tree, count, instructions);
	return tree;
}

static void decode(dcd_tree_handle_t tree, const struct etmf_fragment *fragment)
{
	ocsd_dt_process_data(tree, OCSD_OP_RESET, 0, 0, NULL, NULL);
	for (size_t done = 0; done < fragment->size;) {
		u32 used = 0;

		if (!OCSD_DATA_RESP_IS_CONT(ocsd_dt_process_data(tree, OCSD_OP_DATA, done,
								 fragment->size - done,
								 fragment->data + done, &used)) ||
		    !used)
			errx(1, "OpenCSD stopped at byte %zu", done + used);
		done += used;
	}
	ocsd_dt_process_data(tree, OCSD_OP_EOT, 0, 0, NULL, NULL);
}

int main(int argc, char **argv)
{
	ETMF_OPTS(etmf_session_opts, opts, .symfs = argc > 2 ? argv[2] : NULL);
	struct etmf_session *session;
	u64 instructions = 0;

	if (argc < 2)
		errx(2, "usage: opencsd-count INPUT [SYMFS]");
	session = etmf_session__open(argv[1], &opts);
	if (!session || etmf_session__load(session))
		return 1;

	etmf_array__for_each(buffer, &session->capture.buffers) {
		dcd_tree_handle_t tree;

		if (!(*buffer)->fragments.nr)
			continue;
		tree = new_tree(&session->capture, (*buffer)->fragments.at, &instructions);
		etmf_array__for_each(fragment, &(*buffer)->fragments)
			decode(tree, fragment);
		ocsd_destroy_dcd_tree(tree);
	}
	etmf_session__close(session);
	printf("%llu\n", (unsigned long long)instructions);
	return 0;
}
