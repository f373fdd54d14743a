/* What no single option can tell: combinations that make no sense. */
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/files.h"
#include "cli/options.h"

#define USAGE(...) pf_error_new(PF_ERR_USAGE, __VA_ARGS__)

static bool describes_one_recording(const struct pf_options *options)
{
	return options->explain || options->report_files[PF_FILE_SAMPLE_LOG] ||
	       pf_options_want_exports(options);
}

static struct pf_error *check_inputs(const struct pf_options *options)
{
	if (!options->input_count)
		return USAGE(
			"no input: name a recording, as in 'pebs-fixup perf.data -o fixed.data'");
	if (options->output && options->output_dir)
		return USAGE("-o and --output-dir exclude each other: give one");
	if (options->run.in_place && (options->output || options->output_dir))
		return USAGE("--in-place takes no other output: leave out -o and --output-dir");
	if (options->run.in_place && pf_is_standard_stream(options->inputs[0]))
		return USAGE("standard input cannot be replaced: use -o in place of --in-place");
	if (((options->export.event && !options->export.top) || options->export.weight ||
	     options->export.with_inlined) &&
	    !pf_options_want_exports(options))
		return USAGE(
			"--event, --weight and --inline need a profile: add --flamegraph, "
			"--folded-before, --folded-after or --pprof; for --event, --top will do");
	if (options->export.with_kernel && !pf_options_want_stacks(options))
		return USAGE("--kernel needs a profile, or --top");
	if (options->export.has_plain_names && !options->report_files[PF_EXPORT_PPROF])
		return USAGE("--plain-names needs --pprof");
	if (options->input_count > 1 && options->output)
		return USAGE("-o takes one input, but there are %zu, such as '%s' and '%s': "
			     "use --output-dir for several",
			     options->input_count, options->inputs[0], options->inputs[1]);
	if (options->input_count > 1 && describes_one_recording(options))
		return USAGE(
			"--explain, --flamegraph, --folded-before, --folded-after, --pprof and "
			"--sample-log describe one recording: give one input");
	for (size_t i = 0; i < options->input_count; i++) {
		if (pf_is_standard_stream(options->inputs[i]) &&
		    (options->output_dir || options->input_count > 1))
			return USAGE("standard input cannot be part of a batch: give it alone, "
				     "with -o or -n");
	}
	if (!options->output && !options->output_dir && !options->run.in_place &&
	    !options->dry_run && !options->verify && !options->export.top &&
	    !describes_one_recording(options))
		return USAGE("no output: add %s, or -n only to check",
			     options->input_count > 1 ? "--output-dir DIR" : "-o FILE");
	return NULL;
}

static bool is_standard_output(const char *path)
{
	return pf_is_standard_stream(path) || pf_inherited_descriptor(path) == STDOUT_FILENO;
}

static struct pf_error *check_standard_output(const struct pf_options *options)
{
	size_t writers = (options->explain != NULL) + is_standard_output(options->output);

	for (size_t i = 0; i < PF_REPORT_FILE_COUNT; i++)
		writers += is_standard_output(options->report_files[i]);
	if (writers > 1)
		return USAGE("only one of -o -, --json -, --explain and the other reports can have "
			     "standard output: give the rest file names");
	return NULL;
}

static struct pf_error *check_directory(const char *option, const char *path)
{
	struct stat status;

	if (stat(path, &status) == 0 && S_ISDIR(status.st_mode))
		return NULL;
	return USAGE("%s needs a directory, and '%s' is not one", option, path);
}

static struct pf_error *check_search_places(const struct pf_options *options)
{
	const char *servers = getenv("DEBUGINFOD_URLS");
	struct pf_error *err = options->symfs ? check_directory("--symfs", options->symfs) : NULL;

	for (size_t i = 0; !err && i < options->buildid_dir_count; i++)
		err = check_directory("--buildid-dir", options->buildid_dirs[i]);
	if (!err && options->debuginfod && (!servers || !servers[0]))
		err = USAGE("--debuginfod needs a server: set DEBUGINFOD_URLS to its address");
	return err;
}

struct pf_error *pf_options_check(const struct pf_options *options)
{
	struct pf_error *err = check_inputs(options);

	if (!err)
		err = check_standard_output(options);
	return err ? err : check_search_places(options);
}
