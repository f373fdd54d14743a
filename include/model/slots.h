/*
 * The slots term: the odds that the return addresses which a stack takes for live are not stale,
 * and that the slots of its lost ones hold what they do.
 */
#ifndef PF_MODEL_SLOTS_H
#define PF_MODEL_SLOTS_H

#include "model/query.h"

/* Sets an anchor's support, once every anchor above it has one. */
void pf_slots_weigh(const struct pf_model *model, struct pf_query *query, int index);

/* The same in a chain, whose entries are all live. `is_skipped` is said of a call that it lacks. */
void pf_slots_weigh_entry(const struct pf_model *model, struct pf_query *query, int index,
			  bool is_skipped);

/* Once all have been weighed: allows for chains that are stale as a whole, and finds the best. */
void pf_slots_settle(const struct pf_model *model, struct pf_query *query);

float pf_slots_term(const struct pf_model *model, const struct pf_query *query,
		    const struct pf_hypothesis *stack);

/* Whether the call may lead to a function with a fixed frame of at least that size. */
bool pf_may_make_frame(const struct pf_model *model, const struct pf_query *query,
		       const struct pf_call *call, uint64_t size);

#endif
