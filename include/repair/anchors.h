/*
 * The return addresses in a dump, and how they chain up, found without knowing the IP or the
 * registers that go with it. Many are stale: left in uninitialised parts of live frames.
 *
 * An anchor's parent is the return address of the frame that made its call. Its support is the log
 * odds that it and all above it were live, against all being stale.
 */
#ifndef PF_REPAIR_ANCHORS_H
#define PF_REPAIR_ANCHORS_H

#include "repair/model.h"
#include "repair/observation.h"
#include "repair/recorded.h"

#define PF_MAX_ANCHORS 192
#define PF_NO_ANCHOR (-1)

enum pf_anchor_kind {
	PF_ANCHOR_CALL,
	PF_ANCHOR_START,  /* of a signal handler's frames, or of a context's */
	PF_ANCHOR_OPAQUE, /* into code that is missing or has no CFI */
	PF_ANCHOR_BEYOND, /* stands for all that lie past the dump */
};

struct pf_anchor {
	enum pf_anchor_kind kind;
	uint64_t slot;
	uint64_t address;
	const struct pf_region *region;
	const struct pf_call *call;
	const struct pf_row *row;

	int parent;
	uint64_t parent_slot;
	int first_child;
	int next_sibling;
	int best_child; /* towards best_support */

	float support;
	float best_support; /* its own, or a descendant's */
	float link;	    /* the prior of its parent's call, given its function */
	uint64_t chain;	    /* a hash of its function and those above */

	/* The value that a register must have on return here, for the frames above to unwind. */
	bool has_base;
	enum pf_reg base_reg;
	uint64_t base_value;
};

struct pf_anchors {
	int count; /* by rising slot; the last is PF_ANCHOR_BEYOND */
	int best;
	struct pf_anchor items[PF_MAX_ANCHORS + 1];
};

/* Classifies one word. False if it cannot be a return address. */
bool pf_anchor_from_word(const struct pf_space *space, uint64_t word, struct pf_anchor *ret);

/* Reads the dump until `sure_chain` anchors have chained up, and no other chain is under way. */
void pf_find_anchors(const struct pf_model *model, const struct pf_observation *observation,
		     const struct pf_recorded *recorded, unsigned sure_chain,
		     struct pf_anchors *ret);

/* P(the frame was made at the anchor | the function runs in it). */
float pf_anchor_prior(const struct pf_model *model, const struct pf_anchor *anchor,
		      struct pf_function *callee);

#endif
