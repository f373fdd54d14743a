/*
 * The skid's length is a mixture of geometric distributions: in each lane, one instruction is
 * followed by another with a fixed chance. Path weights then multiply, and are kept for every lane,
 * so that a recording's own mixture can be fitted without working out any path again.
 */
#ifndef PF_REPAIR_SKID_H
#define PF_REPAIR_SKID_H

#include <stdint.h>

#define PF_LANES 4

typedef float pf_lanes __attribute__((vector_size(PF_LANES * sizeof(float))));

#define PF_LANE_MEANS ((pf_lanes){ 2.5F, 9, 28, 80 })

static inline pf_lanes pf_lanes_of(float value)
{
	return (pf_lanes){ value, value, value, value };
}

static inline float pf_lanes_sum(pf_lanes lanes)
{
	return (lanes[0] + lanes[1]) + (lanes[2] + lanes[3]);
}

/* The longest skid's, which no other lane's weight for a whole path exceeds. */
static inline float pf_lanes_longest(pf_lanes lanes)
{
	return lanes[PF_LANES - 1];
}

#endif
