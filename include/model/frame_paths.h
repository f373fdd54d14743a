/* The chances of what a skid does next within one frame: stop, make a call, or jump away. */
#ifndef PF_MODEL_FRAME_PATHS_H
#define PF_MODEL_FRAME_PATHS_H

#include "model/path_sums.h"
#include "model/registers.h"

struct pf_start {
	struct pf_position at;
	pf_lanes to_block_end;
	const struct pf_path_sums *beyond; /* the block's end */
};

/* What the capture shows of the frame in which the skid ended. */
struct pf_stop {
	int64_t depth; /* CFA - RSP */
	int64_t rbp;   /* CFA - RBP */
	bool has_rbp;
	bool has_changed_rbp;  /* it is not what the frame's caller had */
	bool is_cfa_under_rbp; /* as in a realigned frame */
	bool is_at_least;      /* the CFA is past the dump: `depth` is a lower bound */
	/* If they are to be looked at: the registers, or else the very instruction. */
	struct pf_trace_odds *traces;
	struct pf_position at;
};

static inline struct pf_start pf_start_at(const struct pf_model *model, struct pf_position at)
{
	return (struct pf_start){ at, pf_skid_lasts(at.block ? at.block->insn_count - at.index : 0),
				  pf_path_sums_from(model, at) };
}

/* That it makes this call. */
pf_lanes pf_start_calls(const struct pf_model *model, const struct pf_start *start,
			const struct pf_call *call);

/* That it jumps to a function that the code does not name. */
static inline pf_lanes pf_start_escapes(const struct pf_start *start)
{
	return start->to_block_end * pf_lanes_widen(start->beyond->escapes);
}

/* That the skid ends so. *ret_depth becomes the likeliest depth that fits, if any does. */
pf_lanes pf_start_ends(const struct pf_model *model, const struct pf_start *start,
		       const struct pf_stop *stop, int64_t *ret_depth);

/* That the skid ends at this depth, in a function about which nothing is known. */
float pf_unknown_ends(const struct pf_model *model, int64_t depth);

/* The odds for the stop's RSP and RBP, if its frame is in that state. */
float pf_stop_fit(const struct pf_model *model, struct pf_frame_state state,
		  const struct pf_stop *stop);

#endif
