/*
 * Where a skid may lead from one instruction, while that instruction's frame (or one that replaces
 * it by a tail call) is the innermost or has just made a call.
 *
 * A weight is the sum, over paths, of the chance that the path is taken and that the skid lasts at
 * least as long. The work for one start is bounded, however large its function.
 */
#ifndef PF_MODEL_OUTLOOK_H
#define PF_MODEL_OUTLOOK_H

#include "model/registers.h"

struct pf_outlook {
	struct pf_function *function;
	const struct pf_flow_block *block; /* NULL if nothing is known */
	uint32_t position;		   /* in the block */
	pf_lanes to_block_end;
	const struct pf_forecast *beyond; /* the block's end */
};

/* What the capture shows of the frame in which the skid ended. */
struct pf_stop {
	int64_t depth;	    /* CFA - RSP */
	int64_t rbp;	    /* CFA - RBP */
	float variable_fit; /* of a frame of variable size that RBP points to */
	bool has_rbp;
	bool is_cfa_under_rbp; /* as in a realigned frame */
	bool is_at_least;      /* the CFA is past the dump: `depth` is a lower bound */
	/* If they are to be looked at: the registers, or else the very instruction. */
	struct pf_trace_odds *traces;
	const struct pf_flow_block *block;
	uint32_t position;
};

void pf_outlook_at(const struct pf_model *model, struct pf_function *function, uint64_t vaddr,
		   struct pf_outlook *ret);
void pf_outlook_after(const struct pf_model *model, const struct pf_call *call,
		      struct pf_outlook *ret);

/* That the frame returns. */
pf_lanes pf_outlook_returns(const struct pf_model *model, const struct pf_outlook *outlook);

/* The same from a call's return on, for less work than an outlook. */
pf_lanes pf_returns_after(const struct pf_model *model, const struct pf_call *call);

/* That it makes this call. */
pf_lanes pf_outlook_calls(const struct pf_model *model, const struct pf_outlook *outlook,
			  const struct pf_call *call);

/* That it jumps to a function that the code does not name. */
pf_lanes pf_outlook_escapes(const struct pf_outlook *outlook);

/* That the skid ends so. *ret_depth becomes the likeliest depth that fits, if any does. */
pf_lanes pf_outlook_ends(const struct pf_model *model, const struct pf_outlook *outlook,
			 const struct pf_stop *stop, int64_t *ret_depth);

/* That the skid ends so, in a function about which nothing is known. */
pf_lanes pf_unknown_ends(const struct pf_model *model, const struct pf_stop *stop);

#endif
