#include "run/deferred.h"

#include "base/bytes.h"
#include "perfdata/cursor.h"

#define WORD sizeof(uint64_t)

/* Its key is a hash of the entries, and their number. */
struct chain {
	struct pf_key key;
	const uint8_t *entries;
};

struct cookie {
	struct pf_key key;
	size_t number;
	const struct chain *chain;
};

void pf_deferred_init(struct pf_deferred *deferred)
{
	pf_memo_init(&deferred->cookies);
	pf_memo_init(&deferred->chains);
}

void pf_deferred_deinit(struct pf_deferred *deferred)
{
	pf_memo_deinit(&deferred->cookies);
	pf_memo_deinit(&deferred->chains);
}

/* NULL if memory is short. */
static const struct chain *keep_chain(struct pf_memo *chains, const uint8_t *entries, size_t count)
{
	struct chain chain = { .key.b = count };

	for (size_t i = 0; i < count; i++)
		chain.key.a = pf_hash_mix(chain.key.a, pf_load_u64(entries + i * WORD));

	const struct chain *known = pf_memo_find(chains, chain.key);

	if (known)
		return known;
	chain.entries = pf_memo_keep(chains, entries, count * WORD);
	return chain.entries ? pf_memo_add(chains, &chain, sizeof(chain)) : NULL;
}

struct pf_error *pf_deferred_add(struct pf_deferred *deferred, const struct pf_record *record)
{
	struct pf_cursor cursor = { record->bytes, record->size, PF_RECORD_HEADER_SIZE, false };
	struct cookie cookie = { .key.a = pf_cursor_u64(&cursor),
				 .number = pf_deferred_count(deferred) };
	uint64_t count = pf_cursor_u64(&cursor);
	const uint8_t *entries = record->bytes + cursor.pos;

	pf_cursor_take(&cursor, count, WORD);
	if (cursor.overrun)
		return pf_error_at(PF_ERR_FORMAT, record->offset,
				   "corrupt: a deferred callchain is longer than its record");
	if (!count)
		return NULL;
	cookie.chain = keep_chain(&deferred->chains, entries, count);
	return cookie.chain && pf_memo_add(&deferred->cookies, &cookie, sizeof(cookie))
		       ? NULL
		       : pf_error_no_memory();
}

size_t pf_deferred_find(const struct pf_deferred *deferred, size_t known, uint64_t cookie,
			const uint8_t **ret)
{
	const struct cookie *found = pf_memo_find(&deferred->cookies, PF_KEY(cookie, 0));

	if (!found || found->number >= known)
		return 0;
	*ret = found->chain->entries;
	return found->chain->key.b;
}
