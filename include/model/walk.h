/* Spreads a skid's weight over one function's blocks, for model/path_sums.c. */
#ifndef PF_MODEL_WALK_H
#define PF_MODEL_WALK_H

#include "model/branches.h"
#include "model/returns.h"

#define PF_MAX_VISITS 512
/* Paths below these weights are dropped, or do not follow a jump to another function. */
#define PF_PATH_CUTOFF 0.008F
#define PF_JUMP_CUTOFF 0.02F

struct pf_visit {
	pf_lanes waiting; /* at its start, too light to be passed on */
	pf_lanes entered;
	pf_lanes left;
	uint32_t block;
	bool is_queued;
};

/* Zeroed, it is ready for use. */
struct pf_walk {
	const struct pf_flow *flow;
	const struct pf_branches *branches;
	const struct pf_returns *returns;

	size_t count;
	struct pf_visit visits[PF_MAX_VISITS];

	uint16_t *visit_of_block; /* any value where there is no visit */
	size_t capacity;
	size_t queue_len;
	uint64_t queue[PF_MAX_VISITS]; /* a heap of rank << 32 | visit */
};

/* From the end of block `start`, once the first three fields are set. False if memory is short. */
bool pf_walk_from(struct pf_walk *walk, uint32_t start);

void pf_walk_deinit(struct pf_walk *walk);

#endif
