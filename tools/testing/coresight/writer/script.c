// SPDX-License-Identifier: GPL-2.0
/* Runs a script, and has the statements that belong to no protocol. */
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "writer/script.h"
#include "writer/statements.h"

#define MAX_NESTING 16

static struct gen_source *add_source(struct gen_script *script, enum gen_protocol protocol,
				     unsigned int features)
{
	const struct gen_program *program = gen_words__program(&script->words);
	struct gen_source *source = calloc(1, sizeof(*source)), **end = &script->sources;
	struct gen_unit *unit;

	if (!source)
		abort();
	for (; *end; end = &(*end)->next)
		source->cpu.cpu = (*end)->cpu.cpu + 1;
	*end = source;
	unit = &source->cpu.unit;
	gen_unit__init(unit, protocol, features);
	unit->trace_id = 0x10 + 2 * (source->cpu.cpu % 48);
	source->frame_id = unit->trace_id;
	source->cpu.ts_source = 1;
	source->context.aarch32 = !gen_unit__is_etm4(unit) || (features & GEN_M_PROFILE) ||
				  (program && program->aarch32);
	source->etm3 = (struct gen_etm3){ .unit = unit, .out = &script->packets };
	source->etm4 = (struct gen_etm4){ .unit = unit, .out = &script->packets };
	script->current = source;
	return source;
}

struct gen_source *gen_script__source(struct gen_script *script)
{
	return script->current ? script->current : add_source(script, GEN_ETM4, 0);
}

static bool take_either(struct gen_words *words, const char *yes, const char *no, bool otherwise)
{
	return gen_words__flag(words, yes) || (!gen_words__flag(words, no) && otherwise);
}

unsigned int gen_script__context(struct gen_script *script, struct gen_words *words)
{
	struct gen_context *context = &gen_script__source(script)->context;
	const char *id = gen_words__text(words, "id"), *vmid = gen_words__text(words, "vmid");

	context->el = gen_words__option(words, "el", context->el);
	if (id)
		context->context_id = gen_words__evaluate(words, id);
	if (vmid)
		context->vmid = gen_words__evaluate(words, vmid);
	context->aarch32 = take_either(words, "a32", "a64", context->aarch32);
	context->secure = take_either(words, "secure", "nonsecure", context->secure);
	return (id ? GEN_WITH_CONTEXT_ID : 0) | (vmid ? GEN_WITH_VMID : 0);
}

unsigned int gen_script__atoms(struct gen_words *words, const char *letters, uint32_t *atoms)
{
	unsigned int count = 0;

	*atoms = 0;
	for (; count < 32 && letters[count]; count++) {
		if (!strchr("EeNn", letters[count]))
			gen_words__fail(words, "an atom is E or N, not '%c'", letters[count]);
		*atoms |= (uint32_t)(letters[count] == 'E' || letters[count] == 'e') << count;
	}
	return count;
}

uint64_t gen_script__time(struct gen_words *words, uint64_t previous)
{
	const char *text = gen_words__next(words, "the time");

	return gen_words__evaluate(words, text) + (text[0] == '+' ? previous : 0);
}

unsigned int gen_script__exception(struct gen_script *script, struct gen_words *words)
{
	static const struct gen_name etm4[] = {
		{ "reset", GEN_ETM4_RESET },
		{ "call", GEN_ETM4_CALL },
		{ "trap", GEN_ETM4_TRAP },
		{ "instruction-fault", GEN_ETM4_INSTRUCTION_FAULT },
		{ "data-fault", GEN_ETM4_DATA_FAULT },
		{ "irq", GEN_ETM4_IRQ },
		{ "fiq", GEN_ETM4_FIQ },
		{ NULL, 0 },
	};
	static const struct gen_name etm3[] = {
		{ "reset", GEN_ETM3_RESET },
		{ "call", GEN_ETM3_SVC },
		{ "trap", GEN_ETM3_UNDEFINED },
		{ "instruction-fault", GEN_ETM3_PREFETCH_ABORT },
		{ "data-fault", GEN_ETM3_DATA_ABORT },
		{ "irq", GEN_ETM3_IRQ },
		{ "fiq", GEN_ETM3_FIQ },
		{ NULL, 0 },
	};

	return gen_words__named(words, gen_words__next(words, "the exception"),
				gen_unit__is_etm4(&gen_script__source(script)->cpu.unit) ? etm4 :
											   etm3);
}

static void take_registers(struct gen_unit *unit, struct gen_words *words)
{
	const struct {
		const char *name;
		uint32_t *value;
	} registers[] = {
		{ "TRCCONFIGR", &unit->trcconfigr }, { "TRCIDR0", &unit->trcidr0 },
		{ "TRCIDR1", &unit->trcidr1 },	     { "TRCIDR2", &unit->trcidr2 },
		{ "TRCIDR8", &unit->trcidr8 },	     { "TRCDEVARCH", &unit->trcdevarch },
		{ "ETMCR", &unit->etmcr },	     { "ETMCCER", &unit->etmccer },
		{ "ETMIDR", &unit->etmidr },	     { "id", &unit->trace_id },
	};

	for (size_t i = 0; i < GEN_COUNT(registers); i++)
		*registers[i].value =
			gen_words__option(words, registers[i].name, *registers[i].value);
}

static void run_unit(struct gen_script *script, struct gen_words *words)
{
	static const struct gen_name protocols[] = {
		{ "etm3", GEN_ETM3 }, { "ptm", GEN_PTM }, { "etm4", GEN_ETM4 },
		{ "ete", GEN_ETE },   { NULL, 0 },
	};
	static const struct gen_name features[] = {
		{ "timestamps", GEN_TIMESTAMPS },
		{ "contextid", GEN_CONTEXT_ID },
		{ "vmid", GEN_VMID },
		{ "retstack", GEN_RETURN_STACK },
		{ "cycles", GEN_CYCLES },
		{ "broadcast", GEN_BROADCAST },
		{ "q", GEN_Q },
		{ "cycles-commit", GEN_CYCLES_COMMIT },
		{ "markers", GEN_TIME_MARKERS },
		{ "waits", GEN_WAITS },
		{ "m-profile", GEN_M_PROFILE },
		{ NULL, 0 },
	};
	enum gen_protocol protocol =
		gen_words__named(words, gen_words__next(words, "the protocol"), protocols);
	struct gen_source *source = add_source(script, protocol, gen_words__flags(words, features));
	struct gen_perf_cpu *cpu = &source->cpu;

	cpu->cpu = (int32_t)gen_words__option(words, "cpu", cpu->cpu);
	cpu->unit.trace_id = 0x10 + 2 * ((uint32_t)cpu->cpu % 48);
	take_registers(&cpu->unit, words);
	source->frame_id = gen_words__option(words, "frame-id", cpu->unit.trace_id & 0x7f);
	cpu->magic = gen_words__option(words, "magic", 0);
	cpu->nr_params = (uint16_t)gen_words__option(words, "params", 0);
	cpu->ts_source = (int64_t)gen_words__option(words, "ts-source", 1);
	script->perf.stamp.cpu = cpu->cpu;
}

static void run_cpu(struct gen_script *script, struct gen_words *words)
{
	int32_t cpu = (int32_t)gen_words__number(words, "the CPU");

	gen_script__source(script);
	for (struct gen_source *source = script->sources; source; source = source->next) {
		if (source->cpu.cpu == cpu) {
			script->current = source;
			script->perf.stamp.cpu = cpu;
			return;
		}
	}
	gen_words__fail(words, "CPU %d has no unit", cpu);
}

static void run_elf(struct gen_script *script, struct gen_words *words)
{
	struct gen_program *program =
		gen_words__add_program(&script->words, gen_words__next(words, "the file"));

	program->bias = gen_words__option(words, "at", program->first_page) - program->first_page;
}

static void run_output(struct gen_script *script, struct gen_words *words)
{
	script->formatter.id_period = gen_words__option(words, "id-period", 0);
	script->port.dstream = gen_words__flag(words, "dstream");
	if (script->port.dstream || gen_words__flag(words, "tpiu")) {
		script->output = GEN_OUTPUT_PORT;
		script->port.fsync_period = gen_words__option(words, "fsync", 4);
		script->port.hsync_period = gen_words__option(words, "hsync", 0);
	} else if (gen_words__flag(words, "frames")) {
		script->output = GEN_OUTPUT_FRAMES;
	} else if (gen_words__flag(words, "raw")) {
		script->output = GEN_OUTPUT_RAW;
	}
}

static void run_atoms(struct gen_script *script, struct gen_words *words)
{
	struct gen_source *source = gen_script__source(script);

	do {
		const char *letters = gen_words__next(words, "a string of E and N");

		while (*letters) {
			uint32_t atoms;
			unsigned int count = gen_script__atoms(words, letters, &atoms);

			letters += gen_unit__is_etm4(&source->cpu.unit) ?
					   gen_etm4__atoms(&source->etm4, atoms, count) :
					   gen_etm3__atoms(&source->etm3, atoms, count);
		}
	} while (words->count);
}

static void run_bytes(struct gen_script *script, struct gen_words *words)
{
	gen_words__items(words, &script->packets);
}

static void run_frames(struct gen_script *script, struct gen_words *words)
{
	gen_formatter__flush(&script->formatter);
	gen_words__items(words, &script->frames);
}

static void run_barrier(struct gen_script *script, struct gen_words *words)
{
	(void)words;
	gen_formatter__barrier(&script->formatter);
}

static const struct gen_statement common_statements[] = {
	{ "unit", run_unit },	  { "cpu", run_cpu },	      { "elf", run_elf },
	{ "output", run_output }, { "atoms", run_atoms },     { "bytes", run_bytes },
	{ "frames", run_frames }, { "barrier", run_barrier }, { NULL, NULL },
};

static const struct gen_statement *find(const struct gen_statement *statements, const char *name)
{
	for (; statements->name; statements++)
		if (!strcasecmp(statements->name, name))
			return statements;
	return NULL;
}

static void run_statement(struct gen_script *script, const char *name)
{
	const struct gen_statement *statement = find(common_statements, name);
	struct gen_words *words = &script->words;
	struct gen_bytes *packets = &script->packets;

	if (!statement)
		statement = find(gen_perf_statements, name);
	if (!statement)
		statement = find(gen_unit__is_etm4(&gen_script__source(script)->cpu.unit) ?
					 gen_etm4_statements :
					 gen_etm3_statements,
				 name);
	if (!statement) {
		gen_words__fail(words, "'%s' is not a statement for this protocol", name);
		return;
	}
	statement->run(script, words);
	if (words->count)
		gen_words__fail(words, "'%s' does not take '%s'", name, words->words[0]);
	if (!packets->size)
		return;
	gen_bytes__put(&script->raw, packets->data, packets->size);
	gen_formatter__put(&script->formatter, gen_script__source(script)->frame_id, packets->data,
			   packets->size);
	packets->size = 0;
}

static void run_statements(struct gen_script *script)
{
	struct gen_words *words = &script->words;
	struct {
		const char *text;
		unsigned int lines_ended;
		uint64_t left;
	} loops[MAX_NESTING];
	unsigned int depth = 0;

	while (gen_words__read(words)) {
		const char *name = gen_words__next(words, "a statement");

		if (!strcasecmp(name, "repeat") && depth < MAX_NESTING) {
			loops[depth].text = words->text;
			loops[depth].lines_ended = words->lines_ended;
			loops[depth].left = gen_words__number(words, "the count");
			if (!loops[depth++].left || words->count)
				gen_words__fail(words, "'repeat' takes a count of 1 or more");
		} else if (strcasecmp(name, "end") != 0 || !depth) {
			run_statement(script, name);
		} else if (--loops[depth - 1].left) {
			words->text = loops[depth - 1].text;
			words->lines_ended = loops[depth - 1].lines_ended;
		} else {
			depth--;
		}
	}
	if (depth)
		gen_words__fail(words, "'repeat' has no 'end'");
}

static void finish(struct gen_script *script, struct gen_bytes *out)
{
	gen_formatter__flush(&script->formatter);
	switch (script->output) {
	case GEN_OUTPUT_RAW:
		gen_bytes__put(out, script->raw.data, script->raw.size);
		break;
	case GEN_OUTPUT_FRAMES:
		gen_bytes__put(out, script->frames.data, script->frames.size);
		break;
	case GEN_OUTPUT_PORT:
		gen_port__send(&script->port, &script->frames, out);
		break;
	case GEN_OUTPUT_PERF:
		gen_script__finish_perf(script, out);
		break;
	}
}

static void release(struct gen_script *script)
{
	char **strings = (void *)script->strings.data;

	for (size_t i = 0; i < script->strings.size / sizeof(*strings); i++)
		free(strings[i]);
	while (script->sources) {
		struct gen_source *source = script->sources;

		script->sources = source->next;
		free(source);
	}
	gen_bytes__release(&script->strings);
	gen_bytes__release(&script->packets);
	gen_bytes__release(&script->raw);
	gen_bytes__release(&script->frames);
	gen_perf__release(&script->perf);
	gen_words__release(&script->words);
}

bool gen_script__run(const char *text, const char *elf, struct gen_bytes *out,
		     char error[GEN_ERROR_SIZE])
{
	struct gen_script script = { .words.text = text, .formatter.out = &script.frames };

	gen_perf__init(&script.perf);
	if (elf)
		gen_words__add_program(&script.words, elf);
	run_statements(&script);
	if (!script.words.error[0])
		finish(&script, out);
	memcpy(error, script.words.error, GEN_ERROR_SIZE);
	release(&script);
	return !error[0];
}
