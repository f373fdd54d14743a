/*
 * Keeps posteriors for as long as the model stays the same, so that the samples of a lesson's
 * review are not searched again when they are repaired. No result depends on what is kept.
 */
#ifndef PF_SEARCH_ANSWERS_H
#define PF_SEARCH_ANSWERS_H

#include "search/posterior.h"

/* From any thread. It must not be calibrated yet. */
void pf_answers_keep(struct pf_memo *answers, const struct pf_model *model,
		     const struct pf_query *query, const struct pf_posterior *posterior);

/* As pf_infer(), but it lists no candidates, and readies the query for no score. False if unknown.
 */
bool pf_answers_recall(const struct pf_memo *answers, const struct pf_model *model,
		       struct pf_query *query, struct pf_posterior *ret);

#endif
