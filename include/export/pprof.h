/*
 * The repaired profile in pprof's format. Each event has two values, its periods and its samples.
 * Addresses are the binaries' own, so that those of two runs can be compared.
 */
#ifndef PF_EXPORT_PPROF_H
#define PF_EXPORT_PPROF_H

#include "export/names.h"
#include "export/selection.h"

/* Write errors are left in the stream. */
struct pf_error *pf_pprof_write(const struct pf_selection *selection, struct pf_namer *namer,
				FILE *out);

#endif
