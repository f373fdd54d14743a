/* The calls that may have made a function's frame, with their priors. */
#ifndef PF_REPAIR_CALLERS_H
#define PF_REPAIR_CALLERS_H

#include "repair/model.h"

#define PF_MAX_SITES 32

enum pf_breadth {
	PF_NARROW,
	PF_WIDE,
};

struct pf_site {
	const struct pf_call *call;
	float prior;
};

/* The likeliest first. Only calls that return. */
struct pf_sites {
	struct pf_key key;
	size_t count;
	struct pf_site items[PF_MAX_SITES];
};

/* Those in one function. Never NULL. */
const struct pf_sites *pf_sites_between(const struct pf_model *model, struct pf_function *caller,
					struct pf_function *callee);

/* Those anywhere: all that were seen, and those of the most active static callers. Never NULL. */
const struct pf_sites *pf_sites_of(const struct pf_model *model, struct pf_function *callee,
				   enum pf_breadth breadth);

#endif
