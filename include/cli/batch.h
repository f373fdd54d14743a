/* Repairs each input in turn. A bad one does not stop the rest, and the worst status is kept. */
#ifndef PF_CLI_BATCH_H
#define PF_CLI_BATCH_H

#include "cli/options.h"
#include "cli/sink.h"

/* As in diff(1). */
enum pf_exit {
	PF_EXIT_DONE,
	PF_EXIT_CHECK_FAILED,
	PF_EXIT_ERROR,
};

/* Files that are not whole yet, where a signal handler can find them. */
struct pf_unfinished {
	struct pf_scratch output;
	struct pf_sink reports[PF_REPORT_FILE_COUNT];
	atomic_bool is_output_whole; /* that of the input in hand, which is then kept */
};

enum pf_exit pf_batch_run(const struct pf_options *options, struct pf_unfinished *unfinished);

/* Prints and destroys the error. */
enum pf_exit pf_fail(struct pf_error *err);

#endif
