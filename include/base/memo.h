/*
 * A table of immutable results, shared between threads. Finding takes no lock. Entries are values
 * of a pure function of their key, so when two threads race to add one, either copy will do.
 */
#ifndef PF_BASE_MEMO_H
#define PF_BASE_MEMO_H

#include <pthread.h>
#include <stdatomic.h>
#include <stddef.h>
#include <stdint.h>

/* Every entry starts with its key. */
struct pf_key {
	uint64_t a;
	uint64_t b;
};

#define PF_KEY(a, b) ((struct pf_key){ (uint64_t)(uintptr_t)(a), (uint64_t)(uintptr_t)(b) })

#define PF_MEMO_ALIGNMENT 16

struct pf_memo_slots {
	size_t mask;
	/* An entry's address plus its tag, which saves the cache miss of looking at most others. */
	_Atomic(char *) entries[];
};

struct pf_memo {
	_Atomic(struct pf_memo_slots *) slots;
	atomic_size_t bytes;
	pthread_mutex_t lock;
	size_t count;
	struct pf_memo_chunk *chunks;
};

static inline uint64_t pf_hash_mix(uint64_t hash, uint64_t value)
{
	hash = (hash ^ value) * UINT64_C(0x9e3779b97f4a7c15);
	return hash ^ (hash >> 32);
}

static inline uint64_t pf_key_hash(struct pf_key key)
{
	return pf_hash_mix(pf_hash_mix(0, key.a), key.b);
}

static inline size_t pf_memo_tag(uint64_t hash)
{
	return (hash >> 56) % PF_MEMO_ALIGNMENT;
}

static inline void *pf_memo_find(const struct pf_memo *memo, struct pf_key key)
{
	struct pf_memo_slots *slots = atomic_load_explicit(&memo->slots, memory_order_acquire);
	uint64_t hash = pf_key_hash(key);
	size_t tag = pf_memo_tag(hash);

	for (size_t i = hash; slots; i++) {
		char *tagged = atomic_load_explicit(&slots->entries[i & slots->mask],
						    memory_order_acquire);

		if (!tagged)
			break;
		if ((uintptr_t)tagged % PF_MEMO_ALIGNMENT != tag)
			continue;

		struct pf_key *entry = (void *)(tagged - tag);

		if (entry->a == key.a && entry->b == key.b)
			return entry;
	}
	return NULL;
}

void pf_memo_init(struct pf_memo *memo);
void pf_memo_deinit(struct pf_memo *memo);

/* Forgets everything. No other thread may be using the table or its entries. */
void pf_memo_clear(struct pf_memo *memo);

/* Stores a copy, unless the key is there already. Returns the stored entry; NULL if out of memory.
 */
void *pf_memo_add(struct pf_memo *memo, const void *entry, size_t size);

/* The entry with the blank one's key, which is added if there is none. NULL if out of memory. */
static inline void *pf_memo_need(struct pf_memo *memo, const void *blank, size_t size)
{
	void *entry = pf_memo_find(memo, *(const struct pf_key *)blank);

	return entry ? entry : pf_memo_add(memo, blank, size);
}

/* Walks the entries, in no set order, from *cursor = 0 until NULL. Nothing may be added meanwhile.
 */
void *pf_memo_next(const struct pf_memo *memo, size_t *cursor);

/* Room, or a copy, that lives as long as the entries, for them to point to. NULL if out of memory.
 */
void *pf_memo_allocate(struct pf_memo *memo, size_t size);
void *pf_memo_keep(struct pf_memo *memo, const void *bytes, size_t size);

#endif
