/* The command line. One table gives both the parser and --help. */
#ifndef PF_CLI_OPTIONS_H
#define PF_CLI_OPTIONS_H

#include <stdbool.h>
#include <stdio.h>
#include <string.h>

#include "export/export.h"
#include "report/outcome.h"
#include "run/run.h"

/* The files that describe a run, as opposed to the repaired recording. The exports come first. */
enum pf_report_file {
	PF_FILE_JSON = PF_EXPORT_FORMAT_COUNT,
	PF_FILE_SAMPLE_LOG,
	PF_REPORT_FILE_COUNT,
};

/* All strings are argv's. */
struct pf_options {
	const char **inputs;
	size_t input_count;
	const char *output;
	const char *output_dir;
	const char *report_files[PF_REPORT_FILE_COUNT];
	const char *symfs;
	const char **buildid_dirs;
	size_t buildid_dir_count;
	const char *explain; /* or NULL */
	struct pf_selector selector;
	struct pf_gates gates;
	struct pf_export_options export;
	bool has_broken_policy, is_auto, resolve, no_dumps;
	bool dry_run, verify, debuginfod, quiet, verbose, progress, no_progress, help, version;
	struct pf_run_options run; /* but for the names of its files */
};

/* `ret` needs pf_options_deinit() even after an error. */
struct pf_error *pf_options_parse(int argc, char **argv, struct pf_options *ret);
void pf_options_deinit(struct pf_options *options);

/* Refuses options that contradict each other, or that leave nothing to do. */
struct pf_error *pf_options_check(const struct pf_options *options);

void pf_options_print_help(FILE *out);

static inline bool pf_is_standard_stream(const char *path)
{
	return path && strcmp(path, "-") == 0;
}

static inline bool pf_options_want_exports(const struct pf_options *options)
{
	for (size_t format = 0; format < PF_EXPORT_FORMAT_COUNT; format++)
		if (options->report_files[format])
			return true;
	return false;
}

static inline bool pf_options_want_stacks(const struct pf_options *options)
{
	return options->export.top || pf_options_want_exports(options);
}

#endif
