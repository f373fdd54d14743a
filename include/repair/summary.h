/* The cached sum over all paths from the end of one block; see repair/paths.h. */
#ifndef PF_REPAIR_SUMMARY_H
#define PF_REPAIR_SUMMARY_H

#include "repair/model.h"

/* How many calls and tail calls deep a summary looks. */
#define PF_SUMMARY_LEVELS 3

struct pf_place {
	struct pf_key key;
	struct pf_function *function;
	const struct pf_flow_block *block;
	struct pf_frame_state state; /* the block's, to save a cache miss */
};

struct pf_summary {
	struct pf_key key;
	pf_lanes returns;
	pf_lanes escapes;
	uint32_t stop_count;
	uint32_t call_count;
	/* Of the stops, then of the calls; as many ids follow. */
	pf_lanes weights[];
};

/*
 * A call's id is its address. A stop's id is a frame state, and its weight that the skid ends in
 * it; but for PF_SKID_LONG_BY_BLOCK, they are a struct pf_place's address and the weight of
 * entering it.
 */
static inline const uint64_t *pf_summary_ids(const struct pf_summary *summary)
{
	return (const uint64_t *)(const void *)(summary->weights + summary->stop_count +
						summary->call_count);
}

static inline uint64_t pf_state_id(struct pf_frame_state state)
{
	return (uint64_t)(uint32_t)state.depth << 32 | (uint32_t)(state.rbp > 0 ? state.rbp : 0);
}

static inline struct pf_frame_state pf_state_of_id(uint64_t id)
{
	return (struct pf_frame_state){ (int32_t)(id >> 32), (int32_t)(uint32_t)id };
}

/* Never NULL. `level` is below PF_SUMMARY_LEVELS. */
const struct pf_summary *pf_summary_of(const struct pf_model *model, struct pf_function *function,
				       const struct pf_flow_block *block, unsigned level);

#endif
