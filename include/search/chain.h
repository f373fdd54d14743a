/*
 * Finds the anchors in a chain of frame pointers. All are live, but one may be lacking: where the
 * interrupt fell in a prologue or a frameless leaf, RBP was still the caller's. The calls that the
 * chain may have skipped are then anchors too.
 *
 * A chain has no addresses of slots, so entry i is given slot 16 i + 8, and a skipped call slot 8.
 */
#ifndef PF_SEARCH_CHAIN_H
#define PF_SEARCH_CHAIN_H

#include "model/query.h"

static inline size_t pf_chain_entry_of_slot(uint64_t slot)
{
	return slot / (2 * (uint64_t)PF_WORD);
}

/* A skid is taken to have stopped outside, unless this finds that its stop can be followed. */
void pf_find_anchors_in_chain(const struct pf_model *model, struct pf_query *query);

#endif
