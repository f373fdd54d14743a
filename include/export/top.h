/*
 * The hottest functions by Children share, as perf report has them, each with the range in which
 * the recording's true share lies. To the doubts that samples name (report/doubts.h), a range adds
 * the stacks that may be wrong in any way, and those that stop early.
 */
#ifndef PF_EXPORT_TOP_H
#define PF_EXPORT_TOP_H

#include "export/names.h"
#include "export/selection.h"

/* ret->shares is the caller's to free. */
struct pf_error *pf_list_hottest(struct pf_selection selection, struct pf_namer *namer,
				 size_t wanted, struct pf_profile *profile, struct pf_top *ret);

#endif
