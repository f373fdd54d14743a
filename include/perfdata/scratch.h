/*
 * The temporary name of an unfinished output, kept where a signal handler can find it.
 *
 * A zeroed struct names nothing. One output at a time may use it.
 */
#ifndef PF_PERFDATA_SCRATCH_H
#define PF_PERFDATA_SCRATCH_H

#include <limits.h>
#include <stdatomic.h>

#include "base/error.h"

struct pf_scratch {
	atomic_bool in_use; /* `path` changes only while this is false */
	char path[PATH_MAX];
};

/* Picks a hidden, random name beside `target`. Nothing is created. */
struct pf_error *pf_scratch_name(struct pf_scratch *scratch, const char *target);

/* Removes the file or directory of that name, if any. Async-signal-safe; errno is kept. */
void pf_scratch_remove(struct pf_scratch *scratch);

#endif
