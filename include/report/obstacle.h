/*
 * Whether perf will show a dump's stack. No list of its faults could be complete, so it is taken to
 * show what the plainest unwinder would, and no more: frames that .eh_frame describes through its
 * table, from bytes within the dump, in files that are placed plainly (process/space.h).
 */
#ifndef PF_REPORT_OBSTACLE_H
#define PF_REPORT_OBSTACLE_H

#include "report/cause.h"

struct pf_obstacle {
	enum pf_cause cause; /* PF_CAUSE_NONE if perf shows all the frames that the dump holds */
	const struct pf_frame *frame;
};

/* The first from the leaf. The sample must have its stack as written. */
struct pf_obstacle pf_obstacle_of(const struct pf_sample_result *sample);

#endif
