/* How far a search goes. These trade time for completeness, and are no part of any score. */
#ifndef PF_SEARCH_CUTOFFS_H
#define PF_SEARCH_CUTOFFS_H

#include <stddef.h>

struct pf_cutoffs {
	unsigned sure_anchors; /* a chain this long is taken as live, and no more of the dump is
				  read */
	float least_climbed;   /* the weight of a chain of lost frames that is followed further */
	unsigned rungs;
	unsigned searched_rungs; /* for so many of those, every call of a function in the dump is
				    tried */
	size_t unseen_callers;	 /* taken from the code, for a function that is seen less than: */
	float well_seen;
	float least_candidate; /* the weight of a stack that is scored, next to those found so far
				*/
	float head_start;      /* as if this much of a typical weight had been found already */
	float well_explained;  /* below this much of a typical weight, the wider search follows */
	const struct pf_cutoffs *wider;

	/* Of a first search: traces are read unless a stack is so likely without, and only for
	 * stacks with so much of the weight. */
	double trace_below;
	float least_traced;
};

#define PF_MAX_RUNGS 256
#define PF_MAX_SEARCHED_RUNGS 8
#define PF_MAX_UNSEEN_CALLERS 16

/* The first to try: after a long skid, and where nothing ran after the sampled instruction. */
extern const struct pf_cutoffs pf_narrow_search;
extern const struct pf_cutoffs pf_brief_search;

/* After a lesson of more samples than this, few callers are left for the code alone to suggest. */
#define PF_SMALL_LESSON 4096

/* In the narrow one's place after such a lesson, and while it is studied. */
extern const struct pf_cutoffs pf_lean_search;
extern const struct pf_cutoffs pf_hasty_search;

#endif
