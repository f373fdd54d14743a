/* The executable mappings of one process at one moment. */
#ifndef PF_PROCESS_SPACE_H
#define PF_PROCESS_SPACE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/array.h"

struct pf_binary;
struct pf_object;

enum pf_region_kind {
	PF_REGION_FILE,
	PF_REGION_VDSO,
	PF_REGION_ANONYMOUS, /* JIT code: no bytes and no CFI */
};

/* What in its history keeps perf from unwinding through a mapping. */
enum pf_pitfall {
	PF_PITFALL_NONE,
	PF_PITFALL_MOVED,	/* anonymous memory has taken the place of the program's text */
	PF_PITFALL_AS_DATA,	/* the file is also mapped as data, further down */
	PF_PITFALL_OLD_MAPPING, /* or was, as code, before an exec */
};

struct pf_region {
	uint64_t start;
	uint64_t end;
	uint64_t bias; /* address - vaddr, if there is an object */
	enum pf_region_kind kind;
	enum pf_pitfall pitfall;
	/* The file is there, is no binary, and has no recorded build-id: a runtime's image, say. */
	bool is_foreign;
	struct pf_object *object; /* NULL if anonymous, not found, or not the recorded one */
	struct pf_binary *binary; /* what the recording calls it; NULL if anonymous */
};

#define PF_SIEVE_SHIFT 18
#define PF_SIEVE_WORDS 64

struct pf_space {
	const struct pf_region *regions; /* sorted and disjoint */
	size_t count;
	uint64_t stamp; /* never 0; within a recording, equal stamps mean equal regions */
	/* A bit for each granule of addresses, modulo their number, that is known to hold no
	 * region. */
	uint64_t sieve[PF_SIEVE_WORDS];
};

/* False for most addresses that are in no region, and faster than looking. */
static inline bool pf_space_may_hold(const struct pf_space *space, uint64_t address)
{
	uint64_t granule = address >> PF_SIEVE_SHIFT;

	return !(space->sieve[granule / 64 % PF_SIEVE_WORDS] >> granule % 64 & 1);
}

static inline const struct pf_region *pf_space_find(const struct pf_space *space, uint64_t address)
{
	size_t count = PF_COUNT_UP_TO(space->regions, space->count, start, address);

	return count && address < space->regions[count - 1].end ? &space->regions[count - 1] : NULL;
}

#endif
