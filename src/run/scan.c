#include "run/scan.h"

static void show_progress(const struct pf_session *session, uint64_t done, uint64_t *shown)
{
	const struct pf_run_options *options = session->options;

	if (!options->progress || done - *shown < PF_MIB)
		return;
	*shown = done;
	options->progress(options->progress_context,
			  &(struct pf_progress){ done, pf_input_size(session->input), true });
}

static struct pf_error *gather(struct pf_training *training)
{
	struct pf_session *session = training->session;
	const struct pf_reader_options options = {
		.salvage = session->options->salvage,
		.first_pass = !training->is_extension,
		.skim = true,
	};
	struct pf_reader *reader = NULL;
	struct pf_error *err = pf_reader_create(session->input, &options, &reader);
	uint64_t shown = 0;

	for (bool more = true; !err && more;) {
		struct pf_record record;

		err = pf_reader_next(reader, &record);
		if (!err && !record.bytes) {
			err = pf_reader_next_part(reader, &more);
			continue;
		}
		if (!err && options.first_pass)
			err = pf_session_take_in(session, NULL, &record);
		if (!err)
			err = pf_training_offer(training, reader, &record);
		show_progress(session, pf_reader_progress(reader), &shown);
	}
	pf_reader_destroy(reader);
	return err;
}

struct pf_error *pf_scan_for_training(struct pf_training *training)
{
	struct pf_error *err = gather(training);

	if (!err)
		err = pf_session_classify(training->session);
	return err ? err : pf_session_commit(training->session, UINT64_MAX);
}

struct pf_error *pf_scan(struct pf_session *session)
{
	struct pf_training training = { .session = session };
	struct pf_error *err = pf_scan_for_training(&training);

	if (!err)
		err = pf_training_run(&training);
	/* Most Intel recordings need no more, so a second look is cheaper than keeping more. */
	if (!err && pf_training_needs_extension(&training)) {
		pf_training_restart(&training, true);
		err = gather(&training);
		if (!err)
			err = pf_training_run(&training);
	}
	pf_reservoir_deinit(&training.reservoir);
	return err;
}
