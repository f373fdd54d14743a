/* The sampled instruction, and where it stands in its function. */
#ifndef PF_DEDUCE_LEAF_H
#define PF_DEDUCE_LEAF_H

#include "code/summary.h"
#include "deduce/observation.h"

struct pf_leaf {
	const struct pf_region *region;
	uint64_t vaddr;
	struct pf_function *function;
	const struct pf_row *row;
	struct pf_insn insn; /* of length 0 if it does not decode */
};

/* False if there is no CFI at that address; `region` is set either way. */
bool pf_leaf_find(const struct pf_space *space, uint64_t ip, struct pf_leaf *ret);

/* NULL if the function does not decode up to the leaf. Most one-step samples do without. */
static inline const struct pf_frame_state *pf_leaf_state(const struct pf_leaf *leaf)
{
	return pf_state_at(leaf->function, leaf->vaddr);
}

/* 1 for a call, -1 for a ret. */
static inline int32_t pf_leaf_net_calls(const struct pf_leaf *leaf)
{
	return (leaf->insn.transfer == PF_TRANSFER_CALL) -
	       (leaf->insn.transfer == PF_TRANSFER_RETURN);
}

#endif
