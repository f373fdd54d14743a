/* The answer to a query: its candidates, summed into classes that have the same functions. */
#ifndef PF_SEARCH_POSTERIOR_H
#define PF_SEARCH_POSTERIOR_H

#include "search/propose.h"

struct pf_class {
	uint64_t lineage;
	float weight;
	double probability;
	const struct pf_candidate *likeliest;
};

struct pf_posterior {
	struct pf_candidates candidates;
	size_t count;
	struct pf_class classes[PF_MAX_CANDIDATES]; /* the likeliest first */
};

/* With `has_time`, traces are read too if they may change the answer. */
void pf_infer(const struct pf_model *model, struct pf_query *query, bool has_time,
	      struct pf_posterior *ret);

/* The likelihood of the sample for each length of skid, up to a factor. */
pf_lanes pf_posterior_lanes(const struct pf_query *query, const struct pf_posterior *posterior);

#endif
