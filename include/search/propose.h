/* Proposes the stacks that may matter, and has them scored. The recorded one is always among them.
 */
#ifndef PF_SEARCH_PROPOSE_H
#define PF_SEARCH_PROPOSE_H

#include "model/score.h"
#include "search/cutoffs.h"

#define PF_MAX_CANDIDATES 128

struct pf_candidate {
	struct pf_score score;
	struct pf_hypothesis stack;
	float weight; /* e to the power of its score */
};

struct pf_candidates {
	float typical; /* see search/bounds.h */
	float total;
	size_t count;
	struct pf_candidate items[PF_MAX_CANDIDATES];
};

void pf_find_anchors(const struct pf_model *model, const struct pf_cutoffs *cutoffs,
		     struct pf_query *query);

/* Finds the query's anchors first. */
void pf_propose(const struct pf_model *model, const struct pf_cutoffs *cutoffs,
		struct pf_query *query, struct pf_candidates *ret);

#endif
