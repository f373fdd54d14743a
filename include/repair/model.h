/*
 * All that the weights of stacks depend on. What is derived from it is cached, as a pure
 * function of its key, so results do not depend on the order of samples or on which thread asks.
 */
#ifndef PF_REPAIR_MODEL_H
#define PF_REPAIR_MODEL_H

#include "process/link.h"
#include "repair/evidence.h"
#include "repair/skid.h"

enum pf_skid_kind {
	PF_SKID_ONE_STEP, /* nothing runs after the sampled instruction */
	PF_SKID_LONG,
};

struct pf_model {
	const struct pf_scope *scope;
	const struct pf_evidence *evidence;
	struct pf_memo *memo;
	struct pf_memo *bulk; /* for what is large and soon made again, so is dropped first */
	enum pf_skid_kind kind;
	struct pf_path_scratch *scratch; /* the calling thread's own */
};

enum pf_derived {
	PF_DERIVED_PROFILE,
	PF_DERIVED_TRACES,
	PF_DERIVED_CALLERS,
	PF_DERIVED_CLIMB,
	PF_DERIVED_CALLEES,
	PF_DERIVED_SITES,
	PF_DERIVED_FILTER,
	PF_DERIVED_THROUGH_CALL,
	PF_DERIVED_EXITS,
	PF_DERIVED_SUMMARY,
	PF_DERIVED_PLACES,
};

static inline struct pf_key pf_model_key(const struct pf_model *model, enum pf_derived derived,
					 const void *subject, uint64_t detail)
{
	uint64_t salt = pf_hash_mix(model->scope->key.a, (uint64_t)derived << 8 | model->kind);

	return PF_KEY(subject, pf_hash_mix(salt, detail));
}

#endif
