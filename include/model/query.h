/*
 * A query is all that is known of one sample: the instruction at which its skid started, and the
 * anchors and the stop where it ended. A hypothesis is a stack that the instruction may have had.
 */
#ifndef PF_MODEL_QUERY_H
#define PF_MODEL_QUERY_H

#include "deduce/leaf.h"
#include "model/anchors.h"
#include "model/frame_paths.h"
#include "model/recorded.h"
#include "unwind/stack.h"

enum pf_query_kind {
	PF_QUERY_RETURN,    /* the capture is from just after the sampled ret */
	PF_QUERY_LATE_DUMP, /* the registers are the leaf's own, and only the dump is late */
	PF_QUERY_SKIPPED, /* a chain starts in the leaf, which has no frame, and so lacks its caller
			   */
	/* A long skid, by what is known of its stop. */
	PF_QUERY_SKID,	       /* RSP and RBP place it in a frame */
	PF_QUERY_SKID_TO_IP,   /* the interrupt's own IP */
	PF_QUERY_SKID_OUTSIDE, /* in code that is not followed, under the innermost anchor's call */
	PF_QUERY_SKID_FROM_HANDLER, /* at the system call that a signal handler has returned to */
};

static inline bool pf_kind_is_skid(enum pf_query_kind kind)
{
	return kind >= PF_QUERY_SKID;
}

struct pf_query {
	enum pf_query_kind kind;
	pf_lanes mixture; /* of skid lengths */
	const struct pf_observation *observation;
	const struct pf_leaf *leaf;
	struct pf_recorded recorded;
	uint64_t leaf_cfa;	 /* or 0 */
	uint64_t return_address; /* the leaf's, or 0 */
	bool has_returned;	 /* the sampled instruction is a ret, and has surely run */
	struct pf_position stop; /* PF_QUERY_SKID_TO_IP */
	uint64_t stop_slot;	 /* of the return address of the stop's frame, or 0 */
	uint64_t stop_flags;	 /* RFLAGS, or 0 */
	struct pf_anchors anchors;
	/* What follows from those; see pf_query_complete(). */
	uint64_t serial;
	struct pf_position start;
	pf_lanes leaf_returns;
	float typical; /* the weight of a stack about which nothing is known */
};

/* Its anchors are the entries of a chain of frame pointers. */
static inline bool pf_query_is_of_chain(const struct pf_query *query)
{
	return !query->observation->capture.dump_len;
}

/* Where the stop's instruction is known or plays no part, its registers say nothing more. */
static inline bool pf_query_reads_registers(const struct pf_query *query)
{
	return query->kind == PF_QUERY_SKID || query->kind == PF_QUERY_RETURN;
}

/* CFA - RSP at the stop, if that anchor is the innermost. */
static inline uint64_t pf_depth_below(const struct pf_query *query, const struct pf_anchor *anchor)
{
	return anchor->slot + PF_WORD - query->observation->capture.regs.value[PF_RSP];
}

/* A frame that returned during the skid, after all those below it had. See model/sites.h. */
struct pf_lost {
	pf_lanes lasts; /* that the skid got through them all, once it had left the leaf */
	float prior;	/* of their calls */
	uint32_t count;
	struct pf_function *function;
	const struct pf_call *call; /* to the frame below; NULL in the leaf's */
	const struct pf_lost *below;
};

/* The leaf, then any lost calls, then an anchor and all above it. */
struct pf_hypothesis {
	const struct pf_lost *returned; /* NULL if the leaf did not return, as is `call` */
	const struct pf_call *call;	/* the one that the last of those returned to */
	int anchor;
	/* At the stop: that one, or one below it whose calls the skid has made. */
	int innermost;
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
	for (const struct pf_lost *frame = stack->returned; frame->call; frame = frame->below)
		ret[frame->count - 2] = frame->call;
	return stack->returned->count;
}

/* The same, and after them its anchor's call, which may be NULL and is not counted. */
static inline size_t pf_hypothesis_calls(const struct pf_query *query,
					 const struct pf_hypothesis *stack,
					 const struct pf_call *ret[PF_MAX_LOST + 1])
{
	size_t lost = pf_hypothesis_lost(stack, ret);

	ret[lost] = query->anchors.items[stack->anchor].to.call;
	return lost;
}

#endif
