#include "wrapper/record_stream.h"

#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define CHUNK_SIZE 65536

static bool write_all(int fd, const char *bytes, ssize_t size)
{
	for (ssize_t written; size > 0; bytes += written, size -= written)
		if ((written = write(fd, bytes, (size_t)size)) < 0)
			return false;
	return true;
}

static bool reader_has_gone(void)
{
	struct pollfd output = { .fd = STDOUT_FILENO };

	return poll(&output, 1, 0) > 0;
}

/* Returns the size of the stream; -1 if the copy is not whole. */
static off_t pass_on(int from, int to, int copy)
{
	static char chunk[CHUNK_SIZE];
	bool is_repairing = true;
	bool is_copying = true;
	off_t total = 0;
	ssize_t size;

	while ((is_repairing || (is_copying && !reader_has_gone())) &&
	       (size = read(from, chunk, sizeof(chunk))) > 0) {
		is_copying = is_copying && write_all(copy, chunk, size);
		is_repairing = is_repairing && write_all(to, chunk, size);
		total += size;
	}
	close(from);
	close(to);
	return close(copy) == 0 && is_copying ? total : -1;
}

int pf_record_stream(char *const *perf, struct pf_words *fixup)
{
	char path[PATH_MAX];
	int from_perf[2];
	int to_fixup[2];

	snprintf(path, sizeof(path), "%s/perf.data.XXXXXX", pf_temporary_directory());
	if (pipe2(from_perf, O_CLOEXEC) != 0 || pipe2(to_fixup, O_CLOEXEC) != 0)
		pf_wrapper_die("cannot make a pipe");
	pf_words_add(fixup, "--input=-");
	pf_words_add(fixup, "--output=-");

	int copy = mkostemp(path, O_CLOEXEC);

	if (copy < 0)
		pf_wrapper_die(path);

	pid_t recorder = pf_child_start(&(struct pf_child){ perf, .streams = { 0, from_perf[1] } });
	pid_t repairer = pf_child_start(
		&(struct pf_child){ fixup->items, { to_fixup[0] }, .is_shielded = true });

	if (repairer < 0)
		pf_wrapper_warn("cannot run %s: %m", fixup->items[0]);
	close(from_perf[1]);
	close(to_fixup[0]);
	signal(SIGPIPE, SIG_IGN);

	off_t size = pass_on(from_perf[0], to_fixup[1], copy);
	int status = recorder < 0 ? W_EXITCODE(PF_EXIT_NOT_RUN, 0) : pf_child_wait(recorder);
	bool is_lacking = (repairer < 0 || pf_fixup_has_failed(pf_child_wait(repairer))) &&
			  !reader_has_gone();

	if (is_lacking && size > 0) {
		pf_wrapper_warn("the repair failed, so the stream is not whole; what perf wrote is "
				"intact, in %s",
				path);
		return status;
	}
	if (is_lacking && size < 0)
		pf_wrapper_warn("the repair failed, so the stream is not whole; and there was no "
				"room for a copy in %s",
				path);
	unlink(path);
	return status;
}
