/* The callers of a stack, as a list that can be compared with another. */
#ifndef PF_SEARCH_CALLERS_H
#define PF_SEARCH_CALLERS_H

#include "model/model.h"
#include "model/query.h"

#define PF_MAX_CALLERS (PF_MAX_LOST + PF_MAX_ANCHORS)

/* Innermost first, as far as the anchors go. */
struct pf_callers {
	size_t lost; /* the first so many returned during the skid */
	size_t count;
	uint64_t last_slot; /* of the outermost return address; 0 if that is a lost one */
	struct {
		const struct pf_function *function; /* NULL where there is no call */
		uint64_t pc;
	} items[PF_MAX_CALLERS];
};

void pf_callers_of(const struct pf_query *query, const struct pf_hypothesis *stack,
		   struct pf_callers *ret);

/* The likeliest callers at the interrupt. */
void pf_callers_of_capture(const struct pf_model *model, const struct pf_query *query,
			   struct pf_callers *ret);

/*
 * For the audit: the recorded ones up to the first without CFI, past which readers guess. One is
 * left out if it has no sample, and no call names it.
 */
void pf_callers_to_keep(const struct pf_model *model, const struct pf_query *query,
			struct pf_callers *ret);

bool pf_callers_include(const struct pf_callers *callers, const struct pf_function *function);

/* Whether that caller is a known function, and none further up is the same. */
bool pf_caller_is_outermost(const struct pf_callers *callers, size_t index);

/* Whether the recorded sample unwinds to the same functions, all the way up. */
bool pf_callers_are_recorded(const struct pf_query *query, const struct pf_callers *callers);

#endif
