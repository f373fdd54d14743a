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

/* Once its anchors have been weighed, and before any score. */
void pf_query_prepare(const struct pf_model *model, struct pf_query *query);

/* Returns the sum, which is up to a constant for the query; -INFINITY if the stack cannot be. */
float pf_score(const struct pf_model *model, struct pf_query *query,
	       const struct pf_hypothesis *stack, struct pf_score *ret);

/* The frames that a hypothesis is made of: the leaf's, and the one that made `call` to another. */
struct pf_returned pf_returned_leaf(struct pf_function *leaf);
/* `prior` is that of the call, given the function below. */
struct pf_returned pf_returned_by(const struct pf_model *model, const struct pf_returned *below,
				  const struct pf_call *call, float prior);

#endif
