/*
 * The chains of frames that may have returned during a skid.
 *
 * A climb goes up from the sampled function through its likeliest callers, each of which must be
 * able to return in turn. A bridge is the last call of such a chain, made by a function that the
 * dump suggests; so the end of a chain is searched in full, and only its middle is pruned.
 */
#ifndef PF_REPAIR_CLIMB_H
#define PF_REPAIR_CLIMB_H

#include "repair/callers.h"

#define PF_MAX_RUNGS 48
#define PF_MAX_FRONTIER 24
#define PF_MAX_BRIDGES 24

/* A function that returns, after all those below it have. */
struct pf_rung {
	pf_lanes weight; /* the priors of the calls below, and that each frame but the leaf returns
			  */
	struct pf_function *function;
	const struct pf_call *call; /* its likeliest to the rung below; NULL in the leaf's */
	uint8_t below;
	uint8_t height; /* 0 for the leaf */
};

struct pf_climb {
	struct pf_key key;
	size_t frontier_count;
	struct pf_function *const *frontier; /* the likeliest callers of any rung */
	size_t count;
	struct pf_rung rungs[PF_MAX_RUNGS];
};

struct pf_bridge {
	pf_lanes weight; /* the rung's, and the call's prior */
	const struct pf_call *call;
	const struct pf_rung *rung;
};

struct pf_bridges {
	struct pf_key key;
	size_t count;
	struct pf_bridge items[PF_MAX_BRIDGES];
};

/* NULL if memory is short. */
const struct pf_climb *pf_climb_from(const struct pf_model *model, struct pf_function *leaf,
				     enum pf_breadth breadth);

/* Never NULL. */
const struct pf_bridges *pf_climb_bridges(const struct pf_model *model,
					  const struct pf_climb *climb, struct pf_function *caller);

#endif
