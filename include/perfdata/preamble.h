/* Pipe format has no header to speak of: records at its start say what file format's does. */
#ifndef PF_PERFDATA_PREAMBLE_H
#define PF_PERFDATA_PREAMBLE_H

#include "perfdata/input.h"

/*
 * Writes the magic, and for an input in file format, its events and features. A feature that a
 * record cannot hold, or that would make perf give up, is counted in *ret_left_out.
 */
struct pf_error *pf_preamble_write(const struct pf_input *input, struct pf_appender *appender,
				   size_t *ret_left_out);

/* One FEATURE record, for at most PF_MAX_PIPE_FEATURE bytes. */
#define PF_MAX_PIPE_FEATURE (PF_RECORD_MAX - 16)
struct pf_error *pf_preamble_write_feature(struct pf_appender *appender, unsigned id,
					   const void *bytes, size_t size);

#endif
