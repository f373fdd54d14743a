/* Proposes the stacks that may matter, and scores them. The recorded one is always among them. */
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
	float total;
	float left_out; /* about the most that the stacks weigh which were too light to list */
	size_t count;
	struct pf_candidate items[PF_MAX_CANDIDATES];
};

/* Their scores are without the registers term. */
void pf_propose(const struct pf_model *model, const struct pf_query *query, enum pf_breadth breadth,
		struct pf_candidates *ret);

static inline bool pf_is_as_recorded(const struct pf_query *query,
				     const struct pf_hypothesis *stack)
{
	return !stack->call &&
	       query->anchors.items[stack->anchor].slot == pf_recorded_slot(&query->recorded, 0);
}

#endif
