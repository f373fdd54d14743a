/*
 * The constants of the probability model, fitted on the `tune` programs of `make accuracy`; the
 * calibration also on the first two rounds of the survey. They stand for what one recording is too
 * small to teach.
 */
#ifndef PF_REPAIR_PARAMETERS_H
#define PF_REPAIR_PARAMETERS_H

/* Branches, before any sample: relative weights of an edge. */
#define PF_TAKEN_WEIGHT 0.7F
#define PF_LOOP_WEIGHT 2.0F
#define PF_DOOMED_WEIGHT 0.003F /* to a cold part, or to a call that does not return */
/* Branches, from samples: what a region needs to move its branch, and how far it can. */
#define PF_BRANCH_INERTIA 0.9F
#define PF_BRANCH_FLOOR 0.06F
#define PF_CALL_AS_HIT 1.0F

/* What a call counts for in a sample, by its distance from the leaf. */
#define PF_EDGE_DECAY 0.54F
#define PF_EDGE_FLOOR 0.067F
/* A sample must not vouch for itself, so the largest inferred count of each call is discounted. */
#define PF_SELF_DISCOUNT 0.85F

/* The count of a call that was never seen, in a hot function; and its share in a cold one. */
#define PF_UNSEEN_CALL 0.2F
#define PF_COLD_CALLER 0.05F
#define PF_COLD_BLOCK 0.02F
#define PF_UNSEEN_TOTAL 0.1F
/* That an indirect call's new target is one given function, if its address is taken or if not. */
#define PF_NEW_TARGET 0.0022F
#define PF_NEW_TARGET_NOT_TAKEN 0.0002F
#define PF_NOVELTY 1.5F
/* That a function's caller is in code that cannot be read. */
#define PF_OPAQUE_CALLER 0.05F

/* A callee that is not followed: its length in instructions. */
#define PF_UNKNOWN_CALLEE_LENGTH 40.0F
/* Paths below these weights are dropped, or do not look into the functions that they call. */
#define PF_PATH_CUTOFF 0.003F
#define PF_CALLEE_CUTOFF 0.02F

/* Blocks with less than this part of a stop's weight are not listed. */
#define PF_LEAST_PLACE 0.01F
#define PF_LEAST_RARE_PLACE 0.0001F

/* That a return address which fits its place in the dump is only left over from an earlier call. */
#define PF_STALE 0.2F
/* That a whole chain is, however long: it survives as one in the hole of a large frame. */
#define PF_STALE_CHAIN 0.001F
/* The same where the stack may have been left before the dump was taken. */
#define PF_INTACT_GAIN 30.0F
#define PF_OVERWRITTEN_WITHOUT_TRACE 0.05F
/* Chains of return addresses: one that reaches a root, dies, or holds a call that cannot be. */
#define PF_ROOT_GAIN 10000.0F
#define PF_DEAD_END 1e-10F
#define PF_IMPOSSIBLE_CALL 0.0001F
#define PF_NEW_CALL_ODDS 0.3F

/* The skid's end: in unknown code at one given depth or call, and RBP as the frame has it or not.
 */
#define PF_UNKNOWN_STOP 0.017F
#define PF_UNKNOWN_CALL 0.05F
#define PF_RBP_MATCH 3.0F
/* For a frame of variable size: with no stale anchors in its holes, and at most. */
#define PF_RBP_MATCH_VARIABLE 1.0F
#define PF_RBP_MATCH_ALONE 100.0F
#define PF_RBP_MISMATCH 0.001F
/* The odds that a trace (code/traces.h) gives to an instruction: if it is there, if not, and in
 * all. */
#define PF_TRACE_OF_VALUE 3.0F
#define PF_TRACE_OF_WIDTH 1.6F
#define PF_TRACE_OF_POINTER 1.5F
#define PF_TRACE_OF_FLAGS 4.0F
#define PF_TRACE_OF_BRANCH 1.6F
#define PF_TRACE_MISSING 0.01F
#define PF_TRACE_LEAST 0.001F
#define PF_TRACE_MOST 1000.0F
#define PF_TRACE_BOUND 10.0F /* what they may make of a whole frame, for pruning */
/* Traces are followed back through joins along paths this likely, in functions this often seen. */
#define PF_LEAST_HISTORY 0.25F
#define PF_HOT_SHARE 0.01F
/* Traces take time, and are looked for only if no stack is this likely without. */
#define PF_TRACE_BELOW 0.995F
/* Nor for a stack with less of the weight than this, or a frame less likely to be the innermost. */
#define PF_LEAST_RETRIED 0.0003F
#define PF_LEAST_TRACED 0.01F
/* After a computed goto: that the skid ends in the frame, makes one given call, or returns. */
#define PF_ROAM_STAYS 0.6F
#define PF_ROAM_CALLS 0.03F
#define PF_ROAM_RETURNS 0.1F
/* Paths that the control-flow graph lacks or that were dropped. */
#define PF_MISSED_STOP 8e-05F
#define PF_MISSED_CALL 0.0001F
#define PF_MISSED_RETURN 0.00001F
#define PF_MISSED_TAIL_CALL 0.02F

/* Chains of lost frames below these weights are not followed, in a narrow search and a wide one. */
#define PF_NARROW_CUTOFF 0.003F
#define PF_WIDE_CUTOFF 0.001F
/* For so many of the heaviest, every call of a function in the dump is tried. */
#define PF_NARROW_SEARCHED 2U
#define PF_WIDE_SEARCHED 4U
/* A narrow search takes a chain of anchors this long as live, and reads no more of the dump. */
#define PF_NARROW_CHAIN 8U
/* A narrow search takes no unseen callers of a function seen this often. */
#define PF_WELL_SEEN 2.0F
/* A wide search follows if the narrow one explains the dump less well than this. */
#define PF_WELL_EXPLAINED 0.01F
/* About the most that the weight of making one given call can be. */
#define PF_CALL_BOUND 0.3F
#define PF_STRAY_BOUND 0.01F /* and that of a jump which the code does not name */
/* A callee this unlikely to be the innermost frame is looked into only if the dump names it. */
#define PF_LEAST_CALLEE 0.01F
/* A jump that the code does not name is followed to its seen targets if it is this likely. */
#define PF_LEAST_ESCAPE 0.1F
/* The search starts as if it had found this much of a typical weight. */
#define PF_SEARCH_FLOOR 0.01F
/* A function that was never seen, and has more bytes than this, is not looked into as a callee. */
#define PF_LARGE_CALLEE 600.0F

/* A stack this much lighter than those found so far is not worked out. */
#define PF_SEARCH_CUTOFF 0.002F

/* The prior of a recorded caller that the code gives no way to the sampled function. */
#define PF_UNEXPLAINED_RECORDED 1e-6F

/* That the true stack is none of those proposed. */
#define PF_NONE_OF_THESE 0.00001F
/* The weight of each feature (repair/confidence.h) in the log odds of the best stack. */
#define PF_BY_CONSTANT (-0.76F)
#define PF_BY_LOG_ODDS 0.56F
#define PF_BY_NEAR_LOG_ODDS 0.31F
#define PF_BY_HAS_LOST (-0.33F)
#define PF_BY_EACH_LOST 0.27F
#define PF_BY_NOVELTY (-0.92F)
#define PF_BY_RAREST_CALL 0.24F
#define PF_BY_LOG_EXPLAINED 0.07F
/* No stack gets more from these. About one in 300 of the surest is wrong. */
#define PF_MOST_CALIBRATED 0.9986

/* A recorded stack at least this likely is kept; the frames of a cut are at least this likely. */
#define PF_KEEP_RECORDED 0.5F
#define PF_CERTAIN 0.98F
/* Spoiling a stack that was right costs so many misses, or more if too many are expected. */
#define PF_LEAST_HARM_PRICE 2.0F
#define PF_MOST_HARM_PRICE 100.0F
#define PF_HARM_BUDGET 0.0025F /* of the inferred samples */
/* Harm counts for more where only a depth of recursion changes, which moves no share. */
#define PF_RECURSION_HARM 2.5F
/* What is left of a stack's probability if the sample's data address does not fit it. */
#define PF_AGAINST_ADDRESS 0.2F
/* No stack less likely than this, next to the best, is chosen for the sake of totals. */
#define PF_CLOSE_RATIO 0.15F

#endif
