#include "search/posterior_cache.h"

#include <string.h>

#include "base/array.h"

#define MOST_BYTES ((size_t)24 << 20)

static uint64_t digest_words(uint64_t digest, const void *words, size_t count)
{
	for (size_t i = 0; i < count; i++)
		digest = pf_hash_mix(digest + 1, pf_load_u64((const uint8_t *)words + i * PF_WORD));
	return digest;
}

/* Samples without times share an identity, and only their contents tell them apart. */
static struct pf_key key_of(const struct pf_model *model, const struct pf_observation *observation)
{
	const struct pf_capture *capture = &observation->capture;
	const uint64_t fields[] = {
		observation->identity,	   observation->ip,	  observation->event,
		observation->space->stamp, observation->exact_ip, observation->rflags,
		observation->data_address, observation->access,	  observation->branch_target,
		capture->regs.known,	   capture->dump_len,
	};
	uint64_t digest = digest_words(0, fields, PF_ARRAY_SIZE(fields));

	digest = digest_words(digest, capture->regs.value, PF_REG_COUNT);
	digest = digest_words(digest, observation->chain, observation->chain_count);
	if (!observation->has_time)
		digest = digest_words(digest, capture->dump, capture->dump_len / PF_WORD);
	return PF_KEY(model->scope, digest);
}

/* The frames that it points to belong to a table that may be emptied. */
static const struct pf_candidate *keep_candidate(struct pf_memo *cache,
						 const struct pf_candidate *candidate)
{
	const struct pf_lost *frame = candidate->stack.returned;
	size_t count = frame ? frame->count : 0;
	struct {
		struct pf_candidate candidate;
		struct pf_lost frames[];
	} *kept = pf_memo_allocate(cache, sizeof(*kept) + count * sizeof(*frame));

	if (!kept)
		return NULL;
	kept->candidate = *candidate;
	kept->candidate.stack.returned = count ? kept->frames : NULL;
	for (size_t i = 0; i < count; i++, frame = frame->below) {
		kept->frames[i] = *frame;
		kept->frames[i].below = i + 1 < count ? &kept->frames[i + 1] : NULL;
	}
	return &kept->candidate;
}

void pf_posterior_keep(struct pf_memo *cache, const struct pf_model *model,
		       const struct pf_observation *observation,
		       const struct pf_posterior *posterior)
{
	size_t size = posterior->count * sizeof(posterior->classes[0]);
	struct pf_class *classes =
		cache->bytes < MOST_BYTES ? pf_memo_keep(cache, posterior->classes, size) : NULL;
	const struct pf_kept_posterior kept = { key_of(model, observation), posterior->breadth,
						posterior->count, classes };

	if (!classes)
		return;
	for (size_t i = 0; i < posterior->count; i++) {
		classes[i].likeliest = keep_candidate(cache, classes[i].likeliest);
		if (!classes[i].likeliest)
			return;
	}
	pf_memo_add(cache, &kept, sizeof(kept));
}

const struct pf_kept_posterior *pf_posterior_find(const struct pf_memo *cache,
						  const struct pf_model *model,
						  const struct pf_observation *observation)
{
	return cache && cache->count ? pf_memo_find(cache, key_of(model, observation)) : NULL;
}
