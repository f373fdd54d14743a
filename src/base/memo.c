#include "base/memo.h"

#include <stdalign.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "base/array.h"
#include "base/fault.h"

#define FIRST_SLOTS 64
#define SMALLEST_CHUNK 2048
#define LARGEST_CHUNK 262144
#define HUGE_PAGE ((size_t)2 << 20)

struct pf_memo_chunk {
	struct pf_memo_chunk *next;
	size_t size;
	size_t used;
	alignas(PF_MEMO_ALIGNMENT) unsigned char bytes[];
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

/* A large table is read at random, and with small pages most of its time would go to the TLB. */
static struct pf_memo_chunk *new_chunk(size_t size)
{
	void *chunk = NULL;

	if (pf_fault_lacks_memory())
		return NULL;
	if (size < HUGE_PAGE)
		return malloc(size);
	if (posix_memalign(&chunk, HUGE_PAGE, size) != 0)
		return NULL;
	pf_fault_poll();
	(void)madvise(chunk, size - size % HUGE_PAGE, MADV_HUGEPAGE);
	return chunk;
}

static void *allocate(struct pf_memo *memo, size_t size)
{
	struct pf_memo_chunk *chunk = memo->chunks;

	size = (size + PF_MEMO_ALIGNMENT - 1) & ~(size_t)(PF_MEMO_ALIGNMENT - 1);
	if (!chunk || chunk->size - chunk->used < size) {
		size_t usual = memo->bytes >= 2 * HUGE_PAGE
				       ? HUGE_PAGE - sizeof(*chunk)
				       : PF_MIN(memo->bytes + SMALLEST_CHUNK, LARGEST_CHUNK);
		/* A large piece gets a chunk to itself, behind the one being filled. */
		bool alone = size > usual / 4;
		struct pf_memo_chunk **link = alone && chunk ? &chunk->next : &memo->chunks;
		size_t room = alone ? size : usual;

		chunk = new_chunk(sizeof(*chunk) + room);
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
	uint64_t hash = pf_key_hash(*entry);
	size_t i = hash;

	while (atomic_load_explicit(&slots->entries[i & slots->mask], memory_order_relaxed))
		i++;
	atomic_store_explicit(&slots->entries[i & slots->mask], (char *)entry + pf_memo_tag(hash),
			      memory_order_release);
}

static struct pf_key *entry_in(const struct pf_memo_slots *slots, size_t index)
{
	char *tagged = atomic_load_explicit(&slots->entries[index], memory_order_relaxed);

	return tagged ? (void *)(tagged - (uintptr_t)tagged % PF_MEMO_ALIGNMENT) : NULL;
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
		struct pf_key *entry = entry_in(old, i);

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
		entry = entry_in(slots, (*cursor)++);
	return entry;
}

void *pf_memo_allocate(struct pf_memo *memo, size_t size)
{
	pthread_mutex_lock(&memo->lock);

	void *room = allocate(memo, size);

	pthread_mutex_unlock(&memo->lock);
	return room;
}

void *pf_memo_keep(struct pf_memo *memo, const void *bytes, size_t size)
{
	void *copy = pf_memo_allocate(memo, size);

	if (copy && size)
		memcpy(copy, bytes, size);
	return copy;
}
