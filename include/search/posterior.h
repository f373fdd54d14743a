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
	const struct pf_cutoffs *cutoffs; /* of the last search */
	struct pf_candidates candidates;
	size_t count;
	struct pf_class classes[PF_MAX_CANDIDATES]; /* the likeliest first */
};

/* Starts with that search, and widens it as needed. */
void pf_infer(const struct pf_model *model, const struct pf_cutoffs *first, struct pf_query *query,
	      struct pf_posterior *ret);

/* False if the true stack may well lie beyond the last search. */
static inline bool pf_posterior_explains(const struct pf_posterior *posterior)
{
	return !(posterior->candidates.total <
		 posterior->cutoffs->well_explained * posterior->candidates.typical);
}

/* The likelihood of the sample for each length of skid, up to a factor. */
pf_lanes pf_posterior_lanes(const struct pf_query *query, const struct pf_posterior *posterior);

#endif
