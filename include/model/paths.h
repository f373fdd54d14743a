/*
 * The paths term: the chance that a skid returns through a stack's lost frames, and goes on from
 * the anchor's frame to the stop. There it either stops at the captured RSP, or makes the call of a
 * child anchor and goes on from that.
 *
 * Each way counts with the liveness of the anchors that it makes, next to the anchor's peak.
 */
#ifndef PF_MODEL_PATHS_H
#define PF_MODEL_PATHS_H

#include "model/query.h"

/* What the sample shows of the stop, if that is in the anchor's frame. */
struct pf_stop pf_stop_under(const struct pf_model *model, const struct pf_query *query,
			     const struct pf_anchor *anchor);

/* From a child anchor's call on, with its gain. */
pf_lanes pf_paths_onward(const struct pf_model *model, struct pf_query *query, int child);

/* If the anchor was not read, *slot becomes where its frame likeliest ends. */
pf_lanes pf_paths_weight(const struct pf_model *model, struct pf_query *query,
			 const struct pf_hypothesis *stack, bool with_traces, uint64_t *slot);

/* Whether `from` is `to`, or may jump on to it. */
bool pf_may_become(const struct pf_model *model, const struct pf_function *from,
		   struct pf_function *to);

#endif
