/*
 * Up to what time a stream has told everything.
 *
 * perf drains one CPU's buffer after another, so a mapping can come after a younger sample. It ends
 * each sweep with FINISHED_ROUND: once round N + 1 has ended, all that is no younger than the
 * youngest record of round N has arrived.
 */
#ifndef PF_RUN_HORIZON_H
#define PF_RUN_HORIZON_H

#include <stdbool.h>
#include <stdint.h>

#include "perfdata/record.h"

/* Zeroed, nothing is certain but time 0. */
struct pf_horizon {
	uint64_t certain;
	uint64_t last_round; /* the youngest time up to the end of the last round */
	uint64_t youngest;
	bool seen_disorder; /* a record has come after a younger one */
};

void pf_horizon_advance(struct pf_horizon *horizon, const struct pf_events *events,
			const struct pf_record *record);

#endif
