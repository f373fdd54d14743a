/* The outputs of one run, each a perf.data and its truth. Every event goes to all of them. */
#ifndef SIM_RECORDING_H
#define SIM_RECORDING_H

#include "spec.h"

struct recordings {
	struct recording *first;
	uint64_t time;		    /* simulated, in nanoseconds */
	const char *build_id_cache; /* where to save the vdso, or NULL */
};

void recordings_add(struct recordings *all, const struct spec *spec, char *const *command);
void recordings_close(struct recordings *all);

void record_exec(struct recordings *all, const struct task *task, const char *name);
void record_fork(struct recordings *all, const struct task *task, const struct task *parent);
void record_exit(struct recordings *all, const struct task *task);
/* Looks for new mappings, and records them. */
void record_mappings(struct recordings *all, const struct task *task);
/* Gives the capture its time. */
void record_sample(struct recordings *all, struct capture *capture);

#endif
