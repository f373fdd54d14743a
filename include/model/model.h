/*
 * All that scores depend on, as one thread sees it. What is derived from it is cached as a pure
 * function of its key, so results do not depend on the order of samples or on which thread asks.
 */
#ifndef PF_MODEL_MODEL_H
#define PF_MODEL_MODEL_H

#include "model/evidence.h"
#include "model/parameters.h"
#include "model/skid.h"
#include "process/link.h"

/* Shared by all threads. Each table is emptied when it has grown too large. */
struct pf_derived {
	struct pf_memo small;
	struct pf_memo bulk; /* what is large and soon made again */
	pthread_rwlock_t lock;
};

struct pf_model {
	const struct pf_parameters *parameters;
	const struct pf_evidence *evidence;
	const struct pf_scope *scope;
	bool is_instant; /* nothing runs after the sampled instruction */
	struct pf_derived *derived;
	bool holds_derived;
	struct pf_path_scratch *scratch;
};

void pf_derived_init(struct pf_derived *derived);
void pf_derived_deinit(struct pf_derived *derived);

/* When the evidence or the parameters change. No model may hold it. */
void pf_derived_clear(struct pf_derived *derived);

/* Before anything derived is used; it then lasts until the release. Either may be repeated. */
void pf_model_hold(struct pf_model *model);
void pf_model_release(struct pf_model *model);

enum pf_derivation {
	PF_DERIVED_BRANCHES,
	PF_DERIVED_TRACES,
	PF_DERIVED_CALLERS,
	PF_DERIVED_CLIMB,
	PF_DERIVED_CALLEES,
	PF_DERIVED_SITES,
	PF_DERIVED_FILTER,
	PF_DERIVED_THROUGH_CALL,
	PF_DERIVED_EXITS,
	PF_DERIVED_FORECAST,
	PF_DERIVED_PLACES,
};

static inline struct pf_key pf_model_key(const struct pf_model *model,
					 enum pf_derivation derivation, const void *subject,
					 uint64_t detail)
{
	uint64_t salt =
		pf_hash_mix(model->scope->key.a, (uint64_t)derivation << 8 | model->is_instant);

	return PF_KEY(subject, pf_hash_mix(salt, detail));
}

#endif
