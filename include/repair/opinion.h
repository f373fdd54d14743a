/*
 * A second opinion on who calls a hot function.
 *
 * A skid stops in slow code more often than a sample falls there, so the shares at the stops are
 * not the samples'. But among the stops in one function, its callers are about as frequent as among
 * its samples, and there the dump shows them. Where the posteriors add up to something else, the
 * model is wrong about a caller: that one gets a tilt (search/tilt.h), as far as the stops are
 * surer than the model.
 */
#ifndef PF_REPAIR_OPINION_H
#define PF_REPAIR_OPINION_H

#include "repair/review.h"

/* From any thread: one sample of a long skid. */
struct pf_error *pf_opinion_add(struct pf_review *review, const struct pf_model *model,
				const struct pf_query *query, const struct pf_choices *choices);

/* Sets the review's tilts. */
struct pf_error *pf_opinion_settle(struct pf_review *review);

#endif
