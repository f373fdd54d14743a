/*
 * The return addresses that a sample holds, and how they chain up. In a dump many are stale: left
 * in unwritten parts of live frames. An anchor's parent is the return address of the frame that
 * made its call. Its frame is the one below it.
 */
#ifndef PF_MODEL_ANCHORS_H
#define PF_MODEL_ANCHORS_H

#include "deduce/returns.h"

#define PF_MAX_ANCHORS 192
#define PF_NO_ANCHOR (-1)

struct pf_anchor {
	struct pf_return to;
	uint64_t slot;
	uint64_t parent_slot;
	int parent;
	int first_child;
	int next_sibling;
	uint64_t lineage;      /* a hash of its function and those above */
	bool may_be_innermost; /* the skid can have stopped in its frame */
	bool is_open;	       /* it has no parent, but may have one that was not read */
	bool is_contradicted;  /* its caller did not save the register that those above need */

	/* The value that a register must have on return here, for the frames above to unwind. */
	bool has_base;
	enum pf_reg base_reg;
	uint64_t base_value;

	/* The rest is set by model/slots.h. The first three are logarithms. */
	float prior;	 /* of the calls above it, given its own */
	float liveness;	 /* the odds that it and all above are live, against all being stale */
	float peak;	 /* the same, with what its best descendants add */
	float link;	 /* the prior of its parent's call, given its function */
	float innermost; /* its liveness next to its peak; 0 unless it may be innermost */
	float gain;	 /* its peak next to its parent's; 0 once it is ruled out */
	int best_child;
};

struct pf_anchors {
	int count; /* by rising slot; the last stands for all that were not read */
	int best;  /* the likeliest to be innermost */
	float most_support;
	struct pf_anchor items[PF_MAX_ANCHORS + 1];
};

/* The log weight of the captured stack that starts at this anchor. */
static inline float pf_anchor_support(const struct pf_anchor *anchor)
{
	return anchor->prior + anchor->liveness;
}

static inline struct pf_anchor pf_anchor_at(uint64_t slot, struct pf_return to)
{
	return (struct pf_anchor){ .to = to,
				   .slot = slot,
				   .parent = PF_NO_ANCHOR,
				   .first_child = PF_NO_ANCHOR,
				   .best_child = PF_NO_ANCHOR };
}

static inline void pf_anchor_adopt(struct pf_anchors *anchors, int parent, int child)
{
	anchors->items[child].parent = parent;
	anchors->items[child].next_sibling = anchors->items[parent].first_child;
	anchors->items[parent].first_child = child;
}

#endif
