/*
 * The chance that a skid, from some point in an anchor's frame on, leaves the stack that was
 * captured: it ends in that frame at the captured RSP, or it makes the call of a child anchor and
 * goes on from there.
 *
 * Weights are relative to the anchor's best_support, so that they stay within a float.
 */
#ifndef PF_REPAIR_CAPTURE_FIT_H
#define PF_REPAIR_CAPTURE_FIT_H

#include "repair/inference.h"

/* Sets the estimates in inference->fits for the anchor at `index`, once its children have theirs.
 */
void pf_fit_estimate(struct pf_inference *inference, int index);

/* About the most that pf_fit_from() can be, times the prior of the frame's function. Cheap. */
float pf_fit_most(struct pf_inference *inference, int index);

/* About the most that pf_fit_from() can be, from anywhere in this function. */
float pf_fit_most_for(struct pf_inference *inference, int index,
		      const struct pf_function *function);

/* *ret_slot is the anchor's slot; past the dump, it is where the frame likeliest ends. */
pf_lanes pf_fit_from(struct pf_inference *inference, int index, const struct pf_outlook *outlook,
		     uint64_t *ret_slot);

#endif
