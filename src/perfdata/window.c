#include "perfdata/window.h"

#include <fcntl.h>
#include <string.h>
#include <sys/uio.h>

#include "base/array.h"

#define READ_AHEAD_AFTER_SKIP 128
#define ADVICE_SIZE (2 * PF_MIB)

void pf_window_start(struct pf_window *window, struct pf_file file, uint64_t offset, uint64_t end,
		     uint8_t *buffer)
{
	*window = (struct pf_window){
		.file = file,
		.offset = offset,
		.end = end,
		.bytes = buffer,
		.read_ahead = PF_WINDOW_SPAN,
	};
}

void pf_window_move(struct pf_window *window, uint8_t *buffer)
{
	memmove(buffer, pf_window_bytes(window), pf_window_buffered(window));
	window->bytes = buffer;
	window->len -= window->pos;
	window->pos = 0;
}

struct pf_error *pf_window_need(struct pf_window *window, size_t wanted)
{
	size_t buffered = pf_window_buffered(window);
	size_t got;

	wanted = PF_MIN(wanted, pf_window_left(window));
	if (buffered >= wanted)
		return NULL;
	if (window->pos >= PF_WINDOW_SPAN)
		pf_window_move(window, window->bytes);

	size_t goal = PF_MAX(wanted, PF_MIN(window->read_ahead, PF_WINDOW_SPAN - window->pos));
	struct pf_error *err = pf_file_read_some(
		&window->file, window->offset + buffered, window->bytes + window->len,
		wanted - buffered, PF_MIN(goal, pf_window_left(window)) - buffered, &got);

	if (err)
		return err;
	window->len += got;
	window->read_ahead = PF_MIN(window->read_ahead * 4, PF_WINDOW_SPAN);
	if (buffered + got >= wanted)
		return NULL;
	if (window->file.seekable)
		return pf_file_shrank(&window->file, window->offset + buffered + got);
	window->end = window->offset + buffered + got;
	return NULL;
}

static bool is_cached(const struct pf_window *window, uint64_t offset)
{
	uint8_t byte;

	return preadv2(window->file.fd, &(struct iovec){ &byte, 1 }, 1, (off_t)offset, RWF_NOWAIT) >
	       0;
}

/* Reads that skip pages look random to the kernel, which would fetch a cold file page by page. */
static void advise(struct pf_window *window)
{
	if (window->offset + ADVICE_SIZE < window->advised)
		return;
	window->advised = PF_MAX(window->advised, window->offset);
	if (!is_cached(window, window->advised + ADVICE_SIZE - 1))
		(void)posix_fadvise(window->file.fd, (off_t)window->advised, ADVICE_SIZE,
				    POSIX_FADV_WILLNEED);
	window->advised += ADVICE_SIZE;
}

void pf_window_skip(struct pf_window *window, size_t size)
{
	window->offset += size;
	if (size <= pf_window_buffered(window)) {
		window->pos += size;
		return;
	}
	window->pos = window->len = 0;
	window->read_ahead = READ_AHEAD_AFTER_SKIP;
	advise(window);
}
