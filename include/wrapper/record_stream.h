/*
 * Runs perf record into the repair, and that into standard output. A stream cannot be taken back,
 * so a copy of perf's is kept in a temporary file until the repair has succeeded.
 */
#ifndef PF_WRAPPER_RECORD_STREAM_H
#define PF_WRAPPER_RECORD_STREAM_H

#include "wrapper/fixup.h"

/* Returns perf's status, as of wait(). */
int pf_record_stream(char *const *perf, struct pf_words *fixup);

#endif
