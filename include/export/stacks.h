/* A profile's stacks by function name. Each runs from the program's name to the leaf. */
#ifndef PF_EXPORT_STACKS_H
#define PF_EXPORT_STACKS_H

#include <stdio.h>

#include "base/hash.h"
#include "export/names.h"
#include "export/selection.h"

struct pf_named_stack {
	uint64_t weights[PF_SIDE_COUNT];
	size_t number; /* in the order of names */
	UT_hash_handle hh;
	size_t depth;
	const char *names[]; /* interned, root first */
};

/* The samples that have the same stacks by name, and the same fate. */
struct pf_named_row {
	const struct pf_named_stack *stacks[PF_SIDE_COUNT];
	enum pf_fate fate;
	bool is_completed;
	uint64_t samples;
	uint64_t weight;
};

struct pf_stacks {
	struct pf_named_stack *table; /* in order of names */
	struct pf_named_row *rows;    /* in an order that is the same in every run */
	size_t row_count;
	uint64_t weight;
};

/* `ret` needs pf_stacks_deinit() even after an error. */
struct pf_error *pf_stacks_init(const struct pf_selection *selection, struct pf_namer *namer,
				bool with_inlined, struct pf_stacks *ret);
void pf_stacks_deinit(struct pf_stacks *stacks);

/* "program;root;leaf 12", a line for each stack. */
void pf_stacks_write_folded(const struct pf_stacks *stacks, enum pf_side side, FILE *out);

#endif
