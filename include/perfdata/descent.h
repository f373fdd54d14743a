/*
 * Whether one recording is the original of another. It is told from what no repair changes, the
 * events' ids and each sample's thread, time and IP, so it holds through copies and renames.
 */
#ifndef PF_PERFDATA_DESCENT_H
#define PF_PERFDATA_DESCENT_H

#include <stdbool.h>

#include "base/error.h"

enum pf_comparison {
	PF_FIRST_SAMPLE, /* tells recordings apart */
	PF_ALL_SAMPLES,	 /* and an original from a copy that was cut short */
};

/* *ret is false if either name holds no recording that this user may read. */
struct pf_error *pf_is_original_of(const char *original_path, const char *path,
				   enum pf_comparison comparison, bool *ret);

#endif
