/* The log probability of any stack, as a sum of terms. docs/model.md has the equation. */
#ifndef PF_MODEL_SCORE_H
#define PF_MODEL_SCORE_H

#include "model/query.h"
#include "model/terms.h"

struct pf_score {
	float terms[PF_TERM_COUNT];
	pf_lanes paths; /* that term's weight for each length of skid */
	uint64_t slot;	/* the anchor's; if that was not read, where it likeliest is */
};

/* Once its anchors have been weighed. The query does not change after this. */
void pf_query_complete(const struct pf_model *model, struct pf_query *query);

/* Returns the sum, which is up to a constant for the query; -INFINITY if the stack cannot be. */
float pf_score(const struct pf_model *model, const struct pf_query *query,
	       const struct pf_hypothesis *stack, struct pf_score *ret);

/* The same in two steps, as the registers term is slow, and seldom changes a clear answer. */
float pf_score_without_registers(const struct pf_model *model, const struct pf_query *query,
				 const struct pf_hypothesis *stack, struct pf_score *ret);
float pf_score_add_registers(const struct pf_model *model, const struct pf_query *query,
			     const struct pf_hypothesis *stack, struct pf_score *score);

#endif
