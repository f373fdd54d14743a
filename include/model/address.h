/*
 * The address term: whether a stack agrees with the addresses that the sample itself gives. The
 * address of a stack access places the leaf's frame, and a ret's target is its return address.
 */
#ifndef PF_MODEL_ADDRESS_H
#define PF_MODEL_ADDRESS_H

#include "model/query.h"

/* By the data address; 0 unless the sampled instruction touches the stack. The leaf must decode. */
uint64_t pf_cfa_by_address(const struct pf_observation *observation, const struct pf_leaf *leaf);

/* The odds, at most 1. If they place an anchor that was not read, *slot is moved there. */
float pf_address_odds(const struct pf_model *model, const struct pf_query *query,
		      const struct pf_hypothesis *stack, uint64_t *slot);

#endif
