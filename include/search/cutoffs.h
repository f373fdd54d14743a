/* How far a search goes. These trade time for completeness, and are no part of any score. */
#ifndef PF_SEARCH_CUTOFFS_H
#define PF_SEARCH_CUTOFFS_H

#include <stddef.h>

/* Each follows if the one before explains the sample badly. */
enum pf_breadth {
	PF_FIRST_SEARCH,
	PF_WIDE_SEARCH,
	PF_WIDEST_SEARCH,
	PF_BREADTHS,
};

struct pf_cutoffs {
	float least_node; /* the weight of a chain of lost frames that is followed further */
	unsigned nodes;
	unsigned searched_nodes; /* for so many, every call of a function in the dump is tried */
	/* So many callers are taken from the code, for a function that was seen less often. */
	size_t unseen_callers;
	float well_seen;
	float head_start;     /* as if this much of a typical weight had been found already */
	float well_explained; /* the part of a typical weight that ends the search */
};

/*
 * The weight of a stack that is scored, next to those found so far. What is left out is always lost
 * to the likeliest, which shows in the shares only if the leaf is hot.
 */
#define PF_LEAST_CANDIDATE 0.02F
#define PF_LEAST_CANDIDATE_IF_HOT 0.004F

/* A hot leaf may have that many, as the callers that its tree lacks would lose their shares. */
#define PF_MAX_NODES 128
#define PF_MAX_SEARCHED_NODES 8
#define PF_MAX_UNSEEN_CALLERS 16

extern const struct pf_cutoffs pf_cutoffs[PF_BREADTHS];

#endif
