/* A profile's stacks by function name. Each runs from the program's name to the leaf. */
#ifndef PF_EXPORT_STACKS_H
#define PF_EXPORT_STACKS_H

#include <stdio.h>

#include "base/hash.h"
#include "export/names.h"
#include "export/selection.h"

struct pf_named_stack {
	uint64_t weights[PF_SIDE_COUNT][PF_FATE_COUNT];
	uint64_t samples[PF_SIDE_COUNT];
	UT_hash_handle hh;
	size_t depth;
	const char *names[]; /* interned, root first */
};

struct pf_stacks {
	struct pf_named_stack *table; /* in order of names */
	uint64_t weight;
	uint64_t fates[PF_FATE_COUNT]; /* samples */
	uint64_t with_dump;
	uint64_t ends[PF_SIDE_COUNT][PF_END_BROKEN + 1]; /* of those, by enum pf_unwind_end */
};

/* `ret` needs pf_stacks_deinit() even after an error. */
struct pf_error *pf_stacks_init(const struct pf_selection *selection, struct pf_namer *namer,
				bool with_inlined, struct pf_stacks *ret);
void pf_stacks_deinit(struct pf_stacks *stacks);

uint64_t pf_named_stack_weight(const struct pf_named_stack *stack, enum pf_side side);

/* "program;root;leaf 12", a line for each stack. */
void pf_stacks_write_folded(const struct pf_stacks *stacks, enum pf_side side, FILE *out);

#endif
