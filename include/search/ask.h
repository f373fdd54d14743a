/*
 * The way of one sample: to a deduction, or else to a query and its posterior. It knows no policy,
 * and serves the training and the repair alike.
 */
#ifndef PF_SEARCH_ASK_H
#define PF_SEARCH_ASK_H

#include "search/answer.h"

/* The sample must have been read. */
void pf_answer_for(const struct pf_asker *asker, const struct pf_late_sample *sample,
		   struct pf_answer *ret);

#endif
