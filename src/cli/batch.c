#include "cli/batch.h"

#include <errno.h>

#include "base/array.h"
#include "base/fault.h"
#include "cli/cache_dirs.h"
#include "cli/meter.h"
#include "cli/next_steps.h"
#include "cli/plan.h"
#include "report/outcome.h"
#include "report/results.h"
#include "report/text.h"

struct batch {
	const struct pf_options *options;
	struct pf_scratch *scratch;
	struct pf_sink *sinks;
	atomic_bool *is_output_whole;
	struct pf_plan plan;
	char **cache_dirs;
	struct pf_finder *finder;
	struct pf_symbols *symbols;
	struct pf_sample_counts total;
	bool lacks_json;		 /* for some input */
	size_t ended[PF_EXIT_ERROR + 1]; /* inputs, by their status */
};

/* One input. */
struct job {
	size_t index;
	struct pf_binaries *binaries;
	struct pf_report *report;
	struct pf_outcome outcome;
};

enum pf_exit pf_fail(struct pf_error *err)
{
	pf_print_error(err, stderr);
	pf_error_destroy(err);
	return PF_EXIT_ERROR;
}

static struct pf_error *renew_caches(struct batch *batch)
{
	struct pf_finder_options places = { .symfs = batch->options->symfs,
					    .cache_dirs = (const char *const *)batch->cache_dirs,
					    .reads_bare_code = batch->options->run.resolve,
					    .debuginfod = batch->options->debuginfod };

	pf_symbols_destroy(batch->symbols);
	pf_finder_destroy(batch->finder);
	batch->symbols = NULL;
	batch->finder = NULL;

	struct pf_error *err = pf_finder_create(&places, &batch->finder);

	return err ? err : pf_symbols_create(&batch->symbols);
}

static struct pf_error *start_batch(struct batch *batch)
{
	const struct pf_options *options = batch->options;
	struct pf_error *err = pf_plan_init(options, &batch->plan);

	for (size_t i = 0; !err && i < PF_REPORT_FILE_COUNT; i++)
		err = pf_sink_open(options->report_files[i], &batch->sinks[i]);
	if (!err)
		err = pf_fault_check();
	if (err)
		return err;
	batch->cache_dirs = pf_cache_dirs_create(options);
	return batch->cache_dirs ? renew_caches(batch) : pf_error_no_memory();
}

static void end_batch(struct batch *batch)
{
	for (size_t i = 0; i < PF_REPORT_FILE_COUNT; i++)
		pf_sink_close(&batch->sinks[i]);
	pf_symbols_destroy(batch->symbols);
	pf_finder_destroy(batch->finder);
	pf_cache_dirs_destroy(batch->cache_dirs);
	pf_plan_deinit(&batch->plan);
}

static struct pf_error *prepare(struct batch *batch, struct job *job)
{
	const struct pf_options *options = batch->options;
	struct pf_sink *log = &batch->sinks[PF_FILE_SAMPLE_LOG];
	struct pf_report_options wanted = {
		.sites = options->verbose,
		.stacks = pf_options_want_stacks(options),
		.kernel_frames = options->export.with_kernel,
		.verify = options->verify,
		.diagnoses_all = options->run.resolve || options->gates.min_whole >= 0,
		.resolves = options->run.resolve,
		.completes = options->run.complete,
		.min_confidence = options->run.engine.min_confidence,
		.explain = options->explain ? &options->selector : NULL,
		.width = pf_terminal_width(stdout),
		.sample_log = log->file,
		.symbols = batch->symbols,
	};
	struct pf_error *err = pf_binaries_create(batch->finder, &job->binaries);

	if (!err)
		err = pf_report_create(&wanted, job->binaries, &job->report);
	if (!err && options->output_dir && job->outcome.output)
		err = pf_make_parents(job->outcome.output);
	return err;
}

static struct pf_error *repair(struct batch *batch, struct job *job)
{
	struct pf_run_options run = batch->options->run;
	struct pf_meter meter;

	run.input = job->outcome.input;
	run.output = job->outcome.output;
	run.scratch = batch->scratch;
	run.progress = pf_meter_start(batch->options, job->index, &meter) ? pf_meter_update : NULL;
	run.progress_context = &meter;
	struct pf_error *err = pf_run(&run, job->binaries, job->report);
	pf_meter_stop(&meter);
	return err;
}

static struct pf_error *write_report_files(struct batch *batch, const struct job *job)
{
	struct pf_export_job export = { &batch->options->export,
					pf_base_name(job->outcome.input),
					{ batch->options->symfs,
					  (const char *const *)batch->cache_dirs,
					  pf_binaries_kernel(job->binaries) },
					.end = pf_binaries_time(job->binaries) };

	for (size_t format = 0; format < PF_EXPORT_FORMAT_COUNT; format++)
		export.files[format] = batch->sinks[format].file;

	struct pf_error *err =
		pf_options_want_stacks(batch->options) ? pf_export(&export, job->report) : NULL;

	if (!err)
		err = pf_fault_check();
	for (size_t which = 0; !err && which < PF_REPORT_FILE_COUNT; which++)
		if (which != PF_FILE_JSON && batch->sinks[which].file)
			err = pf_sink_publish(&batch->sinks[which]);
	return err;
}

static struct pf_error *explain(const struct batch *batch, const struct job *job)
{
	if (!job->report->merged.explanations.count)
		return pf_error_new(PF_ERR_USAGE,
				    "no sample matches %s; '-n -v' lists some to paste, and "
				    "'perf script --ns -F tid,time' lists all",
				    batch->options->explain);
	pf_report_print_explanations(job->report, stdout);
	return fflush(stdout) == 0 ? NULL : pf_error_os(errno, "standard output", "cannot write");
}

static struct pf_error *process(struct batch *batch, struct job *job)
{
	struct pf_error *err = pf_fault_reserve_stack();

	if (!err)
		err = prepare(batch, job);
	if (!err)
		err = repair(batch, job);
	if (err || (job->outcome.is_in_place && !job->report->noted[PF_NOTE_REPLACED]))
		job->outcome.output = NULL;
	*batch->is_output_whole = job->outcome.output != NULL;
	if (!err)
		err = pf_report_finish(job->report);
	if (!err)
		err = pf_fault_check();
	if (!err)
		err = write_report_files(batch, job);
	if (!err && batch->options->explain)
		err = explain(batch, job);
	return pf_error_in(err, job->outcome.input);
}

static void print_outcome(const struct batch *batch, const struct job *job)
{
	const struct pf_options *options = batch->options;
	bool is_alone = options->input_count == 1;

	if (options->quiet || (options->explain && !job->outcome.output && !options->verbose))
		return;
	if (is_alone || options->verbose || options->export.top)
		pf_outcome_print_summary(&job->outcome, options->verbose, stderr);
	else
		pf_outcome_print_line(&job->outcome, stderr);
	if (is_alone)
		pf_print_next_steps(options, &job->outcome);
}

static enum pf_exit conclude(struct batch *batch, const struct job *job)
{
	const struct pf_outcome *outcome = &job->outcome;

	if (outcome->error) {
		pf_print_error(outcome->error, stderr);
		if (outcome->output)
			pf_print_line(stderr, "  the repaired recording, %s, is whole and was kept",
				      outcome->output);
		return PF_EXIT_ERROR;
	}
	pf_sample_counts_merge(&batch->total, &job->report->total);
	print_outcome(batch, job);
	pf_outcome_print_failures(outcome, stderr);
	return pf_outcome_fails_gate(outcome) || pf_outcome_fails_verify(outcome)
		       ? PF_EXIT_CHECK_FAILED
		       : PF_EXIT_DONE;
}

static struct pf_error *write_json(struct pf_sink *sink, const struct pf_outcome *outcome)
{
	struct pf_error *err = pf_outcome_write_json(outcome, sink->file);

	return err ? err : pf_sink_flush(sink);
}

static enum pf_exit run_job(struct batch *batch, size_t index)
{
	struct pf_sink *json = &batch->sinks[PF_FILE_JSON];
	struct job job = { .index = index,
			   .outcome = { .input = batch->options->inputs[index],
					.output = batch->plan.outputs[index],
					.gates = batch->options->gates } };

	job.outcome.is_in_place = job.outcome.output && batch->options->run.in_place;
	if (job.outcome.is_in_place)
		job.outcome.output = job.outcome.input;

	struct pf_error *err = process(batch, &job);

	job.outcome.error = err;
	job.outcome.report = job.report;
	enum pf_exit status = conclude(batch, &job);
	struct pf_error *json_err = json->file ? write_json(json, &job.outcome) : NULL;
	batch->lacks_json |= json_err != NULL;
	if (json_err)
		status = pf_fail(json_err);
	pf_error_destroy(err);
	pf_report_destroy(job.report);
	pf_binaries_destroy(job.binaries);
	*batch->is_output_whole = false;
	return status;
}

static void print_total(const struct batch *batch)
{
	char files[160];

	snprintf(files, sizeof(files), "%zu files (%zu ok, %zu failed a check, %zu error%s)",
		 batch->plan.count, batch->ended[PF_EXIT_DONE], batch->ended[PF_EXIT_CHECK_FAILED],
		 batch->ended[PF_EXIT_ERROR], pf_plural(batch->ended[PF_EXIT_ERROR]));
	pf_print_total(files, &batch->total, stderr);
}

enum pf_exit pf_batch_run(const struct pf_options *options, struct pf_unfinished *unfinished)
{
	struct batch batch = { .options = options,
			       .scratch = &unfinished->output,
			       .sinks = unfinished->reports,
			       .is_output_whole = &unfinished->is_output_whole };
	struct pf_error *err = start_batch(&batch);
	enum pf_exit worst = PF_EXIT_DONE;

	for (size_t i = 0; !err && i < batch.plan.count; i++) {
		enum pf_exit status = run_job(&batch, i);

		batch.ended[status]++;
		worst = PF_MAX(worst, status);
		if (pf_fault_clear())
			err = renew_caches(&batch);
	}
	if (!err && batch.plan.count > 1 && !options->quiet)
		print_total(&batch);
	if (!err && batch.sinks[PF_FILE_JSON].file && !batch.lacks_json)
		err = pf_sink_publish(&batch.sinks[PF_FILE_JSON]);
	end_batch(&batch);
	return err ? pf_fail(err) : worst;
}
