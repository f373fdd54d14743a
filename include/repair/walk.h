/* Spreads a skid's weight over one function's blocks, for repair/summary.c. */
#ifndef PF_REPAIR_WALK_H
#define PF_REPAIR_WALK_H

#include "repair/profile.h"

#define PF_MAX_VISITS 512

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
	const struct pf_profile *profile;
	pf_lanes (*through_call)(void *context, const struct pf_call *call);
	void *context;

	size_t count;
	struct pf_visit visits[PF_MAX_VISITS];

	uint16_t *visit_of_block; /* any value where there is no visit */
	size_t capacity;
	size_t queue_len;
	uint64_t queue[PF_MAX_VISITS]; /* a heap of rank << 32 | visit */
};

/* From the end of block `start`, once the first four fields are set. False if memory is short. */
bool pf_walk_from(struct pf_walk *walk, uint32_t start);

void pf_walk_deinit(struct pf_walk *walk);

#endif
