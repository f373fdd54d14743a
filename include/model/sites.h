/*
 * The calls that may have made a function's frame, with their priors, and the lost frames that
 * they make. No list depends on how far a search goes: that only chooses among them.
 */
#ifndef PF_MODEL_SITES_H
#define PF_MODEL_SITES_H

#include "model/query.h"

#define PF_MAX_SITES 64

struct pf_call_site {
	const struct pf_call *call;
	float prior;
	/* The sites of one function with one frame size are a group, and make one lost frame. */
	uint8_t next_in_group; /* or 0 */
	bool is_first_in_group;
};

/* The likeliest first. Only calls that return. */
struct pf_call_sites {
	struct pf_key key;
	size_t count;
	struct pf_call_site items[PF_MAX_SITES];
};

/* Those with the highest counts. Never NULL. */
const struct pf_call_sites *pf_seen_sites(const struct pf_model *model, enum pf_query_kind kind,
					  struct pf_function *callee);

/* How a function's calls of another are found; see process/callers.h. */
enum pf_lookup {
	PF_LOOKUP_BY_NAME,
	PF_LOOKUP_BY_REACH,
	PF_LOOKUP_BY_INDEX,
};

/* The others in one function. Never NULL. */
const struct pf_call_sites *pf_unseen_sites(const struct pf_model *model, enum pf_query_kind kind,
					    struct pf_function *caller, struct pf_function *callee,
					    enum pf_lookup lookup);

static inline struct pf_lost pf_lost_leaf(struct pf_function *leaf)
{
	return (struct pf_lost){
		.lasts = pf_lanes_of(1), .prior = 1, .count = 1, .function = leaf
	};
}

/* The frame of the group that starts with that site, if it returned after `below` had. */
struct pf_lost pf_lost_above(const struct pf_model *model, const struct pf_lost *below,
			     const struct pf_call_sites *sites, size_t first);

#endif
