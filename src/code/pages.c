#include "code/pages.h"

#include <stdbool.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "base/array.h"
#include "base/fault.h"

/* At 4 MiB, the pages that come back cost a large program a sixth more time. */
#define MOST_READ ((size_t)9 << 20)

static size_t span_count(size_t size)
{
	return size / PF_FAULT_SPAN + 1;
}

struct pf_pages *pf_pages_create(void *own, void *other, size_t size)
{
	struct pf_pages *pages =
		calloc(1, sizeof(*pages) + span_count(size) * sizeof(pages->is_read[0]));

	if (!pages)
		return NULL;
	pages->mappings[0] = own;
	pages->mappings[1] = other;
	pages->size = size;
	return pages;
}

void pf_pages_release(struct pf_pages *pages)
{
	if (!pages)
		return;
	pf_fault_poll();
	pages->read_count = 0;
	for (size_t i = 0; i < span_count(pages->size); i++)
		atomic_store_explicit(&pages->is_read[i], false, memory_order_relaxed);
	for (size_t i = 0; i < PF_ARRAY_SIZE(pages->mappings); i++)
		if (pages->mappings[i])
			(void)madvise(pages->mappings[i], pages->size, MADV_DONTNEED);
}

void pf_pages_note_span(struct pf_pages *pages, size_t span)
{
	if (++pages->read_count == MOST_READ / PF_FAULT_SPAN)
		pf_pages_release(pages);
	atomic_store_explicit(&pages->is_read[span], true, memory_order_relaxed);
}
