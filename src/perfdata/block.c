#include "perfdata/block.h"

#include <stdlib.h>

#include "base/array.h"
#include "perfdata/window.h"

#define MAX_RECORDS 16384

struct pf_annex {
	struct pf_annex *next;
	uint8_t bytes[];
};

static void free_annexes(struct pf_block *block)
{
	while (block->annexes) {
		struct pf_annex *annex = block->annexes;

		block->annexes = annex->next;
		free(annex);
	}
}

struct pf_error *pf_block_reset(struct pf_block *block, size_t part)
{
	free_annexes(block);
	if (!block->bytes)
		block->bytes = malloc(PF_WINDOW_SIZE);
	block->part = part;
	block->len = 0;
	block->count = 0;
	return block->bytes ? NULL : pf_error_no_memory();
}

void pf_block_deinit(struct pf_block *block)
{
	free(block->bytes);
	free(block->records);
	free(block->packed);
	free(block->lined);
	free_annexes(block);
}

bool pf_block_is_full(const struct pf_block *block)
{
	return block->len >= PF_WINDOW_SPAN || block->count == MAX_RECORDS;
}

struct pf_error *pf_block_add(struct pf_block *block, const struct pf_record *record)
{
	uint8_t *place = block->bytes + block->len;

	if (!PF_RESERVE(block->records, block->capacity, block->count + 1))
		return pf_error_no_memory();
	if (record->bytes != place)
		memcpy(place, record->bytes, record->size);
	block->records[block->count] = *record;
	block->records[block->count++].bytes = place;
	block->len += record->size;
	return NULL;
}

struct pf_error *pf_block_make_room(struct pf_block *block, struct pf_record *record, size_t size)
{
	if (size <= record->size)
		return NULL;

	struct pf_annex *annex = malloc(sizeof(*annex) + size);

	if (!annex)
		return pf_error_no_memory();
	annex->next = block->annexes;
	block->annexes = annex;
	record->bytes = memcpy(annex->bytes, record->bytes, record->size);
	return NULL;
}

size_t pf_block_weight(const struct pf_block *block)
{
	return PF_WINDOW_SIZE + block->count * sizeof(*block->records);
}
