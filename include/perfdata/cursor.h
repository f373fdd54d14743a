/*
 * Reads fields from untrusted bytes. A read past the end gives zero or NULL, as does every read
 * after it, and sets `overrun`: so a parser checks once, before it uses what it has read.
 */
#ifndef PF_PERFDATA_CURSOR_H
#define PF_PERFDATA_CURSOR_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/bytes.h"

struct pf_cursor {
	const uint8_t *bytes;
	size_t size;
	size_t pos; /* at most size */
	bool overrun;
};

static inline const uint8_t *pf_cursor_take(struct pf_cursor *cursor, uint64_t count, size_t each)
{
	uint64_t size;

	if (cursor->overrun || !cursor->bytes || __builtin_mul_overflow(count, each, &size) ||
	    size > cursor->size - cursor->pos) {
		cursor->overrun = true;
		return NULL;
	}
	cursor->pos += size;
	return cursor->bytes + cursor->pos - size;
}

static inline uint32_t pf_cursor_u32(struct pf_cursor *cursor)
{
	const uint8_t *at = pf_cursor_take(cursor, 1, sizeof(uint32_t));

	return at ? pf_load_u32(at) : 0;
}

static inline uint64_t pf_cursor_u64(struct pf_cursor *cursor)
{
	const uint8_t *at = pf_cursor_take(cursor, 1, sizeof(uint64_t));

	return at ? pf_load_u64(at) : 0;
}

/* A field of `size` bytes that must hold a NUL. Gives "" in place of NULL. */
static inline const char *pf_cursor_text(struct pf_cursor *cursor, size_t size)
{
	const uint8_t *at = pf_cursor_take(cursor, size, 1);

	if (at && memchr(at, 0, size))
		return (const char *)at;
	cursor->overrun = true;
	return "";
}

/* A string of the header: its padded length, then its text. */
static inline const char *pf_cursor_string(struct pf_cursor *cursor)
{
	return pf_cursor_text(cursor, pf_cursor_u32(cursor));
}

#endif
