/*
 * A file that a report is written to. It is opened before the run, so that a bad name fails before
 * the work is done, but an existing file is emptied only when there is something to put in it. One
 * that holds a recording is refused: "--json *.data" must not cost anyone a capture.
 */
#ifndef PF_CLI_SINK_H
#define PF_CLI_SINK_H

#include <signal.h>
#include <stdbool.h>
#include <stdio.h>

#include "base/error.h"

struct pf_sink {
	const char *path;
	FILE *file; /* NULL if this report was not asked for */
	bool begun;
	volatile sig_atomic_t is_partial; /* the file is ours, and holds nothing worth keeping */
};

/* `path` may be NULL, or "-". */
struct pf_error *pf_sink_open(const char *path, struct pf_sink *ret);

/* Before writing. Only the first call empties the file. */
struct pf_error *pf_sink_begin(struct pf_sink *sink);

/* What has been written is whole, and is kept whatever follows. */
struct pf_error *pf_sink_commit(struct pf_sink *sink);

/* Removes a partial file. Async-signal-safe. */
void pf_sink_abandon(struct pf_sink *sink);

/* Abandons too. */
void pf_sink_close(struct pf_sink *sink);

#endif
