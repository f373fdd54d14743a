#include "run/pipeline.h"

#include <errno.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>

/* Some C libraries give a thread far less than the analysis of a function needs. */
#define STACK_SIZE ((size_t)8 << 20)

struct job {
	void (*run)(void *context, unsigned job);
	void *context;
	unsigned index;
	pthread_t thread;
};

struct slot {
	void *item;
	struct pf_error *err;
	bool ready;
};

struct pf_pipeline {
	const struct pf_stages *stages;
	pthread_mutex_t lock;
	pthread_cond_t progress; /* there may be something for a thread to do */
	pthread_cond_t idle;	 /* `working` has reached 0 */
	struct slot *slots;	 /* item n is in slot n % slot_count */
	size_t slot_count;
	uint64_t produced;
	uint64_t consumed;
	unsigned working;
	bool producing;
	bool consuming;
	bool exhausted;
	struct pf_error *produce_err;
	struct pf_error *err; /* of the earliest item that failed; it stops everything */
};

static void *start_job(void *argument)
{
	struct job *job = argument;

	job->run(job->context, job->index);
	return NULL;
}

void pf_parallel(unsigned jobs, void (*run)(void *context, unsigned job), void *context)
{
	int saved_errno = errno;
	struct job *others = calloc(jobs, sizeof(*others));
	unsigned started = 0;
	pthread_attr_t attributes;

	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, STACK_SIZE);
	for (; others && started + 1 < jobs; started++) {
		struct job *job = &others[started];

		*job = (struct job){ .run = run, .context = context, .index = started + 1 };
		if (pthread_create(&job->thread, &attributes, start_job, job) != 0)
			break;
	}
	pthread_attr_destroy(&attributes);
	/* Fewer threads give the same output, so this is no shortage. */
	errno = saved_errno;
	run(context, 0);
	for (unsigned i = 0; i < started; i++)
		pthread_join(others[i].thread, NULL);
	free(others);
}

/* This and the next are entered and left with the lock held. */
static void consume_one(struct pf_pipeline *pipeline, struct slot *slot)
{
	struct pf_error *err = slot->err;
	void *item = slot->item;

	*slot = (struct slot){ 0 };
	pipeline->consuming = true;
	pthread_mutex_unlock(&pipeline->lock);
	if (!err)
		err = pipeline->stages->consume(pipeline->stages->context, item);
	pthread_mutex_lock(&pipeline->lock);
	pipeline->consuming = false;
	pipeline->consumed++;
	pipeline->err = err;
	pthread_cond_signal(&pipeline->progress);
}

static void produce_and_work(struct pf_pipeline *pipeline, unsigned job)
{
	const struct pf_stages *stages = pipeline->stages;
	void *item = NULL;

	pipeline->producing = true;
	pthread_mutex_unlock(&pipeline->lock);

	struct pf_error *err = stages->produce(stages->context, pipeline, &item);

	pthread_mutex_lock(&pipeline->lock);
	pipeline->producing = false;
	if (err || !item) {
		pipeline->produce_err = err;
		pipeline->exhausted = true;
		return;
	}

	struct slot *slot = &pipeline->slots[pipeline->produced++ % pipeline->slot_count];

	pipeline->working++;
	pthread_mutex_unlock(&pipeline->lock);
	pthread_cond_signal(&pipeline->progress);
	err = stages->work(stages->context, job, item);
	pthread_mutex_lock(&pipeline->lock);
	*slot = (struct slot){ item, err, true };
	if (!--pipeline->working)
		pthread_cond_signal(&pipeline->idle);
}

static void serve(void *context, unsigned job)
{
	struct pf_pipeline *pipeline = context;

	pthread_mutex_lock(&pipeline->lock);
	while (!pipeline->err &&
	       (!pipeline->exhausted || pipeline->consumed < pipeline->produced)) {
		struct slot *oldest = &pipeline->slots[pipeline->consumed % pipeline->slot_count];

		if (oldest->ready && !pipeline->consuming)
			consume_one(pipeline, oldest);
		else if (!pipeline->producing && !pipeline->exhausted &&
			 pipeline->produced - pipeline->consumed < pipeline->slot_count)
			produce_and_work(pipeline, job);
		else
			pthread_cond_wait(&pipeline->progress, &pipeline->lock);
	}
	pthread_cond_broadcast(&pipeline->progress);
	pthread_mutex_unlock(&pipeline->lock);
}

void pf_pipeline_pause(struct pf_pipeline *pipeline)
{
	pthread_mutex_lock(&pipeline->lock);
	while (pipeline->working)
		pthread_cond_wait(&pipeline->idle, &pipeline->lock);
	pthread_mutex_unlock(&pipeline->lock);
}

struct pf_error *pf_pipeline_run(const struct pf_stages *stages, unsigned jobs)
{
	struct pf_pipeline pipeline = {
		.stages = stages,
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.progress = PTHREAD_COND_INITIALIZER,
		.idle = PTHREAD_COND_INITIALIZER,
		.slot_count = 2 * (size_t)jobs + 4,
	};

	pipeline.slots = calloc(pipeline.slot_count, sizeof(*pipeline.slots));
	if (!pipeline.slots)
		return pf_error_no_memory();
	pf_parallel(jobs, serve, &pipeline);
	for (size_t i = 0; i < pipeline.slot_count; i++)
		pf_error_destroy(pipeline.slots[i].err);
	free(pipeline.slots);
	if (!pipeline.err)
		return pipeline.produce_err;
	pf_error_destroy(pipeline.produce_err);
	return pipeline.err;
}
