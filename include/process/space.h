/*
 * The executable mappings of one process at one moment.
 *
 * A process may map thousands of files, and few ever run. So only some are listed, and opened
 * unasked: the early ones, and those that a training set's samples have touched. Calls between
 * objects are followed among these. Any other region is made when an address in it is first looked
 * up.
 */
#ifndef PF_PROCESS_SPACE_H
#define PF_PROCESS_SPACE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/array.h"

#define PF_EARLY_FILES 48

struct pf_binary;
struct pf_object;
struct pf_view;

enum pf_region_kind {
	PF_REGION_FILE,
	PF_REGION_VDSO,
	PF_REGION_ANONYMOUS, /* JIT code: no bytes and no CFI */
};

/* A file is placed plainly if perf can open it, and its mappings tell where it was loaded. */
enum pf_placement {
	PF_PLACED_PLAINLY,
	PF_PLACED_MOVED,	/* anonymous memory has taken the place of the program's text */
	PF_PLACED_OUT_OF_REACH, /* perf cannot open it by its recorded name */
	PF_PLACED_TWICE,	/* it is also mapped further down */
	PF_PLACED_BEFORE_EXEC,	/* or was, before an exec */
	PF_PLACED_OVER_ANOTHER,
	PF_PLACED_SHIFTED, /* its code does not lie as far from its start as in the file */
};

struct pf_region {
	uint64_t start;
	uint64_t end;
	uint64_t bias; /* address - vaddr; without an object, address - offset */
	enum pf_region_kind kind;
	enum pf_placement placement;
	/* The file is there, is no binary, and has no recorded build-id: a runtime's image, say. */
	bool is_foreign;
	struct pf_object *object; /* NULL if anonymous, not found, or not the recorded one */
	struct pf_binary *binary; /* what the recording calls it; NULL if anonymous */
};

#define PF_SIEVE_SHIFT 18
#define PF_SIEVE_WORDS 64

struct pf_space {
	const struct pf_region *regions; /* the listed ones; sorted and disjoint */
	size_t count;
	uint64_t stamp;	      /* never 0; within a recording, equal stamps mean equal regions */
	struct pf_view *view; /* which finds the others; NULL if all are listed */
	bool has_late_files;
	uint64_t low, high; /* all regions lie between these */
	/* A bit for each granule of addresses, modulo their number, that is known to hold no
	 * region. */
	uint64_t sieve[PF_SIEVE_WORDS];
};

/* False for most addresses that are in no region, and faster than looking. It has no branch. */
static inline bool pf_space_may_hold(const struct pf_space *space, uint64_t address)
{
	uint64_t granule = address >> PF_SIEVE_SHIFT;

	return (unsigned)(address - space->low < space->high - space->low) &
	       (unsigned)!(space->sieve[granule / 64 % PF_SIEVE_WORDS] >> granule % 64 & 1);
}

const struct pf_region *pf_view_find_unlisted(struct pf_view *view, uint64_t address);

static inline const struct pf_region *pf_space_find(const struct pf_space *space, uint64_t address)
{
	size_t count = PF_COUNT_UP_TO(space->regions, space->count, start, address);

	if (count && address < space->regions[count - 1].end)
		return &space->regions[count - 1];
	return space->view ? pf_view_find_unlisted(space->view, address) : NULL;
}

/* Where the object has vaddr: a listed region, or one found since the space was got. Or NULL. */
const struct pf_region *pf_space_region_of(const struct pf_space *space,
					   const struct pf_object *object, uint64_t vaddr);

#endif
