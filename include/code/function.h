/*
 * A function is what one FDE covers, or one PLT stub or thunk. So a cold part is a function of its
 * own, as it is in a profile, and stripped objects need no symbols.
 */
#ifndef PF_CODE_FUNCTION_H
#define PF_CODE_FUNCTION_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct pf_object;

/* What says where a function's frame is. The first that covers it counts. */
enum pf_frame_source {
	PF_FROM_EH_FRAME,
	PF_FROM_DEBUG_FRAME,
	/* No reader uses these two; see pf_object_read_bare_code(). */
	PF_FROM_SFRAME,
	PF_FROM_INSTRUCTIONS,
};

struct pf_function {
	struct pf_object *object;
	uint64_t start;
	uint32_t size;
	uint8_t source; /* enum pf_frame_source */
	bool is_stub;
	bool is_bare_thunk;    /* it has no CFI, so readers take RBP for its frame pointer */
	bool is_signal_return; /* the trampoline to which a signal handler returns */
	_Atomic(const struct pf_summary *) summary; /* read it through pf_function_summary() */
	_Atomic(const struct pf_flow *) flow;	    /* and this through pf_function_flow() */
};

/* Sorted and disjoint. */
struct pf_function *pf_object_functions(struct pf_object *object, size_t *ret_count);

/* The function that covers vaddr, or NULL. */
struct pf_function *pf_function_at(struct pf_object *object, uint64_t vaddr);

static inline bool pf_function_covers(const struct pf_function *function, uint64_t vaddr)
{
	return vaddr - function->start < function->size;
}

/* An order that is the same in every run. */
int pf_function_compare(const struct pf_function *a, const struct pf_function *b);

#endif
