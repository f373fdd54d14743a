/* One record as the reader hands it out: uncompressed, and with its size checked. */
#ifndef PF_PERFDATA_RECORD_H
#define PF_PERFDATA_RECORD_H

#include <stdbool.h>
#include <stdint.h>

#include "base/bytes.h"
#include "perfdata/event.h"

struct pf_record {
	uint8_t *bytes; /* from its header on */
	uint32_t size;
	uint32_t type;
	uint32_t packed_in; /* the type of the compressed record that it came from, or 0 */
	uint32_t out_at;    /* where the packer put it in its block's output, unless compressed */
	bool changed;
	uint64_t offset;	      /* in its part of the input; if packed, the outer record's */
	const struct pf_event *event; /* of a sample; NULL if its id is unknown */
	/* Orders samples and sideband records: the timestamp, or without those, the position. */
	uint64_t when;
};

static inline uint16_t pf_record_misc(const struct pf_record *record)
{
	return pf_load_u16(record->bytes + PF_RECORD_MISC_AT);
}

static inline unsigned pf_record_cpumode(const struct pf_record *record)
{
	return pf_record_misc(record) & PERF_RECORD_MISC_CPUMODE_MASK;
}

static inline bool pf_record_is_guest(const struct pf_record *record)
{
	return pf_record_cpumode(record) == PERF_RECORD_MISC_GUEST_KERNEL ||
	       pf_record_cpumode(record) == PERF_RECORD_MISC_GUEST_USER;
}

static inline void pf_record_put_header(uint8_t *to, uint32_t type, uint16_t misc, size_t size)
{
	pf_store_u32(to, type);
	pf_store_u16(to + PF_RECORD_MISC_AT, misc);
	pf_store_u16(to + PF_RECORD_SIZE_AT, (uint16_t)size);
}

#endif
