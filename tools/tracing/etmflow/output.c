// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <poll.h>
#include <unistd.h>

#include "builtin.h"
#include "console.h"
#include "output.h"

/* Not exit(): it would flush the FILE through which dump may have got here. */
static void give_up(const struct output *output, int error)
{
	progress__erase();
	if (error == EPIPE && !output->must_finish)
		_exit(STATUS_DECODED);
	say("cannot write the output: %s", strerror(error));
	_exit(STATUS_FAILED);
}

void output__flush(struct output *output)
{
	progress__make_way();
	for (size_t done = 0; done < output->text.nr;) {
		ssize_t written =
			write(STDOUT_FILENO, output->text.at + done, output->text.nr - done);

		if (written >= 0)
			done += (size_t)written;
		else if (errno == EAGAIN)
			poll(&(struct pollfd){ .fd = STDOUT_FILENO, .events = POLLOUT }, 1, -1);
		else if (errno != EINTR)
			give_up(output, errno);
	}
	output->text.nr = 0;
}

void output__close(struct output *output)
{
	output__flush(output);
	text__release(&output->text);
}
