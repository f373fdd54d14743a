/*
 * Keeps posteriors for as long as the model stays the same, so that the samples of the training's
 * review are not searched again when they are repaired. No result depends on what is kept.
 */
#ifndef PF_SEARCH_POSTERIOR_CACHE_H
#define PF_SEARCH_POSTERIOR_CACHE_H

#include "search/posterior.h"

struct pf_kept_posterior {
	struct pf_key key;
	enum pf_breadth breadth;
	size_t count;
	const struct pf_class *classes;
};

/* From any thread. */
void pf_posterior_keep(struct pf_memo *cache, const struct pf_model *model,
		       const struct pf_observation *observation,
		       const struct pf_posterior *posterior);

/* NULL if there is none. */
const struct pf_kept_posterior *pf_posterior_find(const struct pf_memo *cache,
						  const struct pf_model *model,
						  const struct pf_observation *observation);

#endif
