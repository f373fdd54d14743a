/*
 * Takes the records out of COMPRESSED and COMPRESSED2 records.
 *
 * Those of one part form a single zstd stream, whose frames need not be closed, and an inner record
 * may straddle outer ones. Memory use is fixed, however far the stream expands.
 */
#ifndef PF_PERFDATA_UNPACKER_H
#define PF_PERFDATA_UNPACKER_H

#include "perfdata/record.h"

/* The stream may expand to the allowance plus so many times its size. Real ones stay below 2,000.
 */
#define PF_MAX_EXPANSION 8192
#define PF_EXPANSION_ALLOWANCE (16 * PF_MIB)

struct pf_unpacker;

struct pf_error *pf_unpacker_create(struct pf_unpacker **ret);
void pf_unpacker_destroy(struct pf_unpacker *unpacker);

/* The record's bytes must stay in place until pf_unpacker_next() has run dry. */
struct pf_error *pf_unpacker_feed(struct pf_unpacker *unpacker, const struct pf_record *outer);

/* The next whole record, valid until the next call. ret->bytes is NULL if there is none. */
struct pf_error *pf_unpacker_next(struct pf_unpacker *unpacker, struct pf_record *ret);

/* Readies it for another stream, and returns the size of the unfinished record that it drops. */
size_t pf_unpacker_reset(struct pf_unpacker *unpacker);

#endif
