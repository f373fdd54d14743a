/*
 * What one recording is too small to tell. docs/model.md has the terms that they belong to, and
 * `make fit` writes their values into src/model/fitted.c. All are positive but the calibration's.
 */
#ifndef PF_MODEL_PARAMETERS_H
#define PF_MODEL_PARAMETERS_H

/* Of the best stack; see search/confidence.h. */
enum pf_feature_of_best {
	PF_BY_CONSTANT,
	PF_BY_LOG_ODDS,
	PF_BY_NEAR_LOG_ODDS,
	PF_BY_HAS_LOST,
	PF_BY_NOVELTY,
	PF_BY_FAMILIAR_LOG_ODDS,
	PF_BY_FAMILIAR_POINTER,
	PF_BY_LOG_EXPLAINED,
	PF_BY_KNOWN_STOP,
	PF_BY_POINTER,
	PF_BY_LEAF_RETURNS,
	PF_BY_LEAF_HEAT,
	/* These are 0 for a dump, and are fitted after the others. */
	PF_BY_CHAIN,
	PF_BY_CHAIN_LOG_ODDS,
	PF_BY_CHAIN_RECURSION,
	PF_FEATURES_OF_BEST,
};

struct pf_parameters {
	/* Learning: what a call counts for in a sample falls with its distance from the leaf. */
	float edge_decay;
	float edge_floor;
	float self_discount; /* of a call's largest inferred count: a sample must not vouch for
				itself */

	/* Calls */
	float unseen_call;     /* its count, in a hot function */
	float cold_caller;     /* the part of that in a function that was never seen */
	float cold_block;      /* and in a block that is seldom reached */
	float usually_reached; /* the chance of getting to a call, where no branch is looked at */
	float unseen_total;
	float new_target;	    /* that an indirect call's new target is one given function */
	float new_target_not_taken; /* the same if nothing takes the function's address */
	float novelty;
	float opaque_caller;	    /* that the caller is in code that cannot be read */
	float impossible_call;	    /* that the code gives a call no way to its callee */
	float impossible_near_leaf; /* the same next to the leaf, where skid explains most of them
				     */
	float unseen_choice; /* the activity of a function that an IFUNC was never seen to choose */

	/* Paths: the relative weights of a branch's edges before any sample */
	float taken_weight;
	float loop_weight;
	float doomed_weight;  /* to a cold part, or to a call that does not return */
	float branch_inertia; /* the hits that a region needs to move its branch */
	float branch_floor;
	float call_as_hit;
	/* Paths: code that is not followed */
	float unknown_callee_length; /* in instructions */
	float length_per_byte;	     /* the same by its size, where that gives less */
	float large_returns;	     /* how much less often a large function returns after a call */
	float usual_depth;	     /* past which each given depth grows rarer */
	float frameless_stop;	     /* the odds for the depth at an entry */
	float unknown_stop;	     /* at one given depth */
	float roam_stays;	     /* after a computed goto: that the skid stops in the frame */
	float roam_calls;	     /* makes one given call */
	float roam_returns;
	/* Paths that the control-flow graph lacks, or that were dropped */
	float missed_stop;
	float missed_call;
	float missed_return;
	float missed_tail_call;
	float through_launch; /* that a skid runs from the C library's start into main */
	/* Paths: the odds that RBP is as the frame has it, or not */
	float rbp_match;
	float rbp_match_variable; /* in a frame of variable size */
	float rbp_mismatch;

	/* Slots */
	float stale;	     /* that a return address which fits its place is only left over */
	float stale_sibling; /* the same under a call through a pointer */
	float stale_chain;   /* that a whole chain is: it survives as one in a large frame's hole */
	float stale_in_holes; /* the most odds that the chains in a frame of variable size are */
	float root_gain;
	float dead_end;
	float no_cfi;	   /* that a pointer into code, after no call, is a return address */
	float intact_gain; /* in a dump that was read late, a lost return address is still in its
			      slot */
	float overwritten_without_trace;

	/* Registers: the odds that a trace (code/traces.h) gives to an instruction */
	float trace_of_value;
	float trace_of_width;
	float trace_of_pointer;
	float trace_of_flags;
	float trace_of_branch;
	float trace_missing;
	float trace_least; /* of all its traces together */
	float trace_most;

	/* Address */
	float against_address;

	/* That the true stack is none of those proposed. */
	float none_of_these;
	float left_out; /* the part of their estimate that the stacks under the cut-offs weigh */
	float calibration[PF_FEATURES_OF_BEST];
};

extern const struct pf_parameters pf_fitted;

#endif
