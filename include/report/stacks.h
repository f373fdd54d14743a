/*
 * The distinct stacks of a recording, by function name, as a reader would unwind them before and
 * after the repair. Each runs from the program's name to the leaf, and counts samples, not periods.
 */
#ifndef PF_REPORT_STACKS_H
#define PF_REPORT_STACKS_H

#include <stdio.h>

#include "base/hash.h"
#include "code/symbols.h"
#include "report/sample.h"
#include "unwind/unwind.h"

/* What became of a sample: it got frames past its dump, or else as its verdict says. */
enum pf_fate {
	PF_FATE_UNAFFECTED,
	PF_FATE_REPAIRED,
	PF_FATE_COMPLETED,
	PF_FATE_BROKEN,
	PF_FATE_UNCHECKED,
	PF_FATE_COUNT,
};

struct pf_named_stack {
	uint64_t samples[PF_SIDE_COUNT][PF_FATE_COUNT];
	UT_hash_handle hh;
	size_t depth;
	const char *names[]; /* interned, root first */
};

struct pf_stacks {
	struct pf_named_stack *table; /* in order of names, after pf_stacks_sort() */
	uint64_t unwound;	      /* samples with a dump */
	uint64_t endings[PF_SIDE_COUNT][PF_END_BROKEN + 1]; /* those, by enum pf_unwind_end */
	struct pf_stack_namer *namer;
};

void pf_stacks_deinit(struct pf_stacks *stacks);

/* These two are false if memory is short. Merging empties `other`. */
bool pf_stacks_add(struct pf_stacks *stacks, struct pf_symbols *symbols,
		   const struct pf_sample_result *sample);
bool pf_stacks_merge(struct pf_stacks *stacks, struct pf_stacks *other);

void pf_stacks_sort(struct pf_stacks *stacks);

uint64_t pf_named_stack_samples(const struct pf_named_stack *stack, enum pf_side side);

/* "program;root;leaf 12", a line for each stack. */
void pf_stacks_write_folded(const struct pf_stacks *stacks, enum pf_side side, FILE *out);

#endif
