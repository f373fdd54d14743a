/*
 * Where a skid may lead from the end of one block, while that block's frame (or one that replaces
 * it by a tail call) is the innermost or has just made a call.
 *
 * A weight is the sum, over paths, of the chance that the path is taken and that the skid lasts at
 * least as long. The work for one start is bounded, however large its function.
 */
#ifndef PF_MODEL_PATH_SUMS_H
#define PF_MODEL_PATH_SUMS_H

#include "code/flow.h"
#include "model/model.h"

struct pf_path_sums {
	struct pf_key key;
	/* After a jump whose target the code does not name: with the frame gone, and still there.
	 */
	pf_short_lanes escapes;
	pf_short_lanes roams;
	uint32_t stop_count;
	uint32_t call_count;
	/* That the skid ends in a frame state, then that it makes a call; as many ids follow. */
	pf_short_lanes weights[];
};

/* A stop's id is pf_state_id(), and a call's its address. */
static inline const uint64_t *pf_path_ids(const struct pf_path_sums *sums)
{
	return (const uint64_t *)(const void *)(sums->weights + sums->stop_count +
						sums->call_count);
}

static inline uint64_t pf_state_id(struct pf_frame_state state)
{
	return (uint64_t)(uint32_t)state.depth << 32 | (uint32_t)state.rbp;
}

static inline struct pf_frame_state pf_state_of_id(uint64_t id)
{
	return (struct pf_frame_state){ (int32_t)(id >> 32), (int32_t)(uint32_t)id };
}

struct pf_place {
	struct pf_function *function;
	const struct pf_flow_block *block;
	pf_short_lanes entered;
};

/* The blocks of one stop. */
struct pf_places {
	struct pf_key key;
	pf_lanes elsewhere; /* that the skid ends in one that is too unlikely to list */
	size_t count;
	struct pf_place items[];
};

/* Neither is ever NULL. Without a block, the sums say only that the skid escapes. */
const struct pf_path_sums *pf_path_sums_from(const struct pf_model *model, struct pf_position at);
const struct pf_places *pf_places_from(const struct pf_model *model, struct pf_position at,
				       uint64_t state_id, bool lists_rare);

#endif
