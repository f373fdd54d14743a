#include "base/memo.h"

#include <stdalign.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"

#define ALIGNMENT 16
#define FIRST_SLOTS 64
#define SMALLEST_CHUNK 2048
#define LARGEST_CHUNK 262144

struct pf_memo_chunk {
	struct pf_memo_chunk *next;
	size_t size;
	size_t used;
	alignas(ALIGNMENT) unsigned char bytes[];
};

void pf_memo_init(struct pf_memo *memo)
{
	*memo = (struct pf_memo){ .lock = PTHREAD_MUTEX_INITIALIZER };
}

void pf_memo_clear(struct pf_memo *memo)
{
	while (memo->chunks) {
		struct pf_memo_chunk *next = memo->chunks->next;

		free(memo->chunks);
		memo->chunks = next;
	}
	memo->slots = NULL;
	memo->count = 0;
	memo->bytes = 0;
}

void pf_memo_deinit(struct pf_memo *memo)
{
	pf_memo_clear(memo);
	pthread_mutex_destroy(&memo->lock);
}

static void *allocate(struct pf_memo *memo, size_t size)
{
	struct pf_memo_chunk *chunk = memo->chunks;

	size = (size + ALIGNMENT - 1) & ~(size_t)(ALIGNMENT - 1);
	if (!chunk || chunk->size - chunk->used < size) {
		size_t usual = PF_MIN(memo->bytes + SMALLEST_CHUNK, LARGEST_CHUNK);
		/* A large piece gets a chunk to itself, behind the one being filled. */
		bool alone = size > usual / 4;
		struct pf_memo_chunk **link = alone && chunk ? &chunk->next : &memo->chunks;
		size_t room = alone ? size : usual;

		chunk = malloc(sizeof(*chunk) + room);
		if (!chunk)
			return NULL;
		*chunk = (struct pf_memo_chunk){ .next = *link, .size = room };
		*link = chunk;
		memo->bytes += room;
	}
	chunk->used += size;
	return chunk->bytes + chunk->used - size;
}

static void place(struct pf_memo_slots *slots, struct pf_key *entry)
{
	size_t i = pf_key_hash(*entry);

	while (atomic_load_explicit(&slots->entries[i & slots->mask], memory_order_relaxed))
		i++;
	atomic_store_explicit(&slots->entries[i & slots->mask], entry, memory_order_release);
}

/* Outgrown slots stay allocated, as a reader may still be probing them. */
static bool make_room(struct pf_memo *memo)
{
	struct pf_memo_slots *old = memo->slots;
	size_t old_count = old ? old->mask + 1 : 0;

	if (memo->count < old_count / 2)
		return true;

	size_t count = PF_MAX(old_count * 2, FIRST_SLOTS);
	size_t size = sizeof(*old) + count * sizeof(old->entries[0]);
	struct pf_memo_slots *slots = allocate(memo, size);

	if (!slots)
		return false;
	memset(slots, 0, size);
	slots->mask = count - 1;
	for (size_t i = 0; i < old_count; i++) {
		struct pf_key *entry = atomic_load_explicit(&old->entries[i], memory_order_relaxed);

		if (entry)
			place(slots, entry);
	}
	memo->slots = slots;
	return true;
}

void *pf_memo_add(struct pf_memo *memo, const void *entry, size_t size)
{
	pthread_mutex_lock(&memo->lock);

	void *stored = pf_memo_find(memo, *(const struct pf_key *)entry);

	if (!stored && make_room(memo)) {
		stored = allocate(memo, size);
		if (stored) {
			place(memo->slots, memcpy(stored, entry, size));
			memo->count++;
		}
	}
	pthread_mutex_unlock(&memo->lock);
	return stored;
}

void *pf_memo_next(const struct pf_memo *memo, size_t *cursor)
{
	struct pf_memo_slots *slots = memo->slots;
	void *entry = NULL;

	while (slots && !entry && *cursor <= slots->mask)
		entry = slots->entries[(*cursor)++];
	return entry;
}

void *pf_memo_keep(struct pf_memo *memo, const void *bytes, size_t size)
{
	pthread_mutex_lock(&memo->lock);

	void *copy = allocate(memo, size);

	pthread_mutex_unlock(&memo->lock);
	if (copy && size)
		memcpy(copy, bytes, size);
	return copy;
}
