/* From an answer to the stack that is to be written. */
#ifndef PF_REPAIR_BUILD_H
#define PF_REPAIR_BUILD_H

#include "search/answer.h"

void pf_build_stack(const struct pf_query *query, const struct pf_class *class,
		    struct pf_stack *ret);

/* The leaf, and as many callers as have at least the probability `certain`. */
void pf_build_cut(const struct pf_answer *answer, double certain, struct pf_stack *ret);

#endif
