/*
 * Keeps the totals of a profile true to the probabilities.
 *
 * If every sample took its likeliest stack, a caller with a third of the probability in each would
 * get none. So each function and each call has a price, and a sample takes the choice whose worth
 * less its prices is highest. The prices are moved until, over a training set, each is chosen as
 * often as its probabilities add up to. As a price rises, the samples that lose least change first.
 * Giving up the recorded stack has a price too, which rises until few are expected to be harmed.
 *
 * Sums are in whole numbers and all prices move at once, so the order of samples does not matter.
 */
#ifndef PF_REPAIR_BALANCE_H
#define PF_REPAIR_BALANCE_H

#include "base/error.h"
#include "repair/choices.h"

struct pf_balance {
	struct pf_memo prices;
	struct pf_memo samples;	    /* of the training set */
	atomic_size_t sample_count; /* with those that have nothing to choose from */
	float harm_price;	    /* for each unit that a choice spares */
};

void pf_balance_init(struct pf_balance *balance);
void pf_balance_deinit(struct pf_balance *balance);

/* Forgets the prices, for a new training set. */
void pf_balance_clear(struct pf_balance *balance);

/* From any thread. */
struct pf_error *pf_balance_add(struct pf_balance *balance, uint32_t event,
				const struct pf_choices *choices);

void pf_balance_settle(struct pf_balance *balance);

/* The sample must have a choice. */
const struct pf_choice *pf_balance_choose(const struct pf_balance *balance, uint32_t event,
					  const struct pf_choices *choices);

#endif
