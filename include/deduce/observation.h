/* What the repair needs to know of an event and of a sample, free of perf.data's encoding. */
#ifndef PF_DEDUCE_OBSERVATION_H
#define PF_DEDUCE_OBSERVATION_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/memo.h"
#include "code/instruction.h"
#include "process/space.h"
#include "unwind/capture.h"

enum pf_source {
	PF_SOURCE_NONE,		  /* not late: only its chains are judged */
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
	bool has_chains;       /* of frame pointers, in place of dumps */
};

static inline bool pf_event_is_judged(const struct pf_event_traits *traits)
{
	return traits->source != PF_SOURCE_NONE || traits->has_chains;
}

enum pf_mark {
	PF_MARK_NONE,
	PF_MARK_REPAIRED,
	PF_MARK_BROKEN, /* cut, or holding a guess */
};

/* A user-mode sample of an event that is judged, or the user part of a kernel sample's chain. */
struct pf_observation {
	uint32_t event;
	uint64_t identity; /* a hash of its IP and time, to break ties by */
	uint64_t ip;	   /* PERF_SAMPLE_IP */
	bool has_time;
	bool exact_ip;
	enum pf_mark mark;
	bool has_stated_chance;
	float stated_chance;	   /* that its stack is right, by an earlier run */
	struct pf_capture capture; /* dump_len may be 0, and regs.known too */
	uint64_t rflags;	   /* or 0 */
	uint64_t data_address;	   /* of the sampled instruction's load or store, or 0 */
	enum pf_access access;
	uint64_t branch_target; /* where the sampled instruction went, or 0 */
	/*
	 * The user callchain, 8 bytes an entry. The kernel's has the interrupt's IP and then return
	 * addresses; one that replaces a dump has the sampled IP and then an address in each call.
	 */
	const uint8_t *chain;
	size_t chain_count;
	size_t chain_room;	/* the most entries that its record could hold */
	bool has_kernel_frames; /* the interrupt fell in the kernel, but not the sample */
	bool is_unsupported;	/* its task is not 64-bit, or its layout is not known */
	bool is_space_uncertain;
	const struct pf_space *space;
};

/* From 0 to 1: always the same for one sample and number. */
static inline float pf_observation_lot(const struct pf_observation *observation, size_t number)
{
	uint64_t draw = pf_hash_mix(pf_hash_mix(observation->identity, number), 0);

	return (float)(draw & UINT16_MAX) / UINT16_MAX;
}

static inline uint64_t pf_chain_entry(const struct pf_observation *observation, size_t index)
{
	return pf_load_u64(observation->chain + index * PF_WORD);
}

#endif
