/* A tilt is a factor on the odds of every stack that has one function among its callers. */
#ifndef PF_SEARCH_TILT_H
#define PF_SEARCH_TILT_H

#include "search/posterior.h"

struct pf_tilt {
	struct pf_key key; /* the function, and the event */
	float factor;
};

/* Among the choices, which are then sorted again. `tilts` may be NULL. */
void pf_tilt_posterior(const struct pf_memo *tilts, const struct pf_query *query,
		       struct pf_posterior *posterior);

/* One of a sample's stacks, with the product of its callers' tilts. */
struct pf_tilted {
	double weight;
	double probability;
	double factor;
};

/* The likeliest comes first, and has a rival. The weights keep their sum. */
void pf_tilt_all(struct pf_tilted *stacks, size_t count);

#endif
