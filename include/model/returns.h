/*
 * The chance that a function returns before the skid ends, from each of its blocks. One pass
 * backwards over its flow graph gives them all.
 */
#ifndef PF_MODEL_RETURNS_H
#define PF_MODEL_RETURNS_H

#include "code/flow.h"
#include "model/model.h"

struct pf_returns {
	struct pf_key key;
	pf_lanes from_entry;
	const pf_short_lanes *from_block_end;
	const pf_short_lanes *through_call; /* that its callee returns */
};

/* NULL if the function has no flow, or memory is short. */
const struct pf_returns *pf_returns_of(const struct pf_model *model, struct pf_function *function);

pf_lanes pf_returns_from(const struct pf_model *model, struct pf_position at);

/* Of a function that is not looked into: as if its length were geometric too. */
static inline pf_lanes pf_returns_by_length(float mean_length)
{
	return PF_LANE_MEANS / (PF_LANE_MEANS + mean_length) * pf_skid_lasts(2);
}

static inline pf_lanes pf_unknown_returns(const struct pf_model *model)
{
	return pf_returns_by_length(model->parameters->unknown_callee_length);
}

/* Of a path that the flow graph lacks, or that was dropped, if its chance is `weight`. */
static inline pf_lanes pf_missed_path(float weight)
{
	const uint32_t length = 15;

	return weight * pf_skid_lasts(length);
}

#endif
