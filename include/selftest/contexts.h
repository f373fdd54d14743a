/* The self-test's program, and every stack of callers that it can have; see workload/arena.h. */
#ifndef PF_SELFTEST_CONTEXTS_H
#define PF_SELFTEST_CONTEXTS_H

#include <stdio.h>

#include "code/object.h"
#include "code/summary.h"
#include "workload/arena.h"

#define PF_WORKLOAD "pebs-workload"

struct pf_context_node {
	const struct pf_context_node *parent; /* NULL for the root */
	const struct pf_call *call;	      /* by which the parent gets here */
	uint64_t slot;			      /* of that call's return address */
};

struct pf_contexts {
	struct pf_object *program;
	size_t count;
	struct pf_context_node items[PF_MAX_COPIES]; /* by copy */
};

/* `ret` needs pf_contexts_deinit() even after an error. */
struct pf_error *pf_contexts_init(bool has_frame_pointers, struct pf_contexts *ret);
void pf_contexts_deinit(struct pf_contexts *contexts);

/* Write errors are left in the stream. */
void pf_contexts_write_program(const struct pf_contexts *contexts, FILE *out);
void pf_contexts_write_redirections(const struct pf_contexts *contexts, FILE *out);

#endif
