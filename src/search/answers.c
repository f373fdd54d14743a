#include "search/answers.h"

#include <string.h>

#include "base/array.h"
#include "model/slots.h"

#define MOST_BYTES ((size_t)24 << 20)

struct answer {
	struct pf_key key;
	uint64_t digest;
	const struct pf_cutoffs *cutoffs;
	float typical;
	float total;
	size_t count;
	const struct pf_class *classes;
};

static struct pf_key key_of(const struct pf_model *model, const struct pf_observation *observation)
{
	return PF_KEY(model->scope,
		      pf_hash_mix(pf_hash_mix(observation->identity, observation->event),
				  observation->space->stamp));
}

static uint64_t digest_words(uint64_t digest, const void *words, size_t count)
{
	for (size_t i = 0; i < count; i++)
		digest = pf_hash_mix(digest + 1, pf_load_u64((const uint8_t *)words + i * PF_WORD));
	return digest;
}

/* Samples without times share an identity. */
static uint64_t digest_of(const struct pf_observation *observation)
{
	const struct pf_capture *capture = &observation->capture;
	const uint64_t fields[] = { observation->exact_ip,	observation->rflags,
				    observation->data_address,	observation->access,
				    observation->branch_target, capture->regs.known,
				    capture->dump_len };
	uint64_t digest = digest_words(0, fields, PF_ARRAY_SIZE(fields));

	digest = digest_words(digest, capture->regs.value, PF_REG_COUNT);
	digest = digest_words(digest, observation->chain, observation->chain_count);
	return digest_words(digest, capture->dump, capture->dump_len / PF_WORD);
}

/* The frames that it points to belong to a table that may be emptied. */
static const struct pf_candidate *keep_candidate(struct pf_memo *answers,
						 const struct pf_candidate *candidate)
{
	const struct pf_returned *frame = candidate->stack.returned;
	size_t count = frame ? frame->count : 0;
	struct {
		struct pf_candidate candidate;
		struct pf_returned frames[];
	} *kept = pf_memo_allocate(answers, sizeof(*kept) + count * sizeof(*frame));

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

void pf_answers_keep(struct pf_memo *answers, const struct pf_model *model,
		     const struct pf_query *query, const struct pf_posterior *posterior)
{
	size_t size = posterior->count * sizeof(posterior->classes[0]);
	struct pf_class *classes = answers->bytes < MOST_BYTES
					   ? pf_memo_keep(answers, posterior->classes, size)
					   : NULL;

	if (!classes)
		return;
	for (size_t i = 0; i < posterior->count; i++) {
		classes[i].likeliest = keep_candidate(answers, classes[i].likeliest);
		if (!classes[i].likeliest)
			return;
	}

	struct answer answer = {
		.key = key_of(model, query->observation),
		.digest = digest_of(query->observation),
		.cutoffs = posterior->cutoffs,
		.typical = posterior->candidates.typical,
		.total = posterior->candidates.total,
		.count = posterior->count,
		.classes = classes,
	};

	pf_memo_add(answers, &answer, sizeof(answer));
}

bool pf_answers_recall(const struct pf_memo *answers, const struct pf_model *model,
		       struct pf_query *query, struct pf_posterior *ret)
{
	const struct answer *answer = pf_memo_find(answers, key_of(model, query->observation));

	if (!answer || answer->digest != digest_of(query->observation))
		return false;
	pf_find_anchors(model, answer->cutoffs, query);
	pf_slots_settle(model, query);
	ret->cutoffs = answer->cutoffs;
	ret->candidates.typical = answer->typical;
	ret->candidates.total = answer->total;
	ret->candidates.count = 0;
	ret->count = answer->count;
	memcpy(ret->classes, answer->classes, answer->count * sizeof(answer->classes[0]));
	return true;
}
