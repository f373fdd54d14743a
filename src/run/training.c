#include "run/training.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "base/array.h"
#include "base/fault.h"
#include "run/repairer.h"

#define SAMPLES_PER_CLAIM 32

/* One sweep over the samples, shared out between the jobs. */
struct sweep {
	const struct pf_session *session;
	const struct pf_kept_sample **kept_samples;
	size_t count;
	struct pf_error *(*visit)(struct pf_repairer *repairer, const struct pf_record *record,
				  const struct pf_sample *sample);
	bool needs_stacks;
	size_t wanted;
	atomic_size_t next;
	_Atomic(struct pf_error *) err;
};

static bool is_long_by_header(const struct pf_session *session, uint32_t event)
{
	const struct pf_event_traits *traits = &session->classes[event].traits;

	return pf_source_is_ibs(traits->source) || traits->has_chains;
}

static bool is_long(const struct pf_session *session, uint32_t event)
{
	enum pf_regime regime = pf_engine_findings(session->engine, event).regime;

	return regime > PF_REGIME_ONE_STEP;
}

static bool proved_long(const struct pf_session *session, uint32_t event)
{
	return is_long(session, event) && !is_long_by_header(session, event);
}

static size_t quota(const struct pf_training *training, uint32_t event)
{
	if (training->is_extension)
		return proved_long(training->session, event) ? PF_LONG_TRAINING - PF_SHORT_TRAINING
							     : 0;
	return is_long_by_header(training->session, event) ? PF_LONG_TRAINING : PF_SHORT_TRAINING;
}

/* Only where its stack's length cannot change which samples are kept. */
static bool may_stay_unread(const struct pf_session *session, const struct pf_reader *reader,
			    const struct pf_record *record, size_t room)
{
	size_t with_dumps = 0;

	if (!reader || !pf_reader_left_in_file(reader))
		return false;
	for (size_t i = 0; i < session->class_count; i++)
		with_dumps += session->classes[i].info.dump_size != 0;
	return pf_reservoir_has_room(room * with_dumps, record->size);
}

struct pf_error *pf_training_offer(struct pf_training *training, struct pf_reader *reader,
				   const struct pf_record *record)
{
	struct pf_sample sample;
	bool wanted;

	if (!pf_session_needs_space(training->session, record) ||
	    pf_record_cpumode(record) != PERF_RECORD_MISC_USER ||
	    pf_sample_parse_head(record, &sample))
		return NULL;

	uint32_t event = record->event->index;
	uint64_t rank = pf_reservoir_rank(record, &sample);
	size_t room = quota(training, event);
	struct pf_error *err = pf_reservoir_wants(&training->reservoir, event, rank, room, &wanted);
	struct pf_record whole = *record;

	if (err || !wanted)
		return err;
	/* Of a sample that is neither judged nor completed, only the IP is of use. */
	if (pf_session_judges(training->session, record) || training->session->options->complete) {
		if (!training->holds_stacks &&
		    may_stay_unread(training->session, reader, record, room))
			return pf_reservoir_add_unread(&training->reservoir, rank, room, record,
						       &sample);
		if (reader) {
			whole.bytes = training->whole;
			err = pf_reader_copy(reader, record, whole.bytes);
		}
		/* The second pass reports a sample that does not parse. */
		if (err || pf_sample_parse(&whole, &sample))
			return err;
	}
	return pf_reservoir_add(&training->reservoir, rank, room, &whole, &sample);
}

static struct pf_error *visit_sample(const struct sweep *sweep, struct pf_repairer *repairer,
				     const struct pf_kept_sample *kept)
{
	if (!kept->unread_size || !sweep->needs_stacks)
		return sweep->visit(repairer, &kept->record, &kept->sample);

	uint8_t bytes[UINT16_MAX];
	struct pf_record whole = kept->record;
	struct pf_sample sample;

	whole.bytes = bytes;
	whole.size = kept->unread_size;

	struct pf_error *err =
		pf_file_read(&sweep->session->input->file, whole.offset, bytes, whole.size);

	return err || pf_sample_parse(&whole, &sample) ? err
						       : sweep->visit(repairer, &whole, &sample);
}

static void sweep_share(void *context, unsigned job)
{
	struct sweep *sweep = context;
	struct pf_error *err = NULL;
	struct pf_error *none = NULL;

	while (!err) {
		size_t first = atomic_fetch_add(&sweep->next, SAMPLES_PER_CLAIM);
		size_t end = PF_MIN(first + SAMPLES_PER_CLAIM, sweep->count);

		if (first >= end)
			return;
		for (size_t i = first; !err && i < end; i++)
			if (pf_is_among_spread(i, sweep->wanted, sweep->count))
				err = visit_sample(sweep, sweep->session->repairers[job],
						   sweep->kept_samples[i]);
		pf_fault_poll();
	}
	if (!atomic_compare_exchange_strong(&sweep->err, &none, err))
		pf_error_destroy(err);
}

static struct pf_error *run_sweep(struct sweep *sweep)
{
	size_t claims = sweep->count / SAMPLES_PER_CLAIM + 1;

	atomic_store(&sweep->next, 0);
	pf_parallel((unsigned)PF_MIN(sweep->session->options->jobs, claims), sweep_share, sweep);
	return atomic_load(&sweep->err);
}

static struct pf_error *run_rounds(struct sweep *sweep)
{
	struct pf_engine *engine = sweep->session->engine;
	struct pf_error *err = pf_engine_begin_training(engine);

	for (bool again = true; !err && again;) {
		sweep->wanted = pf_engine_wanted(engine);
		err = run_sweep(sweep);
		if (!err)
			err = pf_engine_end_round(engine, &again);
	}
	return err;
}

struct pf_error *pf_training_run(struct pf_training *training)
{
	struct pf_session *session = training->session;
	struct sweep sweep = {
		.session = session,
		.wanted = SIZE_MAX,
		.visit = pf_repairer_note_addresses,
		/* They tell only which late files to open. */
		.needs_stacks = pf_spaces_have_late_files(session->spaces),
	};
	struct pf_error *err =
		pf_reservoir_list(&training->reservoir, &sweep.kept_samples, &sweep.count);

	if (!err && sweep.count)
		err = run_sweep(&sweep);
	if (!err && sweep.count) {
		pf_binaries_check(session->binaries);
		sweep.visit = pf_repairer_train;
		sweep.needs_stacks = true;
		err = run_rounds(&sweep);
	}
	pf_fault_poll();
	free(sweep.kept_samples);
	return err;
}

bool pf_training_found_long_skid(const struct pf_training *training)
{
	for (uint32_t event = 0; event < training->session->class_count; event++)
		if (is_long(training->session, event))
			return true;
	return false;
}

bool pf_training_needs_extension(const struct pf_training *training)
{
	for (uint32_t event = 0; event < training->session->class_count; event++)
		if (pf_reservoir_overflowed(&training->reservoir, event) &&
		    proved_long(training->session, event))
			return true;
	return false;
}

void pf_training_restart(struct pf_training *training, bool as_extension)
{
	pf_reservoir_empty(&training->reservoir, as_extension);
	training->is_extension = as_extension;
}
