/*
 * What the code says of a chain of frame pointers. The kernel writes the interrupt's IP, and then
 * the word above each saved RBP. So the caller of a function that has no frame is left out, and
 * nothing is real past one that uses RBP for something else.
 */
#ifndef PF_DEDUCE_CHAIN_H
#define PF_DEDUCE_CHAIN_H

#include "deduce/leaf.h"
#include "unwind/unwind.h"

/* The kernel's usual limit, and perf's. */
#define PF_PERF_MAX_STACK 127

static inline bool pf_has_frame_pointer(struct pf_frame_state state)
{
	return state.rbp == 2 * PF_WORD || state.rbp == PF_RBP_REALIGNED || pf_frames_callee(state);
}

bool pf_frame_has_frame_pointer(const struct pf_frame *frame);

struct pf_chain_extent {
	size_t real; /* entries; the rest are garbage */
	/* The code without a frame pointer at which callers are lost, but for the leaf's; or NULL.
	 */
	const struct pf_region *frameless;
	bool has_gap; /* the chain goes on after them */
};

/* Also gives the first real entries as frames; entry i has an SP of 16 (i + 1). */
struct pf_chain_extent pf_chain_extent(const struct pf_observation *observation,
				       struct pf_frame ret[PF_MAX_FRAMES]);

/*
 * The C library has no frame pointers, so a chain of them is whole once it gets to the library's
 * call of main or of a thread's function: one through a pointer, into another object.
 */
bool pf_is_outermost(const struct pf_frame *callee, const struct pf_frame *caller);

/* The sampled instruction's place in a chain that is late by one instruction, or by none. */
struct pf_chain_start {
	bool has_returned; /* the first entry is its return address */
	/* The second entry is the caller of the function here, if this has set up its frame. */
	uint64_t pc;
	const struct pf_frame_state *state; /* NULL if that cannot be read */
};

/* False if the chain is later than that. The leaf need not be readable. */
bool pf_deduce_chain_start(const struct pf_observation *observation, const struct pf_leaf *leaf,
			   struct pf_chain_start *ret);

#endif
