/*
 * All that scores depend on, as one thread sees it. What is derived from it is cached as a pure
 * function of its key, so results do not depend on the order of samples or on which thread asks.
 */
#ifndef PF_MODEL_MODEL_H
#define PF_MODEL_MODEL_H

#include "model/counts.h"
#include "model/parameters.h"
#include "model/skid.h"
#include "process/link.h"

/* Shared by all threads. Each table is emptied when it has grown too large. */
struct pf_derived {
	/* From the shown counts. */
	struct pf_memo functions;
	struct pf_memo blocks;
	/* From the counts of calls too. */
	struct pf_memo priors;
	pthread_rwlock_t lock;
};

struct pf_model {
	const struct pf_parameters *parameters;
	const struct pf_counts *counts;
	/* Only what samples have shown, with nothing inferred: the chances of paths go by these. */
	const struct pf_counts *shown;
	const struct pf_scope *scope;
	struct pf_derived *derived;
	bool holds_derived;
	struct pf_workspace *workspace; /* see model/workspace.h */
};

void pf_derived_init(struct pf_derived *derived);
void pf_derived_deinit(struct pf_derived *derived);

/* When the counts change, and with them the shown counts or the parameters. No model may hold it.
 */
void pf_derived_clear(struct pf_derived *derived, bool with_paths);

/* Before anything derived is used; it then lasts until the release. Either may be repeated. */
void pf_model_hold(struct pf_model *model);
void pf_model_release(struct pf_model *model);

enum pf_derivation {
	PF_DERIVED_BRANCHES,
	PF_DERIVED_CALLEES,
	PF_DERIVED_RETURNS,
	PF_DERIVED_SUMS,
	PF_DERIVED_PLACES,
	PF_DERIVED_TRACES,
	PF_DERIVED_SEEN_SITES,
	PF_DERIVED_UNSEEN_SITES,
	PF_DERIVED_UNSEEN_CALLERS,
	PF_DERIVED_TREE,
};

static inline struct pf_key pf_model_key(const struct pf_model *model,
					 enum pf_derivation derivation, const void *subject,
					 uint64_t detail)
{
	return PF_KEY(subject, pf_hash_mix(pf_hash_mix(model->scope->key.a, derivation), detail));
}

#endif
