#include "run/run.h"

#include "base/fault.h"
#include "perfdata/packer.h"
#include "perfdata/writer.h"
#include "run/read_ahead.h"
#include "run/repairer.h"
#include "run/scan.h"
#include "run/session.h"

struct run {
	struct pf_session session;
	struct pf_feed *feed;
	struct pf_read_ahead *read_ahead; /* or NULL */
	struct pf_writer *writer;	  /* NULL in a dry run, as are the packers */
	struct pf_packer *packers[PF_MAX_JOBS];
	struct pf_scratch own_scratch;
	uint64_t bytes_read;
	uint64_t unparsed;
};

static struct pf_error *read_batch(void *context, struct pf_pipeline *pipeline, void **ret)
{
	struct run *run = context;
	struct pf_batch *batch;
	struct pf_error *err = run->read_ahead
				       ? pf_read_ahead_next(run->read_ahead, pipeline, &batch)
				       : pf_feed_next(run->feed, pipeline, &batch);

	pf_fault_poll();
	*ret = batch;
	return err;
}

static struct pf_error *treat_batch(void *context, unsigned job, void *item)
{
	struct run *run = context;
	struct pf_batch *batch = item;
	struct pf_error *err = pf_repairer_treat(run->session.repairers[job], batch);

	/* A stream cannot be taken back, so nothing more goes into it. */
	if (!err && pf_fault_is_noted())
		err = pf_finder_check(pf_binaries_finder(run->session.binaries));
	if (err || !run->writer)
		return err;
	return pf_packer_pack(run->packers[job], &batch->block, &batch->compression);
}

static struct pf_error *write_batch(void *context, void *item)
{
	struct run *run = context;
	struct pf_batch *batch = item;
	const struct pf_run_options *options = run->session.options;
	struct pf_error *err = NULL;

	if (run->writer)
		err = pf_writer_put(run->writer, &batch->block, &batch->compression);
	for (size_t i = 0; !err && i < batch->log_count; i++)
		err = pf_report_log(run->session.report, &batch->log[i]);
	run->unparsed += batch->unparsed;
	run->bytes_read = batch->progress;
	pf_feed_recycle(run->feed, batch);
	if (options->progress)
		options->progress(options->progress_context,
				  &(struct pf_progress){ run->bytes_read,
							 pf_input_size(run->session.input),
							 false });
	return err;
}

static bool expects_same_layout(const struct pf_session *session)
{
	return session->options->resolve <= PF_RESOLVE_NEEDED &&
	       session->options->compression != PF_COMPRESSION_ZSTD &&
	       !pf_features_have(&session->input->features, PF_FEATURE_COMPRESSED);
}

static struct pf_error *open_output(struct run *run)
{
	const struct pf_run_options *options = run->session.options;
	const struct pf_writer_options writer_options = {
		.path = options->in_place ? NULL : options->output,
		.force = options->force,
		.compression = options->compression,
		.level = pf_session_level(&run->session),
		.scratch = options->scratch ? options->scratch : &run->own_scratch,
	};
	struct pf_error *err = pf_writer_open(run->session.input, &writer_options, &run->writer);

	if (!err && expects_same_layout(&run->session))
		pf_writer_expect_same_layout(run->writer, options->jobs > 1);
	for (unsigned job = 0; !err && job < options->jobs; job++)
		err = pf_packer_create(options->compression, &run->packers[job]);
	return err;
}

/* A stream may still declare an event. */
static bool may_have_dumps(const struct pf_input *input)
{
	for (size_t i = 0; i < input->events.count; i++)
		if (pf_event_has_dumps(input->events.items[i]))
			return true;
	return !input->file.seekable;
}

static struct pf_error *rewrite(struct run *run)
{
	const struct pf_stages stages = { run, read_batch, treat_batch, write_batch };
	struct pf_error *err = pf_feed_create(&run->session, &run->feed);

	if (!err && run->session.options->complete && may_have_dumps(run->session.input))
		err = pf_read_ahead_create(&run->session, run->feed, &run->read_ahead);
	if (!err && run->writer)
		err = pf_writer_begin(run->writer);
	return err ? err : pf_pipeline_run(&stages, run->session.options->jobs);
}

static struct pf_error *report_events(struct pf_session *session)
{
	struct pf_error *err = pf_session_classify(session);

	for (uint32_t i = 0; !err && i < session->class_count; i++) {
		const struct pf_event *event = session->input->events.items[i];
		char description[64];

		pf_describe_event(event, description, sizeof(description));
		pf_report_set_findings(session->report, i, pf_engine_findings(session->engine, i));
		err = pf_report_name_event(session->report, i,
					   event->name ? event->name : description);
	}
	return err;
}

static void report_container(const struct run *run, const struct pf_written *written)
{
	const struct pf_input *input = run->session.input;
	const struct pf_losses *losses = pf_feed_losses(run->feed);
	struct pf_report *report = run->session.report;

	if (input->condition == PF_INPUT_KILLED)
		pf_report_note(report, PF_NOTE_RESCUED,
			       losses->damaged_bytes + losses->unfinished_bytes);
	else if (losses->damaged)
		pf_report_note(report, PF_NOTE_SALVAGED, losses->first_offset);
	else if (losses->unfinished_bytes)
		pf_report_note(report, PF_NOTE_UNFINISHED_RECORD, losses->unfinished_bytes);
	if (losses->text_bytes)
		pf_report_note(report, PF_NOTE_TRAILING_TEXT, losses->text_bytes);
	if (losses->stray_bytes)
		pf_report_note(report, PF_NOTE_STRAY_BYTES, losses->stray_bytes);
	if (written->features_left_out)
		pf_report_note(report, PF_NOTE_FEATURES_LEFT_OUT, written->features_left_out);
	if (pf_names_other_arch(&input->features))
		pf_report_note(report, PF_NOTE_OTHER_ARCH, 1);
	if (written->is_compressed)
		pf_report_note(report, PF_NOTE_COMPRESSED_OUTPUT, 1);
	if (written->has_replaced)
		pf_report_note(report, PF_NOTE_REPLACED, 1);
	pf_report_note(report, PF_NOTE_LOST,
		       PF_MAX(run->session.lost_records, run->session.lost_samples));
	if (run->unparsed)
		pf_report_note(report, PF_NOTE_UNPARSED, run->unparsed);
	pf_report_set_sizes(report, input->file.seekable ? pf_input_size(input) : run->bytes_read,
			    written->bytes);
}

static struct pf_error *run_passes(struct run *run)
{
	struct pf_session *session = &run->session;
	struct pf_written written = { 0 };
	struct pf_error *err = session->options->output ? open_output(run) : NULL;

	if (!err && session->input->file.seekable)
		err = pf_scan(session);
	if (!err)
		err = rewrite(run);
	if (!err)
		err = report_events(session);
	if (!err)
		err = pf_finder_check(pf_binaries_finder(session->binaries));
	if (!err && run->writer)
		err = pf_writer_finish(run->writer, &written);
	if (!err)
		report_container(run, &written);
	return pf_error_in(err, session->input->path);
}

struct pf_error *pf_run(const struct pf_run_options *options, struct pf_binaries *binaries,
			struct pf_report *report)
{
	struct run run = { 0 };
	struct pf_error *err = pf_session_init(&run.session, options, binaries, report);

	for (unsigned job = 0; !err && job < options->jobs; job++)
		err = pf_repairer_create(&run.session, &run.session.repairers[job]);
	if (!err)
		err = run_passes(&run);
	for (unsigned job = 0; job < options->jobs; job++) {
		pf_packer_destroy(run.packers[job]);
		pf_repairer_destroy(run.session.repairers[job]);
	}
	pf_writer_destroy(run.writer);
	pf_read_ahead_destroy(run.read_ahead);
	pf_feed_destroy(run.feed);
	pf_session_deinit(&run.session);
	return pf_error_in(err, options->input);
}
