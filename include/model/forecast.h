/* The cached sums over all paths from the end of one block; see model/outlook.h. */
#ifndef PF_MODEL_FORECAST_H
#define PF_MODEL_FORECAST_H

#include "model/model.h"

/* How many calls and tail calls deep a forecast looks. */
#define PF_FORECAST_LEVELS 3

/*
 * Where paths end: at a return, or at a jump whose target the code does not name. With the frame
 * gone, that escapes to another function; with it still there, it roams within this one.
 */
struct pf_exits {
	pf_lanes returns;
	pf_lanes escapes;
	pf_lanes roams;
};

struct pf_forecast {
	struct pf_key key;
	struct pf_exits exits;
	uint32_t stop_count;
	uint32_t call_count;
	/* That the skid ends in a frame state, then that it makes a call; as many ids follow. */
	pf_short_lanes weights[];
};

/* A stop's id is pf_state_id(), and a call's its address. */
static inline const uint64_t *pf_forecast_ids(const struct pf_forecast *forecast)
{
	return (const uint64_t *)(const void *)(forecast->weights + forecast->stop_count +
						forecast->call_count);
}

static inline uint64_t pf_state_id(struct pf_frame_state state)
{
	return (uint64_t)(uint32_t)state.depth << 32 |
	       (uint32_t)(state.rbp == PF_RBP_OTHER ? PF_RBP_CALLERS : state.rbp);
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

struct pf_path_scratch *pf_path_scratch_create(void);
void pf_path_scratch_destroy(struct pf_path_scratch *scratch);

/* All that can be said where there is no flow. */
extern const struct pf_forecast pf_unknown_forecast;

/* None is ever NULL. */
const struct pf_exits *pf_exits_of(const struct pf_model *model, struct pf_function *function,
				   const struct pf_flow_block *block);
const struct pf_forecast *pf_forecast_of(const struct pf_model *model, struct pf_function *function,
					 const struct pf_flow_block *block);
const struct pf_places *pf_places_of(const struct pf_model *model, struct pf_function *function,
				     const struct pf_flow_block *block, uint64_t state_id,
				     bool lists_rare);

/* That a function which is not looked into returns: as if its length were geometric too. */
pf_lanes pf_unknown_returns(const struct pf_model *model);

#endif
