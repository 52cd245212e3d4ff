/* SPDX-License-Identifier: GPL-2.0 */
/*
 * ETMv4 and ETE instruction trace packets. Bit 0 of an address is set for T32.
 * Functions that return bool emit nothing, and return false, if the form or
 * format asked for cannot hold the value.
 */
#ifndef GEN_ETM4_H
#define GEN_ETM4_H

#include "unit.h"

/* Packets that are a header and no more. */
enum gen_etm4_header {
	GEN_ETM4_TRACE_ON = 0x04,
	GEN_ETM4_FUNCTION_RETURN = 0x05,
	GEN_ETM4_EXCEPTION_RETURN = 0x07,
	GEN_ETM4_TRANSACTION_START = 0x0a,
	GEN_ETM4_TRANSACTION_COMMIT = 0x0b,
	GEN_ETM4_IGNORE = 0x70, /* with any of the low four bits set, an event */
	GEN_ETM4_SAME_CONTEXT = 0x80,
	GEN_ETM4_TIME_MARKER = 0x88,
};

enum gen_etm4_exception {
	GEN_ETM4_RESET = 0,
	GEN_ETM4_CALL = 2,
	GEN_ETM4_TRAP = 3,
	GEN_ETM4_INSTRUCTION_FAULT = 11,
	GEN_ETM4_DATA_FAULT = 12,
	GEN_ETM4_IRQ = 14,
	GEN_ETM4_FIQ = 15,
	GEN_ETM4_TRANSACTION_FAIL = 24,
};

/* In order of size. */
enum gen_form {
	GEN_FORM_BEST,
	GEN_FORM_MATCH,
	GEN_FORM_SHORT1,
	GEN_FORM_SHORT2,
	GEN_FORM_LONG32,
	GEN_FORM_LONG64,
};

/* Which identifiers a context carries. */
#define GEN_WITH_VMID 0x40
#define GEN_WITH_CONTEXT_ID 0x80

struct gen_trace_info {
	uint32_t speculation;
	uint32_t cycle_threshold;
	bool in_transaction;
};

/* Set the unit and the output, and zero the rest. */
struct gen_etm4 {
	const struct gen_unit *unit;
	struct gen_bytes *out;
	uint64_t addresses[3];
	uint64_t timestamp;
	uint32_t cycle_threshold;
	bool in_aarch64; /* a context since the last Trace Info has said so */
};

void gen_etm4__header(struct gen_etm4 *etm, enum gen_etm4_header header);
void gen_etm4__async(struct gen_etm4 *etm);
void gen_etm4__discard(struct gen_etm4 *etm);
void gen_etm4__overflow(struct gen_etm4 *etm);
void gen_etm4__trace_info(struct gen_etm4 *etm, const struct gen_trace_info *info);

/* Packs as many of @count atoms as fit one packet, and returns how many. Bit 0 is oldest, 1 is E. */
unsigned int gen_etm4__atoms(struct gen_etm4 *etm, uint32_t atoms, unsigned int count);

bool gen_etm4__fits(const struct gen_etm4 *etm, uint64_t address, enum gen_form form);
bool gen_etm4__address(struct gen_etm4 *etm, uint64_t address, enum gen_form form);
bool gen_etm4__source_address(struct gen_etm4 *etm, uint64_t address, enum gen_form form);
void gen_etm4__context(struct gen_etm4 *etm, const struct gen_context *context, unsigned int with);
bool gen_etm4__address_context(struct gen_etm4 *etm, uint64_t address, enum gen_form form,
			       const struct gen_context *context, unsigned int with);

/* The return address is to follow. @at_target: it is also where the last branch went. */
void gen_etm4__exception(struct gen_etm4 *etm, unsigned int number, bool at_target);
/* ETE's reset and transaction failure, whose address is unknown. */
void gen_etm4__exception_nowhere(struct gen_etm4 *etm, unsigned int number);

/* @instructions ran on some path, which ended at @address. */
bool gen_etm4__q(struct gen_etm4 *etm, uint32_t instructions, uint64_t address, enum gen_form form);
/* An address packet is to follow. @instructions is negative if unknown. */
void gen_etm4__q_alone(struct gen_etm4 *etm, int64_t instructions);

/* @cycles is negative for none. @whole sends all 64 bits. */
void gen_etm4__timestamp(struct gen_etm4 *etm, uint64_t timestamp, int64_t cycles, bool whole);
/* @cycles is negative if unknown. @format is 1 to 3, or 0 for the smallest. */
bool gen_etm4__cycles(struct gen_etm4 *etm, int64_t cycles, uint32_t commit, unsigned int format);

void gen_etm4__commit(struct gen_etm4 *etm, uint32_t elements);
void gen_etm4__cancel(struct gen_etm4 *etm, uint32_t elements, bool mispredict);
/* One byte: up to two atoms, then a cancel of 0 to 5 elements, then a mispredict. */
bool gen_etm4__mispredict(struct gen_etm4 *etm, uint32_t atoms, unsigned int count,
			  uint32_t cancel);

void gen_etm4__instrumentation(struct gen_etm4 *etm, unsigned int el, uint64_t payload);

#endif /* GEN_ETM4_H */
