/*
 * Buffered reading of a range of a file, or of a stream. Nothing is mapped, so a file that shrinks
 * is an error and not a signal.
 *
 * Bytes keep their place in the buffer until PF_WINDOW_SPAN of them have been passed. So a caller
 * that lends its own buffer gets that much of the input, and the record that crosses its end,
 * without a second copy.
 */
#ifndef PF_PERFDATA_WINDOW_H
#define PF_PERFDATA_WINDOW_H

#include "perfdata/file.h"
#include "perfdata/format.h"

#define PF_WINDOW_SPAN (512 * PF_KIB)
#define PF_WINDOW_MAX_NEED (64 * PF_KIB)
#define PF_WINDOW_SIZE (PF_WINDOW_SPAN + PF_WINDOW_MAX_NEED)

struct pf_window {
	struct pf_file file;
	uint64_t offset; /* of bytes[pos] in the file */
	uint64_t end;	 /* UINT64_MAX for a stream that has not ended yet */
	uint8_t *bytes;	 /* PF_WINDOW_SIZE of them; borrowed */
	size_t pos;
	size_t len;
	size_t read_ahead;
	uint64_t advised; /* the kernel has been asked to fetch the file this far */
};

void pf_window_start(struct pf_window *window, struct pf_file file, uint64_t offset, uint64_t end,
		     uint8_t *buffer);

/* Moves the unread bytes to the start of another buffer, and goes on there. */
void pf_window_move(struct pf_window *window, uint8_t *buffer);

/* Buffers at least `wanted` bytes, or all that are left. */
struct pf_error *pf_window_need(struct pf_window *window, size_t wanted);

/* In a seekable file this may pass bytes that are not buffered; they are then never read. */
void pf_window_skip(struct pf_window *window, size_t size);

static inline uint8_t *pf_window_bytes(const struct pf_window *window)
{
	return window->bytes + window->pos;
}

static inline size_t pf_window_buffered(const struct pf_window *window)
{
	return window->len - window->pos;
}

static inline uint64_t pf_window_left(const struct pf_window *window)
{
	return window->end - window->offset;
}

#endif
