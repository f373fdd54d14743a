/*
 * Keeps the totals of a profile true to the probabilities.
 *
 * If every sample took its likeliest stack, a caller with a third of the probability in each would
 * get none. So each function and each call has a price, and a sample takes the choice whose worth
 * less its prices is highest. The prices are moved until, over a training set, each is chosen as
 * often as its probabilities add up to. As a price rises, the samples that lose least change first.
 * Giving up the recorded stack has a price too, which rises until few are expected to be harmed.
 * All prices move at once, so the order of samples does not matter.
 */
#ifndef PF_REPAIR_BALANCE_H
#define PF_REPAIR_BALANCE_H

#include "repair/review.h"

/* Once the tilts are settled. */
void pf_balance_settle(struct pf_review *review);

/* The sample must have a choice. */
const struct pf_choice *pf_balance_choose(const struct pf_review *review, uint32_t event,
					  const struct pf_choices *choices);

#endif
