/*
 * The layout of a sample, as far as its stack dump. What follows the dump is never changed.
 *
 * The head is the fields of fixed size that come first, and lies in the first PF_SAMPLE_HEAD_SIZE
 * bytes. Positions count from the record's header, and are 0 for a field that is absent.
 */
#ifndef PF_PERFDATA_SAMPLE_H
#define PF_PERFDATA_SAMPLE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "perfdata/record.h"

#define PF_SAMPLE_HEAD_SIZE 80

struct pf_sample {
	uint64_t ip;
	uint64_t time;
	uint64_t data_address;
	uint64_t period; /* the events that it stands for */
	uint32_t pid;
	uint32_t tid;

	bool is_opaque;	     /* the layout past the head is unknown, and all that follows is 0 */
	size_t callchain_at; /* the first entry */
	size_t callchain_count;
	size_t raw_at;
	size_t raw_size;
	size_t branches_at; /* the first entry */
	size_t branch_count;
	uint64_t abi;
	size_t regs_at; /* the first user register; the abi word comes before it, even if it is 0 */
	size_t dump_at; /* the first byte; the size word comes before it, even if it is 0 */
	size_t dump_size;
	size_t dump_len;      /* dyn_size */
	uint64_t data_source; /* or 0 */
};

/* The record must have an event. These give NULL, or what is wrong with the sample. */
const char *pf_sample_parse_head(const struct pf_record *record, struct pf_sample *ret);
const char *pf_sample_parse(const struct pf_record *record, struct pf_sample *ret);

/* Where a user register lies, by perf's number for it; NULL if it was not recorded. */
uint8_t *pf_sample_register(const struct pf_record *record, const struct pf_sample *sample,
			    unsigned number);

/* The same for all the general ones at once. */
#define PF_SAMPLE_GENERAL_REGISTERS 24
void pf_sample_registers(const struct pf_record *record, const struct pf_sample *sample,
			 const uint8_t *ret[PF_SAMPLE_GENERAL_REGISTERS]);

/* Stores all dump_size bytes, of which `len` are stack. */
void pf_sample_set_dump(struct pf_record *record, const struct pf_sample *sample,
			const uint8_t *dump, size_t len);

/* Leaves it no stack, and all its bytes zero. */
void pf_sample_wipe_dump(struct pf_record *record, const struct pf_sample *sample);

/* Whether the callchain has a user part. */
bool pf_sample_has_user_chain(const struct pf_record *record, const struct pf_sample *sample);

/* Its entries, leaf first; returns their number. */
size_t pf_sample_user_frames(const struct pf_record *record, const struct pf_sample *sample,
			     const uint8_t **ret);

/* The cookie that stands for a user part which comes in a later record; or 0. */
uint64_t pf_sample_cookie(const struct pf_record *record, const struct pf_sample *sample);

/* The entries of its kernel part, and their number. To drop that leaves `sample` describing the
 * record. */
size_t pf_sample_kernel_frames(const struct pf_record *record, const struct pf_sample *sample,
			       const uint8_t **ret);
void pf_sample_drop_kernel_chain(struct pf_record *record, struct pf_sample *sample);

/* The size that the record would have with so many entries in the user part of its callchain. */
size_t pf_sample_size_with_chain(const struct pf_record *record, const struct pf_sample *sample,
				 size_t count);

/* The record must have a user part or a cookie, and room for that size. `sample` then no longer
 * describes it.
 */
void pf_sample_set_chain(struct pf_record *record, const struct pf_sample *sample,
			 const uint8_t *entries, size_t count);

/* With `count` frames in place of its dump; 0 if it has no dump or callchain, or would be too long.
 */
size_t pf_sample_resolved_size(const struct pf_record *record, const struct pf_sample *sample,
			       size_t count);

/*
 * Drops the dump and the user registers, and unless `count` is 0, makes `pcs` the user part of the
 * callchain. The record must have room for its new size, and `sample` no longer describes it.
 */
void pf_sample_resolve(struct pf_record *record, const struct pf_sample *sample,
		       const uint64_t *pcs, size_t count);

#endif
