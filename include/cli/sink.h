/*
 * A file that a report is written to. It is opened before the run, so that a bad name fails before
 * the work is done, but under a hidden name: it takes its own when it is whole. A device, a FIFO or
 * a file that the shell has opened is written as it goes. A file that holds a recording is refused:
 * "--json *.data" must not cost anyone a capture.
 */
#ifndef PF_CLI_SINK_H
#define PF_CLI_SINK_H

#include <stdio.h>

#include "base/error.h"
#include "perfdata/scratch.h"

struct pf_sink {
	const char *path;
	FILE *file;	  /* NULL if this report was not asked for */
	char *final_path; /* with a symbolic link followed; NULL if it is written as it goes */
	struct pf_scratch scratch;
};

/* `path` may be NULL, or "-". `ret` must be zeroed, and needs pf_sink_close() after an error too.
 */
struct pf_error *pf_sink_open(const char *path, struct pf_sink *ret);

struct pf_error *pf_sink_flush(struct pf_sink *sink);

/* The report is whole, and is kept whatever follows. */
struct pf_error *pf_sink_publish(struct pf_sink *sink);

/* Removes what has not been published. */
void pf_sink_close(struct pf_sink *sink);

#endif
