// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
#include <inttypes.h>

#include "auxtrace/packet_names.h"
#include "auxtrace/packet_text.h"
#include "core/util.h"

static const char *const packet_names[] = {
	[ETMF_PACKET_BAD] = "bad packet",
	[ETMF_PACKET_ASYNC] = "A-sync",
	[ETMF_PACKET_TRACE_INFO] = "trace info",
	[ETMF_PACKET_TRACE_ON] = "trace on",
	[ETMF_PACKET_ATOMS] = "atoms",
	[ETMF_PACKET_ADDRESS] = "address",
	[ETMF_PACKET_CONTEXT] = "context",
	[ETMF_PACKET_SOURCE_ADDRESS] = "source address",
	[ETMF_PACKET_Q] = "Q",
	[ETMF_PACKET_EXCEPTION] = "exception",
	[ETMF_PACKET_EXCEPTION_RETURN] = "exception return",
	[ETMF_PACKET_FUNCTION_RETURN] = "function return",
	[ETMF_PACKET_TIMESTAMP] = "timestamp",
	[ETMF_PACKET_TIME_MARKER] = "timestamp marker",
	[ETMF_PACKET_CYCLES] = "cycles",
	[ETMF_PACKET_COMMIT] = "commit",
	[ETMF_PACKET_CANCEL] = "cancel",
	[ETMF_PACKET_DISCARD] = "discard",
	[ETMF_PACKET_OVERFLOW] = "overflow",
	[ETMF_PACKET_TRANSACTION] = "transaction",
	[ETMF_PACKET_EVENT] = "events",
	[ETMF_PACKET_INSTRUMENTATION] = "instrumentation",
	[ETMF_PACKET_IGNORE] = "ignore",
};

static void put_atoms(const struct etmf_packet *packet, FILE *out)
{
	char text[1 + 8 * sizeof(packet->atoms)] = " ";

	for (unsigned int i = 0; i < packet->nr_atoms; i++)
		text[1 + i] = packet->atoms & BIT(i) ? 'E' : 'N';
	fwrite(text, 1, 1 + packet->nr_atoms, out);
}

static void put_context(const struct etmf_context *context, FILE *out)
{
	static const char *const states[] = { "secure", "non-secure", "root", "realm" };

	fprintf(out, " EL%u %s %s", context->el, context->aarch64 ? "AArch64" : "AArch32",
		states[context->realm_or_root << 1 | context->non_secure]);
	if (context->has_vmid)
		fprintf(out, " vmid 0x%x", context->vmid);
	if (context->has_context_id)
		fprintf(out, " context-id 0x%x", context->context_id);
}

static void put_exception(const struct etmf_packet *packet, const struct etmf_unit *unit, FILE *out)
{
	static const char *const names[16] = {
		[0x0] = "reset",      [0x1] = "debug halt",   [0x2] = "call",
		[0x3] = "trap",	      [0x4] = "system error", [0x6] = "instruction debug",
		[0x7] = "data debug", [0xa] = "alignment",    [0xb] = "instruction fault",
		[0xc] = "data fault", [0xe] = "IRQ",	      [0xf] = "FIQ",
	};

	fprintf(out, " 0x%" PRIx64, packet->value);
	if (unit->profile != ETMF_PROFILE_M && packet->value < ARRAY_SIZE(names) &&
	    names[packet->value])
		fprintf(out, " (%s)", names[packet->value]);
	if (packet->at_target)
		fputs(" at a branch target", out);
}

static void put_cancel(const struct etmf_packet *packet, FILE *out)
{
	fprintf(out, " %u", packet->elements);
	if (packet->nr_atoms) {
		fputs(" after atoms", out);
		put_atoms(packet, out);
	}
	if (packet->mispredict)
		fputs(", mispredict", out);
}

static void put_trace_info(const struct etmf_packet *packet, const struct etmf_parser *parser,
			   FILE *out)
{
	if (packet->count)
		fprintf(out, " speculation-depth %u", packet->count);
	if (parser->cycle_threshold)
		fprintf(out, " cycle-threshold %u", parser->cycle_threshold);
	if (packet->in_transaction)
		fputs(" in a transaction", out);
}

static void put_count(const struct etmf_packet *packet, const char *unit, FILE *out)
{
	if (packet->has_count)
		fprintf(out, " %u%s", packet->count, unit);
	else
		fputs(" unknown", out);
}

static void put_fields(const struct etmf_packet *packet, const struct etmf_parser *parser,
		       FILE *out)
{
	static const char *const transactions[] = { " start", " commit", " fail" };

	switch (packet->type) {
	case ETMF_PACKET_TRACE_INFO:
		put_trace_info(packet, parser, out);
		break;
	case ETMF_PACKET_ATOMS:
		put_atoms(packet, out);
		break;
	case ETMF_PACKET_Q:
		put_count(packet, " instructions", out);
		break;
	case ETMF_PACKET_EXCEPTION:
		put_exception(packet, parser->unit, out);
		break;
	case ETMF_PACKET_TIMESTAMP:
		fprintf(out, " %" PRIu64, packet->value);
		if (packet->has_count)
			fprintf(out, " cycles %u", packet->count);
		break;
	case ETMF_PACKET_CYCLES:
		put_count(packet, "", out);
		if (packet->elements && parser->unit->max_speculation)
			fprintf(out, " commit %u", packet->elements);
		break;
	case ETMF_PACKET_COMMIT:
		fprintf(out, " %u", packet->elements);
		break;
	case ETMF_PACKET_CANCEL:
		put_cancel(packet, out);
		break;
	case ETMF_PACKET_TRANSACTION:
		fputs(transactions[packet->value], out);
		break;
	case ETMF_PACKET_EVENT:
	case ETMF_PACKET_INSTRUMENTATION:
		fprintf(out, " 0x%" PRIx64, packet->value);
		break;
	default:
		break;
	}
}

/* An exception's own address byte, in ETE, stands for none. */
static bool shows_address(const struct etmf_packet *packet)
{
	return packet->has_address && packet->type != ETMF_PACKET_EXCEPTION &&
	       packet->type != ETMF_PACKET_TRANSACTION;
}

void etmf_packet__describe(const struct etmf_packet *packet, const struct etmf_parser *parser,
			   FILE *out)
{
	fputs(packet_names[packet->type], out);
	if (packet->type == ETMF_PACKET_BAD)
		return;
	put_fields(packet, parser, out);
	if (shows_address(packet))
		fprintf(out, " 0x%" PRIx64 "%s", packet->address & ~(u64)1,
			packet->address & 1 ? " T32" : "");
	if (packet->has_context)
		put_context(&packet->context, out);
	else if (packet->type == ETMF_PACKET_CONTEXT)
		fputs(" unchanged", out);
}

/* Only the IDs that the packet itself holds, as the byte after its address says. */
static void put_opencsd_context(const struct etmf_packet *packet, const u8 *bytes, FILE *out)
{
	static const char *const states[] = { "S", "NS", "Root", "Realm" };
	const struct etmf_context *context = &packet->context;
	u8 info = bytes[bytes[0] >= 0x85 ? 9 : bytes[0] >= 0x82 ? 5 : 1];

	fprintf(out, "; Ctxt: %sEL%u, %s", context->aarch64 ? "AArch64," : "AArch32, ", context->el,
		states[context->realm_or_root << 1 | context->non_secure]);
	if (info & BIT(7))
		fprintf(out, "; CID=0x%08x", context->context_id);
	if (info & BIT(6))
		fprintf(out, "; VMID=0x%04x", context->vmid);
	fputc(';', out);
}

void etmf_packet__describe_like_opencsd(const struct etmf_packet *packet, const u8 *bytes,
					const struct etmf_parser *parser, FILE *out)
{
	fputs(etmf_packet__opencsd_name(packet, bytes[0], parser->unit), out);
	fputs(" : ", out);
	fputs(packet_names[packet->type], out);
	if (packet->type == ETMF_PACKET_BAD)
		return;
	if (packet->type == ETMF_PACKET_ATOMS)
		fputc(';', out);
	if (packet->type == ETMF_PACKET_TIMESTAMP)
		fprintf(out, "; Updated val = 0x%" PRIx64, packet->value);
	else
		put_fields(packet, parser, out);
	if (packet->type == ETMF_PACKET_TIMESTAMP && packet->has_count)
		fprintf(out, "; CC=0x%x", packet->count);
	if (shows_address(packet))
		fprintf(out, "; Addr=0x%016" PRIX64, packet->address & ~(u64)1);
	if (packet->has_context)
		put_opencsd_context(packet, bytes, out);
	else if (packet->type == ETMF_PACKET_CONTEXT)
		fputs("; Ctxt: Same", out);
}
