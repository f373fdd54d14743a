/*
 * All that the weights of stacks depend on. What is derived from it is cached in `memo`, as a pure
 * function of its key, so results do not depend on the order of samples or on which thread asks.
 */
#ifndef PF_REPAIR_MODEL_H
#define PF_REPAIR_MODEL_H

#include "process/link.h"
#include "repair/evidence.h"
#include "repair/skid.h"

enum pf_skid_kind {
	PF_SKID_ONE_STEP,      /* nothing runs after the sampled instruction */
	PF_SKID_LONG,	       /* it ends at a known depth of the stack */
	PF_SKID_LONG_BY_BLOCK, /* and more is known of the instruction at which it ends */
};

struct pf_model {
	const struct pf_scope *scope;
	const struct pf_evidence *evidence;
	struct pf_memo *memo;
	enum pf_skid_kind kind;
	struct pf_path_scratch *scratch; /* the calling thread's own */
};

enum pf_derived {
	PF_DERIVED_PROFILE,
	PF_DERIVED_TRACES,
	PF_DERIVED_PLACE,
	PF_DERIVED_CALLERS,			   /* plus the breadth */
	PF_DERIVED_CLIMB = PF_DERIVED_CALLERS + 2, /* likewise */
	PF_DERIVED_CALLEES = PF_DERIVED_CLIMB + 2,
	PF_DERIVED_SITES,
	PF_DERIVED_SUMMARY, /* plus its level; so this one is last */
};

static inline struct pf_key pf_model_key(const struct pf_model *model, unsigned derived,
					 const void *first, const void *second)
{
	/* Only summaries differ between the kinds of long skid. */
	unsigned kind =
		derived >= PF_DERIVED_SUMMARY ? model->kind : model->kind != PF_SKID_ONE_STEP;
	uint64_t salt = pf_hash_mix(model->scope->key.a, (uint64_t)derived << 8 | kind);

	return PF_KEY(first, pf_hash_mix(salt, (uintptr_t)second));
}

#endif
