/*
 * One pass over the records of an input, part after part, with compressed ones unpacked.
 *
 * A sample or sideband record that it hands out is known to parse. Damage is an error, except in a
 * killed recording or when salvaging: there it ends the part, and is counted as a loss.
 */
#ifndef PF_PERFDATA_READER_H
#define PF_PERFDATA_READER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "perfdata/input.h"
#include "perfdata/record.h"

struct pf_reader_options {
	bool salvage;
	bool first_pass; /* add to the input the events and features that the records declare */
	bool skim;	 /* of a long sample in a file, read and check only the head */
};

struct pf_losses {
	bool damaged;
	uint64_t first_offset;	   /* of the damage */
	uint64_t damaged_bytes;	   /* from there to the end of each part */
	uint64_t unfinished_bytes; /* of a record in which a compressed stream ends */
	uint64_t text_bytes;
	uint64_t stray_bytes; /* at a pipe's end: too few to tell from the start of a record */
};

struct pf_reader;

struct pf_error *pf_reader_create(struct pf_input *input, const struct pf_reader_options *options,
				  struct pf_reader **ret);
void pf_reader_destroy(struct pf_reader *reader);

/* Valid until the next call. ret->bytes is NULL at the end of a part. */
struct pf_error *pf_reader_next(struct pf_reader *reader, struct pf_record *ret);

/* At the end of a part, goes on to the next. *ret is false if there is none. */
struct pf_error *pf_reader_next_part(struct pf_reader *reader, bool *ret);

/* Whether the last record was skimmed, and lies whole at its offset in the input's own file. */
bool pf_reader_left_in_file(const struct pf_reader *reader);

/* Copies all of the last record, even if it was skimmed. It has then not been checked. */
struct pf_error *pf_reader_copy(struct pf_reader *reader, const struct pf_record *record,
				uint8_t *ret);

/*
 * Lets it read into a buffer of PF_WINDOW_SIZE bytes, until it is called again with NULL. Records
 * then come back already lined up in that buffer, where the input allows. Not when skimming.
 */
void pf_reader_lend(struct pf_reader *reader, uint8_t *buffer);

size_t pf_reader_part(const struct pf_reader *reader);
uint64_t pf_reader_progress(const struct pf_reader *reader); /* bytes, over all parts */
const struct pf_losses *pf_reader_losses(const struct pf_reader *reader);

#endif
