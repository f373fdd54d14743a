/* What follows the data in file format, and the header that points to it. */
#ifndef PF_PERFDATA_TRAILER_H
#define PF_PERFDATA_TRAILER_H

#include "perfdata/input.h"

/* An AUXTRACE record's offsets in the input and in the output. */
struct pf_move {
	uint64_t from;
	uint64_t to;
};

/* Corrects the AUXTRACE index, and drops from it what was not written. `moves` is in file order. */
void pf_trailer_reindex(struct pf_features *features, const struct pf_move *moves, size_t count);

/* The appender is at the end of the data. Writes the input's features, as they now are, and a
 * header.
 */
struct pf_error *pf_trailer_write(const struct pf_input *input, struct pf_appender *appender);

#endif
