/*
 * The chains of frames that may have returned during a skid.
 *
 * A climb goes up from the sampled function through its likeliest callers, each of which must be
 * able to return in turn: those are its rungs. A bridge is the last call of such a chain, made by a
 * function that the dump suggests. For the heaviest rungs that function's calls are searched in
 * full, so that a caller which was never seen is found too.
 */
#ifndef PF_SEARCH_CLIMB_H
#define PF_SEARCH_CLIMB_H

#include "model/query.h"
#include "search/callers.h"

#define PF_MAX_BRIDGES 64

/* A call to a rung's function. */
struct pf_bridge {
	const struct pf_call *call;
	float prior;
	uint32_t rung;
};

/* A function with bridges that the climb came across. */
struct pf_landing {
	struct pf_function *function;
	float weight;
	uint16_t first_bridge;
	uint16_t bridge_count;
};

struct pf_climb {
	struct pf_key key;
	const struct pf_landing *landings; /* the heaviest first */
	const struct pf_bridge *bridges;
	const uint16_t *slots; /* a hash table by function: 1 + a landing's index, or 0 */
	uint32_t slot_mask;
	uint32_t landing_count;
	uint32_t searched_count; /* the first so many rungs are searched in full */
	const struct pf_caller_filter *filters[PF_MAX_SEARCHED_RUNGS]; /* of those */
	uint32_t count;
	const struct pf_returned *rungs; /* the heaviest first */
};

/* NULL if memory is short. */
const struct pf_climb *pf_climb_from(const struct pf_model *model, struct pf_function *leaf,
				     const struct pf_cutoffs *cutoffs);

/* About the most that a bridge from `caller` weighs: its prior times its rung's weight. */
float pf_climb_most(const struct pf_climb *climb, const struct pf_function *caller);

/* The calls in `caller` to any rung. Some that weigh less than `least` are left out. */
size_t pf_climb_bridges(const struct pf_model *model, const struct pf_climb *climb,
			struct pf_function *caller, float least,
			struct pf_bridge ret[PF_MAX_BRIDGES]);

#endif
