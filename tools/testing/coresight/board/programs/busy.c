// SPDX-License-Identifier: GPL-2.0
/*
 * usage: busy [ROUNDS [roam]]
 *
 * Something to trace. It is dynamically linked, starts threads, forks and takes signals. Each of
 * its four tasks calls leaf() ROUNDS times, 100 by default. With "roam" they also move from CPU
 * to CPU.
 */
#include <err.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#define THREADS 2
#define ROUNDS_PER_SIGNAL 32

static unsigned long rounds = 100;
static bool roams;
static _Thread_local volatile sig_atomic_t signals_taken;

/* A weak function is neither inlined nor cloned, so address filters can name it. */
unsigned long leaf(unsigned long value);

__attribute__((weak)) unsigned long leaf(unsigned long value)
{
	while (value % 4)
		value = value * 5 + 1;
	return value / 4 + 1;
}

static void take_signal(int number)
{
	signals_taken += number == SIGUSR1;
}

static int compare(const void *left, const void *right)
{
	unsigned char a = *(const unsigned char *)left, b = *(const unsigned char *)right;

	return a - b;
}

static void move_to_next_cpu(void)
{
	static _Thread_local long cpu;
	cpu_set_t only;

	CPU_ZERO(&only);
	CPU_SET(cpu++ % sysconf(_SC_NPROCESSORS_ONLN), &only);
	if (sched_setaffinity(0, sizeof(only), &only))
		err(EXIT_FAILURE, "sched_setaffinity");
}

static void *work(void *unused)
{
	unsigned char recent[ROUNDS_PER_SIGNAL];
	unsigned long value = 1;

	for (unsigned long round = 0; round < rounds; round++) {
		value = leaf(value + round);
		recent[round % ROUNDS_PER_SIGNAL] = (unsigned char)value;
		if (round % ROUNDS_PER_SIGNAL < ROUNDS_PER_SIGNAL - 1)
			continue;
		qsort(recent, sizeof(recent), 1, compare);
		if (raise(SIGUSR1))
			err(EXIT_FAILURE, "raise");
		if (roams)
			move_to_next_cpu();
	}
	if ((unsigned long)signals_taken != rounds / ROUNDS_PER_SIGNAL)
		errx(EXIT_FAILURE, "a signal was lost");
	return unused;
}

int main(int argc, char **argv)
{
	struct sigaction action = { .sa_handler = take_signal };
	pthread_t threads[THREADS];
	int status;
	pid_t child;

	if (argc > 1)
		rounds = strtoul(argv[1], NULL, 10);
	roams = argc > 2;
	sigaction(SIGUSR1, &action, NULL);

	child = fork();
	if (child < 0)
		err(EXIT_FAILURE, "fork");
	if (!child) {
		work(NULL);
		return EXIT_SUCCESS;
	}
	for (int i = 0; i < THREADS; i++) {
		if (pthread_create(&threads[i], NULL, work, NULL))
			errx(EXIT_FAILURE, "cannot start a thread");
	}
	work(NULL);
	for (int i = 0; i < THREADS; i++)
		pthread_join(threads[i], NULL);
	return waitpid(child, &status, 0) == child && !status ? EXIT_SUCCESS : EXIT_FAILURE;
}
