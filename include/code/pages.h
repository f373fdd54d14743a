/*
 * Keeps most of a large mapped file out of the resident set. Pages that are let go stay in the
 * kernel's cache, and come back when they are read, so no reader needs to know.
 *
 * All but pf_pages_create() do nothing with NULL.
 */
#ifndef PF_CODE_PAGES_H
#define PF_CODE_PAGES_H

#include <stdatomic.h>
#include <stddef.h>

#define PF_LARGE_FILE ((size_t)8 << 20)
/* The kernel maps so much around each page that is read. */
#define PF_FAULT_SPAN ((size_t)64 << 10)

struct pf_pages {
	void *mappings[2];
	size_t size;
	atomic_size_t read_count;
	atomic_bool is_read[]; /* by span, since the last release */
};

/* Of two read-only mappings of one file, the object's own and libelf's. The caller frees it. */
struct pf_pages *pf_pages_create(void *own, void *other, size_t size);

/* After a pass over a whole section. */
void pf_pages_release(struct pf_pages *pages);

void pf_pages_note_span(struct pf_pages *pages, size_t span);

/* Releases all, when too many have been read. */
static inline void pf_pages_note_read(struct pf_pages *pages, size_t offset)
{
	if (pages &&
	    !atomic_load_explicit(&pages->is_read[offset / PF_FAULT_SPAN], memory_order_relaxed))
		pf_pages_note_span(pages, offset / PF_FAULT_SPAN);
}

#endif
