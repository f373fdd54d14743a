/*
 * The repaired profile in pprof's format. Each event has two values, its periods and its samples.
 * A binary keeps its own addresses, unless an earlier one has any of them: pprof's tools go by
 * address alone. It is then moved by a multiple of 2^36.
 */
#ifndef PF_EXPORT_PPROF_H
#define PF_EXPORT_PPROF_H

#include "export/names.h"
#include "export/selection.h"

struct pf_pprof_options {
	struct timespec end; /* of the recording; 0 for now */
	bool has_plain_names;
};

/* Write errors are left in the stream. */
struct pf_error *pf_pprof_write(const struct pf_selection *selection, struct pf_namer *namer,
				const struct pf_pprof_options *options, FILE *out);

#endif
