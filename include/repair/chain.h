/* The callers of a stack, as a list that can be compared with another. */
#ifndef PF_REPAIR_CHAIN_H
#define PF_REPAIR_CHAIN_H

#include "repair/inference.h"

#define PF_MAX_CHAIN (PF_MAX_LOST + PF_MAX_ANCHORS)

/* Innermost first, as far as the anchors go. */
struct pf_chain {
	size_t lost; /* the first so many returned during the skid */
	size_t count;
	uint64_t last_slot; /* of the outermost return address; 0 if that is a lost one */
	struct {
		const struct pf_function *function; /* NULL where there is no call */
		uint64_t pc;
	} items[PF_MAX_CHAIN];
};

void pf_chain_of_class(const struct pf_inference *inference, const struct pf_class *class,
		       struct pf_chain *ret);

/* The likeliest callers at the interrupt. */
void pf_chain_of_capture(const struct pf_inference *inference, struct pf_chain *ret);

bool pf_chain_holds(const struct pf_chain *chain, const struct pf_function *function);

/* Whether that caller is a known function, and none nearer the leaf is the same. */
bool pf_chain_is_innermost(const struct pf_chain *chain, size_t index);

/* Whether the recorded sample unwinds to the same functions, all the way up. */
bool pf_chain_is_recorded(const struct pf_inference *inference, const struct pf_chain *chain);

#endif
