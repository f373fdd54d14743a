/*
 * Runs a command under ptrace, follows its threads and children, and samples them in one of two
 * ways:
 *
 * - By timer. The program runs at full speed and is interrupted now and then. libunwind (or Go's
 * own table) seeds the shadow stack, and a few more steps lead to the sampled instruction, which
 * may therefore be one whose CFI is wrong or missing.
 * - By stepping through all of it, from its entry point. This covers far less of a program, but
 *   needs no CFI at all, and for a single thread the seed alone decides the samples.
 */
#ifndef SIM_TRACER_H
#define SIM_TRACER_H

#include "recording.h"

struct tracer {
	struct recordings *recordings;
	struct skid_plan plan;
	unsigned samples_wanted;
	unsigned interval_us; /* by timer */
	unsigned gap;	      /* by stepping: mean instructions between samples, or else 0 */
	uint64_t start;	      /* by stepping: an address that is yet to be reached, or 0 */
	unsigned skip;	      /* by stepping: instructions left from there until sampling starts */
	bool is_paced_by_own_code; /* by stepping: `skip` is the task's own_steps at the next gap */
	unsigned lead_in; /* instructions to step before each sample, for its branch stack */
	bool needs_callers;
	bool keeps_unscored; /* samples whose callers cannot be found */

	unsigned samples_taken;
	struct task *tasks;
	struct buffer early_children; /* ids of threads that stopped before their parent's event */
	struct capture *capture;
};

/* Returns when the command has ended, or has been killed because there are enough samples. */
void tracer_run(struct tracer *tracer, char *const *command);

#endif
