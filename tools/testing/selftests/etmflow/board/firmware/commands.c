// SPDX-License-Identifier: GPL-2.0
/*
 * Programs the CoreSight models with no kernel. The commands are QEMU's -append text: a letter,
 * and then decimal numbers. An address below 65536 is the encoding of a system register.
 *
 *   w ADDRESS VALUE   write a register
 *   r ADDRESS         read a register, and print it in hex
 *   x ROUNDS          run work()
 *   f ADDRESS         save as many words of a FIFO as the last read said, in the file "trace"
 *   m ADDRESS         save memory there, up to the address that the last read gave
 */
#include <stdint.h>

#include "work.h"

#define UART_DATA 0x09000000
#define NR_SYSTEM_REGISTERS 0x10000
#define MODE_APPEND_BINARY 9
#define APPLICATION_EXIT 0x20026

enum {
	SYS_OPEN = 1,
	SYS_WRITE = 5,
	SYS_GET_CMDLINE = 0x15,
	SYS_EXIT_EXTENDED = 0x20
};

void run_commands(void);

static uintptr_t semihost(uintptr_t operation, uintptr_t a, uintptr_t b, uintptr_t c)
{
	uintptr_t block[] = { a, b, c };
#ifdef __aarch64__
	register uintptr_t result asm("x0") = operation, *arguments asm("x1") = block;

	asm volatile("hlt #0xf000" : "+r"(result) : "r"(arguments) : "memory");
	operation = result;
#elif defined(__arm__)
	register uintptr_t result asm("r0") = operation, *arguments asm("r1") = block;

	asm volatile("svc #0xab" : "+r"(result) : "r"(arguments) : "memory");
	operation = result;
#else
	(void)block; /* for the linter */
#endif
	return operation;
}

/* The register is part of the instruction, so the instruction is made here. */
static uintptr_t access_system_register(uint32_t opcode, uintptr_t encoding, uintptr_t value)
{
	static volatile uint32_t code[] = { 0, 0xd5033fdf /* ISB */, 0xd65f03c0 /* RET */ };

	code[0] = opcode | encoding << 5;
	asm volatile("isb");
	return ((uintptr_t(*)(uintptr_t))code)(value);
}

static uintptr_t read_register(uintptr_t address)
{
	if (address < NR_SYSTEM_REGISTERS)
		return access_system_register(0xd5200000 /* MRS x0 */, address, 0);
	return *(volatile uint32_t *)address;
}

static void write_register(uintptr_t address, uintptr_t value)
{
	if (address < NR_SYSTEM_REGISTERS)
		access_system_register(0xd5000000 /* MSR x0 */, address, value);
	else
		*(volatile uint32_t *)address = value;
}

static void print(uint32_t value)
{
	for (int shift = 28; shift >= 0; shift -= 4)
		write_register(UART_DATA, "0123456789abcdef"[value >> shift & 0xf]);
	write_register(UART_DATA, '\n');
}

static void save(uintptr_t address, uintptr_t size)
{
	static const char name[] = "trace";

	semihost(SYS_WRITE,
		 semihost(SYS_OPEN, (uintptr_t)name, MODE_APPEND_BINARY, sizeof(name) - 1), address,
		 size);
}

static void save_fifo(uintptr_t address, uintptr_t count)
{
	static uint32_t words[1 << 20];

	for (uintptr_t i = 0; i < count; i++)
		words[i] = read_register(address);
	save((uintptr_t)words, count * sizeof(words[0]));
}

static uintptr_t number(const char **text)
{
	uintptr_t value = 0;

	while (**text == ' ')
		++*text;
	for (; **text >= '0' && **text <= '9'; ++*text)
		value = 10 * value + **text - '0';
	return value;
}

void run_commands(void)
{
	static char line[16384];
	const char *text = line;
	uintptr_t last_read = 0;

	semihost(SYS_GET_CMDLINE, (uintptr_t)line, sizeof(line), 0);
	while (*text && *text != ' ') /* the program's name */
		text++;
	while (*text) {
		char command = *text++;
		uintptr_t argument = command == ' ' ? 0 : number(&text);

		if (command == 'w')
			write_register(argument, number(&text));
		else if (command == 'r')
			print(last_read = read_register(argument));
		else if (command == 'x')
			work(argument);
		else if (command == 'f')
			save_fifo(argument, last_read);
		else if (command == 'm')
			save(argument, last_read - argument);
	}
	semihost(SYS_EXIT_EXTENDED, APPLICATION_EXIT, 0, 0);
}
