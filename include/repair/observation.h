/* What the repair needs to know of an event and of a sample, free of perf.data's encoding. */
#ifndef PF_REPAIR_OBSERVATION_H
#define PF_REPAIR_OBSERVATION_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "process/space.h"
#include "unwind/capture.h"

enum pf_source {
	PF_SOURCE_NONE,		  /* not late: no sample of it is judged */
	PF_SOURCE_PEBS,		  /* Intel, precise 2 or 3 */
	PF_SOURCE_PEBS_NEXT_IP,	  /* Intel, precise 1 */
	PF_SOURCE_IBS_OP,	  /* direct, or forwarded from a precise core event */
	PF_SOURCE_IBS_FETCH,	  /* the IP may be speculative, or inside an instruction */
	PF_SOURCE_UNKNOWN_VENDOR, /* precise, but the header names no CPU */
};

static inline bool pf_source_is_ibs(enum pf_source source)
{
	return source == PF_SOURCE_IBS_OP || source == PF_SOURCE_IBS_FETCH;
}

/* What the header says. The samples have the last word. */
struct pf_event_traits {
	enum pf_source source;
	bool regs_from_record; /* PEBS: REGS_INTR, or an adaptive PMU under Linux 6.15 or later */
};

enum pf_mark {
	PF_MARK_NONE,
	PF_MARK_REPAIRED,
	PF_MARK_BROKEN, /* cut, or holding a guess */
};

/* A user-mode sample of a 64-bit task, from an event with a source. */
struct pf_observation {
	uint32_t event;
	uint64_t identity; /* a hash of its IP and time, to break ties by */
	uint64_t ip;	   /* PERF_SAMPLE_IP */
	bool exact_ip;
	enum pf_mark mark;
	struct pf_capture capture; /* dump_len may be 0, and regs.known too */
	uint64_t rflags;	   /* or 0 */
	uint64_t data_address;	   /* PERF_SAMPLE_ADDR, or 0 */
	const uint8_t *branches;   /* newest first: from, to and flags, 8 bytes each; or NULL */
	size_t branch_count;	   /* 0 for an LBR call stack, which is no history */
	const uint8_t
		*chain; /* if it is resolved: its IP, then an address in each call; 8 bytes each */
	size_t chain_count;
	const struct pf_space *space;
};

#endif
