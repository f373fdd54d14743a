/*
 * The paths term: the chance that a skid returns through a stack's lost frames, makes the calls
 * that lie between its anchor and the innermost one, and stops at the captured RSP and RBP.
 */
#ifndef PF_MODEL_PATHS_H
#define PF_MODEL_PATHS_H

#include "model/query.h"

/* The part of that from the call of an anchor on, which is `innermost` or lies above it. */
pf_lanes pf_paths_onward(const struct pf_model *model, const struct pf_query *query, int anchor,
			 int innermost);

/*
 * With traces, each place where a path stops counts with the odds of the registers there. If the
 * anchor was not read, *slot becomes where its frame likeliest ends.
 */
pf_lanes pf_paths_weight(const struct pf_model *model, const struct pf_query *query,
			 const struct pf_hypothesis *stack, bool with_traces, uint64_t *slot);

#endif
