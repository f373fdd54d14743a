/*
 * A query is all that is known of one sample: the instruction at which its skid started, and the
 * anchors and the stop where it ended. A hypothesis is a stack that the instruction may have had.
 */
#ifndef PF_MODEL_QUERY_H
#define PF_MODEL_QUERY_H

#include "deduce/leaf.h"
#include "model/anchors.h"
#include "model/outlook.h"
#include "model/recorded.h"
#include "rewrite/stack.h"

enum pf_stop_kind {
	PF_STOP_BY_REGISTERS, /* RSP and RBP place it in a frame */
	PF_STOP_AT_INSN,      /* the interrupt's own IP is known */
	PF_STOP_OUTSIDE,      /* in code that is not followed, under the innermost anchor's call */
	PF_STOP_UNSEEN,	      /* the registers are the leaf's own, and only the dump is late */
};

/* That a skid goes on from an anchor's call to the stop; see model/paths.h. */
struct pf_onward {
	bool is_known;
	pf_lanes weight;
};

struct pf_query {
	pf_lanes mixture; /* of skid lengths */
	const struct pf_observation *observation;
	const struct pf_leaf *leaf;
	const struct pf_recorded *recorded;
	uint64_t leaf_cfa;	 /* or 0 */
	uint64_t return_address; /* the leaf's, or 0 */
	bool has_returned;	 /* the sampled instruction is a ret, and has surely run */
	bool reads_traces;	 /* else the registers term is left out, for speed */

	enum pf_stop_kind stop;
	struct pf_leaf stop_insn; /* PF_STOP_AT_INSN */
	uint64_t stop_slot;	  /* of the return address of the stop's frame, or 0 */
	uint64_t stop_flags;	  /* RFLAGS, or 0 */
	struct pf_anchors anchors;

	/* Kept from one score to the next; see pf_query_prepare(). */
	struct pf_outlook leaf_outlook;
	pf_lanes leaf_returns;
	struct pf_onward onward[2][PF_MAX_ANCHORS + 1]; /* without traces, and with them */
	struct pf_trace_odds traces;
};

/* A frame that returned during the skid, after all those below it had. */
struct pf_returned {
	pf_lanes lasts; /* that the skid got through them all, once it had left the leaf */
	float prior;	/* of their calls */
	uint32_t count;
	struct pf_function *function;
	const struct pf_call *call; /* to the frame below; NULL in the leaf's */
	const struct pf_returned *below;
};

/* The leaf, then any lost calls, then an anchor and all above it. */
struct pf_hypothesis {
	const struct pf_returned *returned; /* NULL if the leaf did not return, as is `call` */
	const struct pf_call *call;	    /* the one that the last of those returned to */
	int anchor;
};

/* The function that the skid went on from, in the anchor's frame. */
static inline struct pf_function *pf_hypothesis_top(const struct pf_query *query,
						    const struct pf_hypothesis *stack)
{
	return stack->call ? stack->call->function : query->leaf->function;
}

/* Its lost calls, innermost first. Returns their number. */
static inline size_t pf_hypothesis_lost(const struct pf_hypothesis *stack,
					const struct pf_call *ret[PF_MAX_LOST])
{
	if (!stack->call)
		return 0;
	ret[stack->returned->count - 1] = stack->call;
	for (const struct pf_returned *frame = stack->returned; frame->call; frame = frame->below)
		ret[frame->count - 2] = frame->call;
	return stack->returned->count;
}

#endif
