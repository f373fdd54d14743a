/*
 * Runs items through three stages: produced one at a time, worked on at once, and consumed one at
 * a time in the order produced.
 *
 * No thread has a fixed stage. Each takes an item through as far as it can, so that the item stays
 * in one core's cache, and with one job there is no thread but the caller's.
 */
#ifndef PF_RUN_PIPELINE_H
#define PF_RUN_PIPELINE_H

#include "base/error.h"

struct pf_pipeline;

struct pf_stages {
	void *context;
	/* *ret is NULL at the end. After an error, what was produced before is still consumed. */
	struct pf_error *(*produce)(void *context, struct pf_pipeline *pipeline, void **ret);
	/* `job` is below the number of jobs, and no two calls at once have the same. */
	struct pf_error *(*work)(void *context, unsigned job, void *item);
	struct pf_error *(*consume)(void *context, void *item);
};

/* After an error, items may be left unconsumed: the producer must know how to free them. */
struct pf_error *pf_pipeline_run(const struct pf_stages *stages, unsigned jobs);

/* For the producer: waits until nothing is being worked on, nor will be before it returns. */
void pf_pipeline_pause(struct pf_pipeline *pipeline);

/*
 * Calls `run` for jobs 0 to `jobs` - 1 at once, and waits for them. If threads are short, the
 * higher jobs are left out, so they must share the work through `context`.
 */
void pf_parallel(unsigned jobs, void (*run)(void *context, unsigned job), void *context);

#endif
