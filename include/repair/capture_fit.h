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

/* Both need inference->onward of the anchor's children. *ret_slot is where the frame then ends. */
pf_lanes pf_fit_from(const struct pf_inference *inference, int anchor,
		     const struct pf_outlook *outlook, uint64_t *ret_slot);
pf_lanes pf_fit_from_unknown(const struct pf_inference *inference, int anchor);

/* The value of inference->onward for an anchor that has a parent. */
pf_lanes pf_fit_onward(const struct pf_inference *inference, int anchor);

#endif
