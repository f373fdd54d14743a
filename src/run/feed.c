#include "run/feed.h"

#include <pthread.h>
#include <stdlib.h>

#include "base/array.h"
#include "run/horizon.h"
#include "run/training.h"

struct pf_feed {
	struct pf_session *session;
	struct pf_reader *reader;
	bool is_stream;
	bool ended;
	uint64_t samples;

	/* The batches held back, oldest first. Those before `unsettled` have their spaces. */
	struct pf_batch *oldest;
	struct pf_batch *unsettled;
	struct pf_batch *newest;
	size_t unsettled_weight;
	struct pf_horizon horizon;
	uint64_t settled_time; /* the spaces are to be committed this far */

	bool warming_up;    /* settled batches wait, and their samples are gathered */
	size_t warm_weight; /* of those batches */
	uint64_t demand;    /* samples settled since the last training set, or the warm-up, began */
	uint64_t training_gap; /* as many again start the next warm-up */
	struct pf_training training;

	struct pf_batch *owned;
	pthread_mutex_t spare_lock;
	struct pf_batch *spare;
};

struct pf_error *pf_feed_create(struct pf_session *session, struct pf_feed **ret)
{
	struct pf_feed *feed = calloc(1, sizeof(*feed));

	if (!feed)
		return pf_error_no_memory();
	feed->session = feed->training.session = session;
	feed->is_stream = feed->warming_up = !session->input->file.seekable;
	feed->horizon.certain = feed->is_stream ? 0 : UINT64_MAX;
	/* A batch with a sample to be judged is held until the training set is over. */
	feed->training.reservoir.borrows = true;
	feed->training_gap = PF_SHORT_TRAINING;
	pthread_mutex_init(&feed->spare_lock, NULL);

	const struct pf_reader_options options = {
		.salvage = session->options->salvage,
		.first_pass = feed->is_stream,
	};
	struct pf_error *err = pf_reader_create(session->input, &options, &feed->reader);

	if (err)
		pf_feed_destroy(feed);
	else
		*ret = feed;
	return err;
}

void pf_feed_destroy(struct pf_feed *feed)
{
	if (!feed)
		return;
	while (feed->owned) {
		struct pf_batch *batch = feed->owned;

		feed->owned = batch->next_owned;
		pf_block_deinit(&batch->block);
		free(batch->log);
		free(batch->lives);
		free(batch);
	}
	pf_reservoir_deinit(&feed->training.reservoir);
	pf_reader_destroy(feed->reader);
	pthread_mutex_destroy(&feed->spare_lock);
	free(feed);
}

void pf_feed_recycle(struct pf_feed *feed, struct pf_batch *batch)
{
	pthread_mutex_lock(&feed->spare_lock);
	batch->next = feed->spare;
	feed->spare = batch;
	pthread_mutex_unlock(&feed->spare_lock);
}

static struct pf_batch *take_spare(struct pf_feed *feed)
{
	pthread_mutex_lock(&feed->spare_lock);

	struct pf_batch *batch = feed->spare;

	if (batch)
		feed->spare = batch->next;
	pthread_mutex_unlock(&feed->spare_lock);
	if (batch)
		return batch;
	batch = calloc(1, sizeof(*batch));
	if (batch) {
		batch->next_owned = feed->owned;
		feed->owned = batch;
	}
	return batch;
}

static struct pf_error *follow_stream(struct pf_feed *feed, struct pf_pipeline *pipeline,
				      struct pf_batch *batch, const struct pf_record *record)
{
	struct pf_session *session = feed->session;
	struct pf_error *err = pf_session_take_in(session, pipeline, record);

	pf_horizon_advance(&feed->horizon, &session->input->events, record);
	/* Asking for a report on the other samples must not move the training sets, and so the
	 * repairs.
	 */
	if (!pf_session_may_drop(session, record) &&
	    (session->judges_any ? !record->event : !pf_session_needs_space(session, record)))
		return err;
	batch->demand +=
		record->event && (!session->judges_any || pf_session_judges(session, record));
	batch->first_time = PF_MIN(batch->first_time, record->when);
	batch->last_time = PF_MAX(batch->last_time, record->when);
	return err;
}

static struct pf_error *fill(struct pf_feed *feed, struct pf_pipeline *pipeline,
			     struct pf_batch *batch)
{
	while (!pf_block_is_full(&batch->block)) {
		struct pf_record record;
		struct pf_error *err = pf_reader_next(feed->reader, &record);
		bool more;

		if (!err && !record.bytes) {
			err = pf_reader_next_part(feed->reader, &more);
			feed->ended = !more;
			return err;
		}
		if (!err)
			err = pf_block_add(&batch->block, &record);
		feed->samples += !err && record.type == PERF_RECORD_SAMPLE;
		if (!err && feed->is_stream)
			err = follow_stream(feed, pipeline, batch, &record);
		if (err || record.type == PF_RECORD_TEXT)
			return err;
		/* A live recording may be slow to fill a block, and its reader is waiting. */
		if (feed->is_stream && record.type == PF_RECORD_FINISHED_ROUND &&
		    !(feed->warming_up && (batch->demand || feed->oldest)))
			break;
	}
	return NULL;
}

static struct pf_error *read_batch(struct pf_feed *feed, struct pf_pipeline *pipeline)
{
	const struct pf_session *session = feed->session;
	struct pf_batch *batch = take_spare(feed);

	if (!batch)
		return pf_error_no_memory();

	struct pf_error *err = pf_block_reset(&batch->block, pf_reader_part(feed->reader));

	if (err)
		return err;
	batch->first_sample = feed->samples;
	batch->demand = 0;
	batch->first_time = UINT64_MAX;
	batch->last_time = 0;
	batch->spaces_uncertain = false;
	batch->next = NULL;
	pf_reader_lend(feed->reader, batch->block.bytes);
	err = fill(feed, pipeline, batch);
	pf_reader_lend(feed->reader, NULL);
	batch->progress = pf_reader_progress(feed->reader);
	batch->compression =
		pf_compression_describe(&session->input->features, pf_session_level(session));

	*(feed->oldest ? &feed->newest->next : &feed->oldest) = batch;
	feed->newest = batch;
	if (!feed->unsettled)
		feed->unsettled = batch;
	feed->unsettled_weight += pf_block_weight(&batch->block);
	if (feed->ended)
		feed->horizon.certain = UINT64_MAX;
	return err;
}

/* Settles the next batch, if it is certain or can wait no longer. */
static bool settle(struct pf_feed *feed)
{
	struct pf_batch *batch = feed->unsettled;

	feed->settled_time = PF_MAX(feed->settled_time, feed->horizon.certain);
	if (!batch)
		return false;
	if (batch->last_time > feed->horizon.certain) {
		if (feed->unsettled_weight <= PF_MAX_HOLD_BACK)
			return false;
		batch->spaces_uncertain = feed->horizon.seen_disorder;
		feed->settled_time = PF_MAX(feed->settled_time, batch->last_time);
	}
	batch->deferred_known = pf_deferred_count(&feed->session->deferred);
	feed->unsettled = batch->next;
	feed->unsettled_weight -= pf_block_weight(&batch->block);
	feed->demand += batch->demand;
	return true;
}

static struct pf_error *settle_all(struct pf_feed *feed)
{
	struct pf_error *err = NULL;

	for (struct pf_batch *batch = feed->unsettled; !err && settle(feed); batch = batch->next) {
		if (!feed->warming_up || !feed->demand)
			continue;
		feed->warm_weight += pf_block_weight(&batch->block);
		for (size_t i = 0; !err && !batch->spaces_uncertain && i < batch->block.count; i++)
			err = pf_training_offer(&feed->training, NULL, &batch->block.records[i]);
	}
	return err;
}

static struct pf_error *update_spaces(struct pf_feed *feed, struct pf_pipeline *pipeline)
{
	uint64_t needed_from = PF_MIN(feed->settled_time, feed->session->held_from);

	if (!pf_session_has_pending(feed->session, feed->settled_time))
		return NULL;
	pf_pipeline_pause(pipeline);
	for (const struct pf_batch *batch = feed->oldest; batch; batch = batch->next)
		needed_from = PF_MIN(needed_from, batch->first_time);

	struct pf_error *err = pf_session_commit(feed->session, feed->settled_time);

	if (!err)
		pf_spaces_forget(feed->session->spaces, needed_from);
	return err;
}

static bool is_warm(const struct pf_feed *feed)
{
	return feed->demand >= PF_SHORT_TRAINING || feed->warm_weight >= PF_MAX_WARM_UP ||
	       feed->ended;
}

static struct pf_error *train(struct pf_feed *feed, struct pf_pipeline *pipeline)
{
	struct pf_error *err = update_spaces(feed, pipeline);

	pf_pipeline_pause(pipeline);
	if (!err)
		err = pf_training_run(&feed->training);
	pf_training_restart(&feed->training, false);
	feed->warming_up = false;
	feed->warm_weight = 0;
	feed->demand = 0;
	feed->training_gap *= pf_training_found_long_skid(&feed->training) ? 2 : 8;
	return err;
}

static bool can_release(const struct pf_feed *feed)
{
	return feed->oldest && feed->oldest != feed->unsettled &&
	       !(feed->warming_up && feed->oldest->demand);
}

struct pf_error *pf_feed_next(struct pf_feed *feed, struct pf_pipeline *pipeline,
			      struct pf_batch **ret)
{
	struct pf_error *err = NULL;

	*ret = NULL;
	while (!err && !can_release(feed)) {
		if (feed->ended && !feed->oldest)
			return NULL;
		if (feed->is_stream && !feed->warming_up && feed->demand >= feed->training_gap) {
			feed->warming_up = true;
			feed->demand = 0;
		}
		err = read_batch(feed, pipeline);
		if (!err)
			err = settle_all(feed);
		if (!err && feed->warming_up && is_warm(feed))
			err = train(feed, pipeline);
	}
	if (!err)
		err = update_spaces(feed, pipeline);
	if (err)
		return err;
	*ret = feed->oldest;
	feed->oldest = feed->oldest->next;
	return NULL;
}

const struct pf_losses *pf_feed_losses(const struct pf_feed *feed)
{
	return pf_reader_losses(feed->reader);
}
