/*
 * A dump from after a switch of stacks says nothing of the sampled stack, nor does a chain from
 * code that has reused RBP. But a function's other samples are a fair draw of its callers, so one
 * of them lends its stack.
 */
#ifndef PF_LEARN_PRECEDENTS_H
#define PF_LEARN_PRECEDENTS_H

#include "base/memo.h"
#include "deduce/observation.h"
#include "unwind/unwind.h"

struct pf_precedent {
	uint64_t identity;  /* of its sample */
	uint64_t functions; /* a hash */
	uint64_t root;	    /* its RSP */
	size_t count;
	struct {
		uint64_t pc;
		uint64_t below_root; /* its RSP */
	} callers[];
};

/* From any thread. `frames` go from the function's own to the root. A few are kept, by lot. */
void pf_precedents_add(struct pf_memo *precedents, uint64_t identity, const struct pf_frame *frames,
		       size_t count);

/* NULL if there is none. *ret_chance is that a further sample has the same functions. */
const struct pf_precedent *pf_precedents_draw(const struct pf_memo *precedents,
					      const struct pf_observation *observation,
					      uint64_t function_address, double *ret_chance);

#endif
