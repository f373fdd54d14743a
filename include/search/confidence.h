/*
 * The model's probability for its best stack is too high where callers may be missing from the
 * search. A logistic regression corrects it, from the model's own log odds, how many frames
 * returned, how often the lost functions show new callers, the count of the stack's rarest call,
 * how well the sample is explained, recursion, calls through pointers, whether the stop is known,
 * and how soon the leaf returns and how hot it is.
 */
#ifndef PF_SEARCH_CONFIDENCE_H
#define PF_SEARCH_CONFIDENCE_H

#include "search/posterior.h"

/* False unless there is a best stack after a long skid. */
bool pf_features_of_best(const struct pf_model *model, const struct pf_query *query,
			 const struct pf_posterior *posterior, float ret[PF_FEATURES_OF_BEST]);

void pf_calibrate(const struct pf_model *model, const struct pf_query *query,
		  struct pf_posterior *posterior);

#endif
