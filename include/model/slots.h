/*
 * The slots term: the odds that the return addresses which a stack takes for live are not stale,
 * and that the slots of its lost ones hold what they do.
 */
#ifndef PF_MODEL_SLOTS_H
#define PF_MODEL_SLOTS_H

#include "model/query.h"

/* Once its parent, and every anchor above it, has been weighed. */
void pf_slots_weigh(const struct pf_model *model, struct pf_anchors *anchors, int index);

/* The same for one that is surely live, if the skid stopped below it. */
void pf_slots_vouch(const struct pf_model *model, struct pf_anchors *anchors, int index);

/* Once all have been: finds the best, and what each gains from its descendants. */
void pf_slots_settle(const struct pf_model *model, struct pf_query *query);

float pf_slots_term(const struct pf_model *model, const struct pf_query *query,
		    const struct pf_hypothesis *stack);

/* The size of the caller's frame at a call; one with room for its saved registers if it varies. */
uint64_t pf_lost_frame_size(const struct pf_call *call);

#endif
