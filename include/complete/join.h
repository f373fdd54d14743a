/*
 * Which way a junction took at a moment when no sample saw it. It is taken to keep its way from one
 * sighting to the next with a chance that its own runs give, and else to draw one anew.
 */
#ifndef PF_COMPLETE_JOIN_H
#define PF_COMPLETE_JOIN_H

#include "complete/slot_index.h"

/* The chance of another caller that fits, where no witness says anything against it. */
#define PF_RIVAL_RUNS 0.5F

/*
 * The likeliest way into the likeliest function, or NULL. *ret_chance is that function's.
 * `witnesses` are those of the way that led here, or NULL.
 */
const struct pf_way *pf_join(const struct pf_junction *junction,
			     const struct pf_witnesses *witnesses, uint64_t time,
			     float *ret_chance);

/* That the junction took a way which was never seen, if the code has one: from 0 to 1. */
float pf_join_novelty(const struct pf_junction *junction, uint64_t time);

#endif
