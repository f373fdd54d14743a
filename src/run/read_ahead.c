#include "run/read_ahead.h"

#include <stdlib.h>

#include "base/array.h"
#include "base/fault.h"
#include "deduce/returns.h"
#include "run/registers.h"

/* The sightings of one sample. */
struct glimpse {
	uint64_t time;
	uint64_t order;
	uint64_t life;
	const struct watcher *watcher;
	size_t first;
	size_t count;
};

/* One thread's share of a window. */
struct watcher {
	struct pf_view *view;
	struct pf_completer_scratch scratch;
	struct pf_sighting *sightings;
	size_t count;
	size_t capacity;
	struct pf_error *err;
	struct pf_backtrace backtrace;
};

struct pf_read_ahead {
	struct pf_session *session;
	struct pf_feed *feed;
	bool has_ended;
	struct pf_batch *ready;
	struct pf_batch *ahead;
	_Atomic(struct pf_batch *) unclaimed;
	struct glimpse *glimpses;
	atomic_size_t glimpse_count;
	size_t glimpse_capacity;
	struct watcher watchers[];
};

struct pf_error *pf_read_ahead_create(struct pf_session *session, struct pf_feed *feed,
				      struct pf_read_ahead **ret)
{
	struct pf_read_ahead *read_ahead = calloc(
		1, sizeof(*read_ahead) + session->options->jobs * sizeof(read_ahead->watchers[0]));
	struct pf_error *err = NULL;

	if (!read_ahead)
		return pf_error_no_memory();
	read_ahead->session = session;
	read_ahead->feed = feed;
	*ret = read_ahead;
	for (unsigned job = 0; !err && job < session->options->jobs; job++)
		err = pf_view_create(session->spaces, &read_ahead->watchers[job].view);
	return err;
}

void pf_read_ahead_destroy(struct pf_read_ahead *read_ahead)
{
	for (unsigned job = 0; read_ahead && job < read_ahead->session->options->jobs; job++) {
		pf_view_destroy(read_ahead->watchers[job].view);
		free(read_ahead->watchers[job].sightings);
		pf_error_destroy(read_ahead->watchers[job].err);
	}
	if (read_ahead)
		free(read_ahead->glimpses);
	free(read_ahead);
}

/* Skid may have led the unwinder astray, but not past the last call that disagrees with its callee.
 */
static size_t first_trusted(const struct pf_scope *scope, const struct pf_space *space,
			    const struct pf_backtrace *backtrace)
{
	const struct pf_frame *frames = backtrace->frames;
	size_t first = backtrace->count;

	if (!pf_backtrace_is_complete(backtrace))
		return first;
	while (first > 1 &&
	       (!frames[first - 2].point || !frames[first - 1].is_return ||
		pf_fit_of_return(scope, space, frames[first - 1].pc,
				 frames[first - 2].point->function) >= PF_FIT_UNTESTED))
		first--;
	return first + 1;
}

static struct pf_error *watch(struct pf_read_ahead *read_ahead, struct watcher *watcher,
			      const struct pf_record *record, struct glimpse *glimpse)
{
	struct pf_session *session = read_ahead->session;
	struct pf_backtrace *backtrace = &watcher->backtrace;
	struct pf_observation seen;
	struct pf_sample sample;
	size_t first = 1;

	if (pf_fault_is_noted())
		return pf_finder_check(pf_binaries_finder(session->binaries));
	if (!pf_session_needs_space(session, record) || pf_sample_parse(record, &sample))
		return NULL;
	glimpse->life = pf_life_at(&session->lives, sample.tid, record->when);
	pf_registers_observe(record, &sample, PF_SOURCE_NONE, &seen);
	if (!glimpse->life || !pf_capture_can_unwind(&seen.capture) || seen.mark == PF_MARK_BROKEN)
		return NULL;

	struct pf_error *err = pf_view_get(watcher->view, sample.pid, record->when, &seen.space);

	if (err)
		return err;
	pf_unwind(seen.space, &seen.capture, backtrace);
	if (pf_session_judges(session, record)) {
		const struct pf_scope *scope =
			pf_completer_scope(&session->completer, &watcher->scratch, seen.space);

		if (!scope)
			return pf_error_no_memory();
		first = first_trusted(scope, seen.space, backtrace);
	}
	if (!PF_RESERVE(watcher->sightings, watcher->capacity, watcher->count + backtrace->count))
		return pf_error_no_memory();
	glimpse->first = watcher->count;
	glimpse->count = pf_sightings_of(backtrace, PF_MIN(first, backtrace->count),
					 watcher->sightings + watcher->count);
	watcher->count += glimpse->count;
	return NULL;
}

static void watch_share(void *context, unsigned job)
{
	struct pf_read_ahead *read_ahead = context;
	struct watcher *watcher = &read_ahead->watchers[job];
	struct pf_batch *batch = read_ahead->unclaimed;

	watcher->count = 0;
	while (batch && !watcher->err) {
		if (!atomic_compare_exchange_strong(&read_ahead->unclaimed, &batch, batch->next))
			continue;
		for (size_t i = 0; !watcher->err && i < batch->block.count; i++) {
			const struct pf_record *record = &batch->block.records[i];
			struct glimpse glimpse = { record->when, (batch->first_sample << 16) + i,
						   .watcher = watcher };

			watcher->err = watch(read_ahead, watcher, record, &glimpse);
			batch->lives[i] = batch->spaces_uncertain ? 0 : glimpse.life;
			if (batch->lives[i] && glimpse.count)
				read_ahead->glimpses[read_ahead->glimpse_count++] = glimpse;
		}
		pf_fault_poll();
		batch = read_ahead->unclaimed;
	}
}

static int by_time(const void *left, const void *right)
{
	const struct glimpse *a = left;
	const struct glimpse *b = right;

	if (a->time != b->time)
		return PF_COMPARE(a->time, b->time);
	return a->life != b->life ? PF_COMPARE(a->life, b->life) : PF_COMPARE(a->order, b->order);
}

static struct pf_error *train(struct pf_read_ahead *read_ahead)
{
	struct pf_completer *completer = &read_ahead->session->completer;
	unsigned jobs = read_ahead->session->options->jobs;

	read_ahead->unclaimed = read_ahead->ahead;
	read_ahead->glimpse_count = 0;
	pf_parallel(jobs, watch_share, read_ahead);
	for (unsigned job = 0; job < jobs; job++) {
		struct pf_error *err = read_ahead->watchers[job].err;

		read_ahead->watchers[job].err = NULL;
		if (err)
			return err;
	}
	pf_array_sort(read_ahead->glimpses, read_ahead->glimpse_count,
		      sizeof(*read_ahead->glimpses), by_time);
	pf_completer_begin_training(completer);
	for (size_t i = 0; i < read_ahead->glimpse_count; i++) {
		const struct glimpse *glimpse = &read_ahead->glimpses[i];

		if (!pf_slot_index_add(&completer->slots, glimpse->life, glimpse->time,
				       glimpse->watcher->sightings + glimpse->first,
				       glimpse->count))
			return pf_error_no_memory();
	}
	return NULL;
}

static struct pf_error *read_window(struct pf_read_ahead *read_ahead, struct pf_pipeline *pipeline)
{
	struct pf_session *session = read_ahead->session;
	struct pf_batch **end = &read_ahead->ahead;
	size_t records = 0;

	read_ahead->ready = read_ahead->ahead;
	read_ahead->ahead = NULL;
	session->held_from = UINT64_MAX;
	for (const struct pf_batch *batch = read_ahead->ready; batch; batch = batch->next)
		session->held_from = PF_MIN(session->held_from, batch->first_time);
	for (size_t weight = 0; weight < PF_READ_AHEAD_WINDOW && !read_ahead->has_ended;
	     end = &(*end)->next) {
		struct pf_error *err = pf_feed_next(read_ahead->feed, pipeline, end);
		struct pf_batch *batch = *end;

		read_ahead->has_ended = !batch;
		if (err || !batch)
			return err;
		batch->next = NULL;
		session->held_from = PF_MIN(session->held_from, batch->first_time);
		weight += pf_block_weight(&batch->block);
		records += batch->block.count;
		if (!PF_RESERVE(batch->lives, batch->life_capacity, batch->block.count + 1) ||
		    !PF_RESERVE(read_ahead->glimpses, read_ahead->glimpse_capacity, records + 1))
			return pf_error_no_memory();
	}
	return NULL;
}

struct pf_error *pf_read_ahead_next(struct pf_read_ahead *read_ahead, struct pf_pipeline *pipeline,
				    struct pf_batch **ret)
{
	struct pf_error *err = NULL;

	while (!err && !read_ahead->ready && (read_ahead->ahead || !read_ahead->has_ended)) {
		err = read_window(read_ahead, pipeline);
		if (err || !read_ahead->ahead)
			continue;
		pf_pipeline_pause(pipeline);
		err = train(read_ahead);
	}
	*ret = err ? NULL : read_ahead->ready;
	if (*ret)
		read_ahead->ready = (*ret)->next;
	return err;
}
