/* The records that say how address spaces change, and the entries that give build-ids. */
#ifndef PF_PERFDATA_SIDEBAND_H
#define PF_PERFDATA_SIDEBAND_H

#include <stdbool.h>
#include <stdint.h>

#include "base/build_id.h"
#include "perfdata/cursor.h"
#include "perfdata/record.h"

struct pf_sideband {
	uint32_t pid;
	uint32_t tid;
	uint32_t ppid;	  /* FORK and EXIT */
	const char *name; /* COMM: the program's; MMAP and MMAP2: the path. In the record. */
	uint64_t start;
	uint64_t len;
	uint64_t pgoff;
	uint64_t inode;
	bool executable;
	bool is_shared;
	struct pf_build_id build_id;
};

struct pf_build_id_entry {
	const uint8_t *bytes; /* the whole entry, which is laid out as a BUILD_ID record */
	size_t size;
	unsigned cpumode;
	struct pf_build_id id;
	const char *path;
};

/* MMAP, MMAP2, COMM, FORK or EXIT. */
bool pf_is_sideband(uint32_t type);

/* False if the record is too short for its type, or its name does not end. */
bool pf_sideband_parse(const struct pf_record *record, struct pf_sideband *ret);

/* The timestamp at the end of a kernel record other than a sample, or 0. */
uint64_t pf_sideband_time(const struct pf_events *events, const struct pf_record *record);

/* The number in a LOST or LOST_SAMPLES record; 0 for samples that a filter dropped on purpose. */
uint64_t pf_lost_count(const struct pf_record *record);

/* The next entry of the BUILD_ID feature. False at its end, and if the cursor overruns. */
bool pf_build_id_entry_next(struct pf_cursor *cursor, struct pf_build_id_entry *ret);

#endif
