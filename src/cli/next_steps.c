#include "cli/next_steps.h"

#include <stdlib.h>

#include "base/shell.h"
#include "perfdata/original.h"
#include "report/cure.h"
#include "report/text.h"

/* `before` and `after` stand around the file's name. The command finds the binaries where this run
 * did. */
static void print_command(const struct pf_options *options, const char *program, const char *before,
			  const char *path, const char *after)
{
	char *cache = pf_shell_word(options->buildid_dir_count ? options->buildid_dirs[0] : "");
	char *symfs = pf_shell_word(options->symfs ? options->symfs : "");
	char *file = pf_shell_word(path);

	if (cache && symfs && file)
		pf_print_line(stderr, "  next: %s%s%s %s %s%s%s%s", program,
			      options->buildid_dir_count ? " --buildid-dir " : "",
			      options->buildid_dir_count ? cache : "", before, file, after,
			      options->symfs ? " --symfs " : "", options->symfs ? symfs : "");
	free(cache);
	free(symfs);
	free(file);
}

void pf_print_next_steps(const struct pf_options *options, const struct pf_outcome *outcome)
{
	const char *picture = options->report_files[PF_EXPORT_FLAMEGRAPH];
	const char *output = outcome->output;
	const struct pf_sample_counts *total = &outcome->report->total;
	unsigned max_stack = pf_report_max_stack(outcome->report);
	bool is_changed =
		pf_sample_counts_verdict(total, PF_REPAIRED) || total->guessed || total->resolved;
	bool is_unwritten = is_changed && !output;
	char more[32] = "";

	if (picture && !pf_is_standard_stream(picture))
		pf_print_line(stderr, "  next: open %s in a browser", picture);
	if ((pf_report_needs_auto(outcome->report) || is_unwritten) &&
	    !pf_is_standard_stream(outcome->input)) {
		print_command(options, PF_PROGRAM, "--auto", outcome->input,
			      outcome->is_in_place && output ? PF_ORIGINAL_SUFFIX " -o whole.data"
							     : " -o whole.data");
		return;
	}
	if (max_stack)
		snprintf(more, sizeof(more), " --max-stack %u", max_stack);
	if (is_unwritten)
		pf_print_line(stderr, "  next: write the repaired recording, with --auto -o FILE%s",
			      options->dry_run ? " and without -n" : "");
	else if ((is_changed || max_stack) &&
		 !pf_is_standard_stream(output ? output : outcome->input))
		print_command(options, "perf", "report -i", output ? output : outcome->input, more);
}
