/* Cheap estimates of the paths term, by which the search skips stacks that cannot matter. */
#ifndef PF_SEARCH_BOUNDS_H
#define PF_SEARCH_BOUNDS_H

#include "model/query.h"

/* The weight of the sample under a stack about which nothing is known. Rules out hopeless anchors.
 */
float pf_typical_weight(const struct pf_model *model, struct pf_query *query);

/* What the calls and slots terms make of an anchor and all above it. */
float pf_anchor_scale(const struct pf_query *query, int index);

/* About the most that paths from the anchor's frame weigh, times the prior of their function. */
float pf_most_from_frame(const struct pf_model *model, const struct pf_query *query, int index);

/* About the most that they weigh from anywhere in this function. */
float pf_most_from_function(const struct pf_model *model, struct pf_query *query, int index,
			    const struct pf_function *function);

#endif
