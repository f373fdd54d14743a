/* The callers of a stack, as a list that can be compared with another. */
#ifndef PF_SEARCH_LINEAGE_H
#define PF_SEARCH_LINEAGE_H

#include "model/query.h"

#define PF_MAX_LINEAGE (PF_MAX_LOST + PF_MAX_ANCHORS)

/* Innermost first, as far as the anchors go. */
struct pf_lineage {
	size_t lost; /* the first so many returned during the skid */
	size_t count;
	uint64_t last_slot; /* of the outermost return address; 0 if that is a lost one */
	struct {
		const struct pf_function *function; /* NULL where there is no call */
		uint64_t pc;
	} items[PF_MAX_LINEAGE];
};

void pf_lineage_of(const struct pf_query *query, const struct pf_hypothesis *stack,
		   struct pf_lineage *ret);

/* The likeliest callers at the interrupt. */
void pf_lineage_of_capture(const struct pf_query *query, struct pf_lineage *ret);

bool pf_lineage_holds(const struct pf_lineage *lineage, const struct pf_function *function);

/* Whether that caller is a known function, and none nearer the leaf is the same. */
bool pf_lineage_is_innermost(const struct pf_lineage *lineage, size_t index);

/* Whether the recorded sample unwinds to the same functions, all the way up. */
bool pf_lineage_is_recorded(const struct pf_query *query, const struct pf_lineage *lineage);

#endif
