/* The answer to a query: its candidates, summed into classes that have the same functions. */
#ifndef PF_SEARCH_POSTERIOR_H
#define PF_SEARCH_POSTERIOR_H

#include "search/propose.h"

struct pf_class {
	uint64_t id;
	double share;	    /* of all the weight, and of that of stacks which were not proposed */
	double probability; /* the same, once it is calibrated; see search/confidence.h */
	float untilted;	    /* that probability, but for search/tilt.h */
	float weight;
	const struct pf_candidate *likeliest;
};

struct pf_posterior {
	enum pf_breadth breadth; /* of its search */
	struct pf_candidates candidates;
	size_t count;
	struct pf_class classes[PF_MAX_CANDIDATES]; /* the choices first, by probability */
};

#define PF_MAX_CHOICES 8
#define PF_LEAST_CHOICE 0.004F

/* How many of the first classes are likely enough to be written, or to count in a total. */
static inline size_t pf_choice_count(const struct pf_posterior *posterior)
{
	size_t count = posterior->count > 0;

	while (count < PF_MIN(posterior->count, PF_MAX_CHOICES) &&
	       posterior->classes[count].weight > 0 &&
	       posterior->classes[count].untilted >= PF_LEAST_CHOICE)
		count++;
	return count;
}

/* False if the true stack may well lie beyond the search. */
static inline bool pf_candidates_explain(const struct pf_query *query,
					 const struct pf_posterior *posterior)
{
	return !(posterior->candidates.total <
		 pf_cutoffs[posterior->breadth].well_explained * query->typical);
}

/* Makes the classes from the candidates. */
void pf_posterior_sum_up(const struct pf_model *model, const struct pf_query *query,
			 struct pf_posterior *posterior);

/*
 * Where more classes are likely enough than can be choices, the lighter choices are drawn by lot,
 * and take the weight of all the rest. Else the same few callers would get every sample in doubt.
 */
void pf_posterior_draw_choices(const struct pf_query *query, struct pf_posterior *posterior);

/* The likeliest first. */
void pf_classes_sort(struct pf_class *classes, size_t count);

/* The likelihood of the sample for each length of skid, up to a factor. */
pf_lanes pf_posterior_lanes(const struct pf_query *query, const struct pf_posterior *posterior);

#endif
