/*
 * A run of whole records from one part, in a buffer of their own: the unit that is read, changed,
 * compressed and written. A record may change in place, and may shrink; to grow, it moves out.
 */
#ifndef PF_PERFDATA_BLOCK_H
#define PF_PERFDATA_BLOCK_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "perfdata/record.h"

/* Zeroed, it is empty. */
struct pf_block {
	size_t part;
	uint8_t *bytes; /* PF_WINDOW_SIZE of them, once it has been reset */
	size_t len;
	struct pf_record *records;
	size_t count;
	size_t capacity;
	struct pf_annex *annexes; /* of the records that have moved out */

	/* The rest is set by the packer. */
	const uint8_t *out; /* what is to be written */
	size_t out_len;
	bool keeps_layout; /* each record has the size and the form that it had in the input */
	bool declares_compression; /* it holds pipe format's record of that feature */
	size_t packed_from;	   /* the size of the records that were compressed */
	size_t packed_to;	   /* and of the records that hold them */
	uint8_t *packed;
	size_t packed_capacity;
	uint8_t *lined; /* the records in a row, if any has moved out */
	size_t lined_capacity;
};

/* Empties it, for records of `part`. */
struct pf_error *pf_block_reset(struct pf_block *block, size_t part);
void pf_block_deinit(struct pf_block *block);

/* Until it is full, any record fits. */
bool pf_block_is_full(const struct pf_block *block);

/* Copies the record, unless it lies in the right place already. */
struct pf_error *pf_block_add(struct pf_block *block, const struct pf_record *record);

/* Gives one of its records room for `size` bytes. */
struct pf_error *pf_block_make_room(struct pf_block *block, struct pf_record *record, size_t size);

/* The memory that it holds. */
size_t pf_block_weight(const struct pf_block *block);

#endif
