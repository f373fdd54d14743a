/*
 * The return addresses that a sample holds, and how they chain up. In a dump many are stale: left
 * in unwritten parts of live frames. An anchor's parent is the return address of the frame that
 * made its call. Its frame is the one below it.
 */
#ifndef PF_MODEL_ANCHORS_H
#define PF_MODEL_ANCHORS_H

#include "deduce/returns.h"

#define PF_MAX_ANCHORS 192
#define PF_NO_ANCHOR (-1)

struct pf_anchor {
	struct pf_return to;
	uint64_t slot;
	uint64_t parent_slot;
	int parent;
	uint64_t id;	       /* a hash of its function and those above */
	bool may_be_innermost; /* the skid can have stopped in its frame */
	bool is_open;	       /* it has no parent, but may have one that was not read */
	bool is_contradicted;  /* its caller did not save the register that those above need */

	/* The value that a register must have on return here, for the frames above to unwind. */
	bool has_base;
	enum pf_reg base_reg;
	uint64_t base_value;

	/* Set by model/slots.h: the log odds that it and all above are live, by the dump alone. */
	float support;
};

struct pf_anchors {
	int count;    /* by rising slot; the last stands for all that were not read */
	int best;     /* the likeliest to be innermost */
	bool are_all; /* or else the dump was read only until a chain was sure */
	float most_support;
	struct pf_anchor items[PF_MAX_ANCHORS + 1];
};

static inline struct pf_anchor pf_anchor_at(uint64_t slot, struct pf_return to)
{
	return (struct pf_anchor){ .to = to, .slot = slot, .parent = PF_NO_ANCHOR };
}

/* Its support, next to the best one's. */
static inline float pf_anchor_lead(const struct pf_anchors *anchors, int index)
{
	return anchors->items[index].support - anchors->items[anchors->best].support;
}

/* How far below its return address a realigned frame may have its frame pointer. */
#define PF_MAX_REALIGNMENT 4096

/* A realigned frame pushes its CFA among the registers that it saves. */
static inline bool pf_is_cfa_under_rbp(const struct pf_capture *capture, uint64_t cfa)
{
	const int most_pushes = 6;
	uint64_t slot = capture->regs.value[PF_RBP];
	uint64_t word;

	if (cfa - slot > PF_MAX_REALIGNMENT)
		return false;
	for (int i = 0; i < most_pushes && pf_capture_read(capture, slot -= PF_WORD, &word); i++)
		if (word == cfa)
			return true;
	return false;
}

#endif
