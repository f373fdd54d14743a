/*
 * The registers term: how much likelier the captured registers, flags and stack words are at each
 * instruction where the skid may have stopped than anywhere at all.
 */
#ifndef PF_MODEL_REGISTERS_H
#define PF_MODEL_REGISTERS_H

#include "code/flow.h"
#include "deduce/observation.h"
#include "model/model.h"

#define PF_REMEMBERED_BLOCKS 256

/* For one sample. */
struct pf_trace_odds {
	const struct pf_observation *observation;
	uint64_t flags;
	const struct pf_flow_block *blocks[PF_REMEMBERED_BLOCKS];
	pf_lanes ends[PF_REMEMBERED_BLOCKS];
};

/* `flags` is RFLAGS at the end of the skid, or 0. */
void pf_trace_odds_init(struct pf_trace_odds *odds, const struct pf_observation *observation,
			uint64_t flags);

/* That a skid which gets there ends within the block, times those odds. */
pf_lanes pf_trace_odds_ends(const struct pf_model *model, struct pf_trace_odds *odds,
			    struct pf_position at);

/* The odds at that very instruction. */
float pf_trace_odds_at(const struct pf_model *model, const struct pf_trace_odds *odds,
		       struct pf_position at);

#endif
