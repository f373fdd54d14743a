/*
 * Repairs one recording.
 *
 * An output with a name appears whole or not at all. Its bytes depend on the input, the binaries
 * and the options, but never on `jobs` or on timing. The caller ignores SIGPIPE and SIGXFSZ, so
 * that those faults come back as errors.
 */
#ifndef PF_RUN_RUN_H
#define PF_RUN_RUN_H

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"
#include "perfdata/compression.h"
#include "perfdata/scratch.h"
#include "process/binaries.h"
#include "repair/engine.h"
#include "report/report.h"

#define PF_MAX_JOBS 256

struct pf_progress {
	uint64_t done;	/* bytes of the input */
	uint64_t total; /* 0 for a stream */
	bool scanning;	/* the first pass over a file; `done` starts again after it */
};

struct pf_run_options {
	const char *input; /* a file, a directory, or "-" for standard input */
	/*
	 * NULL for a dry run. "-", a FIFO or a device gets pipe format, and a terminal is refused.
	 * So are the input itself and, without `force`, any other path that exists.
	 */
	const char *output;
	bool in_place; /* `output` is the input, which is replaced if it needs any change */
	bool force;
	bool salvage;
	enum pf_resolving resolve;
	bool complete; /* only with `resolve` */
	enum pf_compression compression;
	int level;     /* for PF_COMPRESSION_ZSTD: 1 to PF_MAX_LEVEL, or 0 for the default */
	unsigned jobs; /* 1 to PF_MAX_JOBS */
	struct pf_engine_options engine;

	/* Called about once a megabyte, from any thread but never from two at once. May be NULL. */
	void (*progress)(void *context, const struct pf_progress *progress);
	void *progress_context;

	/* A signal handler calls pf_scratch_remove() on this, and then ends the process. Or NULL.
	 */
	struct pf_scratch *scratch;
};

/* Fills in `binaries` and `report`, both new. An error names its file. */
struct pf_error *pf_run(const struct pf_run_options *options, struct pf_binaries *binaries,
			struct pf_report *report);

#endif
