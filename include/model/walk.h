/* Spreads a skid's weight over one function's blocks, for model/forecast.c. */
#ifndef PF_MODEL_WALK_H
#define PF_MODEL_WALK_H

#include "model/branches.h"

#define PF_MAX_VISITS 512
/* Paths below these weights are dropped, or do not look into the functions that they call. */
#define PF_PATH_CUTOFF 0.003F
#define PF_CALLEE_CUTOFF 0.02F

struct pf_visit {
	pf_lanes waiting; /* at its start, too light to be passed on */
	pf_lanes entered;
	pf_lanes left;
	pf_lanes through_call; /* that the call which ends it returns */
	uint32_t block;
	bool is_queued;
	bool knows_call;
};

/* Zeroed, it is ready for use. */
struct pf_walk {
	const struct pf_flow *flow;
	const struct pf_branches *branches;
	pf_lanes (*through_call)(void *context, const struct pf_call *call);
	void *context;
	pf_lanes through_unknown;

	size_t count;
	struct pf_visit visits[PF_MAX_VISITS];

	uint16_t *visit_of_block; /* any value where there is no visit */
	size_t capacity;
	size_t queue_len;
	uint64_t queue[PF_MAX_VISITS]; /* a heap of rank << 32 | visit */
};

/* From the end of block `start`, once the first five fields are set. False if memory is short. */
bool pf_walk_from(struct pf_walk *walk, uint32_t start);

void pf_walk_deinit(struct pf_walk *walk);

#endif
