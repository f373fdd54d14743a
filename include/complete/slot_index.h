/*
 * What the samples of each life have shown of its stack.
 *
 * A junction is one function with its return address in one slot. Its ways are the return addresses
 * that were seen there, and its runs say which was seen when. One thread adds to the slot index
 * while none reads it. Its size is bounded: what has not been seen for longest is forgotten.
 */
#ifndef PF_COMPLETE_SLOT_INDEX_H
#define PF_COMPLETE_SLOT_INDEX_H

#include "base/memo.h"
#include "code/cfi.h"

/* The sightings of a way that went on to show the next junction's too. */
struct pf_witnesses {
	uint64_t first; /* the owner of the caller that the first one showed there */
	uint32_t count;
	uint32_t agreeing; /* with the first */
};

struct pf_way {
	uint64_t pc;
	struct pf_point *point; /* NULL in code without rows */
	uint64_t next_slot;	/* of the caller's own return address; 0 at a root, or if unknown */
	uint32_t count;
	bool is_root;
	struct pf_witnesses witnesses;
};

/* Sightings of one way, near enough to one another to be taken as evenly spaced. */
struct pf_run {
	uint64_t first_time;
	uint64_t last_time;
	uint32_t count;
	uint32_t way;
};

#define PF_MAX_WAYS 32

struct pf_junction {
	struct pf_key key;
	uint32_t count; /* of its sightings */
	uint32_t way_count;
	uint32_t run_count;
	uint32_t turn_count; /* of its runs, those that follow another way's or none */
	struct pf_way *ways;
	struct pf_run *runs; /* by time */
};

/* One return address in one sample. */
struct pf_sighting {
	uint64_t slot;
	uint64_t callee; /* see pf_owner_of() */
	struct pf_way way;
};

struct pf_slot_index {
	struct pf_memo generations[2];
	size_t newest;
};

/* What stands for the function of a frame: JIT code has none, and goes by its address. */
static inline uint64_t pf_owner_of(const struct pf_point *point, uint64_t pc)
{
	return point ? (uintptr_t)point->function : ~pc;
}

void pf_slot_index_init(struct pf_slot_index *slots);
void pf_slot_index_deinit(struct pf_slot_index *slots);

/* Makes room, if it is full. */
void pf_slot_index_age(struct pf_slot_index *slots);

/* Those of one sample; samples come in order of time. False if memory is short. */
bool pf_slot_index_add(struct pf_slot_index *slots, uint64_t life, uint64_t time,
		       const struct pf_sighting *sightings, size_t count);

/* Each may be NULL. The others have ways alone, whose counts are of junctions. */
const struct pf_junction *pf_slot_index_junction(const struct pf_slot_index *slots, uint64_t life,
						 uint64_t slot, uint64_t callee);
/* The ways out of a slot, whatever ran below it. */
const struct pf_junction *pf_slot_index_ways(const struct pf_slot_index *slots, uint64_t life,
					     uint64_t slot);
/* The ways out of a function, in any life; their pcs mean nothing. */
const struct pf_junction *pf_slot_index_callers(const struct pf_slot_index *slots,
						const struct pf_function *function);

bool pf_slot_index_has_seen(const struct pf_slot_index *slots, uint64_t life,
			    const struct pf_function *function);

/* Slots at or above `least`, or else 0: the only one that a function was seen with; a root's
 * nearest. */
uint64_t pf_slot_index_only_place(const struct pf_slot_index *slots, uint64_t life,
				  const struct pf_function *function, uint64_t least);
uint64_t pf_slot_index_root_slot(const struct pf_slot_index *slots, uint64_t life, uint64_t least);

#endif
