#include "repair/balance.h"

#include <math.h>

#include "base/array.h"

#define ROUNDS 48
#define FIRST_STEP 0.02F
#define STEP_GROWTH 1.2F
#define LARGEST_STEP 0.1F
#define LARGEST_PRICE 0.9F
#define MOST_HARM_PRICE 100.0F
#define HARM_BUDGET 0.0025F /* of the inferred samples */
#define HARM_GROWTH 1.2F
/* The true total strays from the summed probabilities too: a nearer match only costs stacks. */
#define TOLERATED_DEVIATIONS 2.0F
#define LEAST_TOLERANCE 2.0F /* samples */
/* Samples with equal probabilities must not all tip at one price. */
#define TIE_SPREAD 0.05F
/* No stack less likely than this, next to the best, is chosen for the sake of totals. */
#define CLOSE_RATIO 0.05F
/* Harm counts for more where only a depth of recursion changes, which moves no share. */
#define RECURSION_HARM 2.5F

/* A stack that is likely enough is not traded for the sake of totals. */
static bool may_choose(const struct pf_odds *one, const struct pf_odds *best, float recorded,
		       float min_confidence)
{
	if (recorded >= PF_KEEP_RECORDED)
		return one->is_recorded;
	if (best->probability >= min_confidence)
		return one == best;
	return one->is_recorded || one->probability >= CLOSE_RATIO * best->probability;
}

/* The index of the choice whose worth less its cost is highest. *ret_harm is the harm risked. */
static size_t choose(const struct pf_review *review, const struct pf_odds *odds, const float *costs,
		     size_t count, float min_confidence, float *ret_harm)
{
	const struct pf_odds *best = odds;
	float recorded = 0;
	float most = -INFINITY;
	size_t chosen = 0;

	for (size_t i = 0; i < count; i++) {
		best = odds[i].share > best->share ? &odds[i] : best;
		recorded += odds[i].is_recorded ? odds[i].probability : 0;
	}
	*ret_harm = 0;
	for (const struct pf_odds *one = odds; one < odds + count; one++) {
		float harm = one->changes_shares || best->changes_shares ? 1 : RECURSION_HARM;
		/* A tilt is no reason to risk a stack that the sample itself speaks for. */
		float spares =
			one->is_recorded ? harm * PF_MAX(one->probability, one->untilted) : 0;
		float net = one->probability + TIE_SPREAD * one->lot + review->harm_price * spares -
			    costs[one - odds];

		*ret_harm += spares;
		if (may_choose(one, best, recorded, min_confidence) && net > most) {
			most = net;
			chosen = (size_t)(one - odds);
		}
	}
	*ret_harm = odds[chosen].is_recorded ? 0 : *ret_harm;
	return chosen;
}

/* Returns the harm that is risked. */
static int64_t count_choice(const struct pf_review *review, const struct pf_kept_choices *choices)
{
	struct pf_odds odds[PF_MAX_CHOICES] = { 0 };
	float costs[PF_MAX_CHOICES] = { 0 };
	float harm;

	for (size_t i = 0; i < choices->count; i++) {
		odds[i] = choices->items[i].odds;
		for (size_t at = 0; at < choices->items[i].account_count; at++)
			costs[i] += choices->items[i].accounts[at]->price;
	}

	const struct pf_kept_choice *chosen = &choices->items[choose(
		review, odds, costs, choices->count, choices->min_confidence, &harm)];

	for (size_t at = 0; at < chosen->account_count; at++)
		chosen->accounts[at]->chosen += (int64_t)PF_ACCOUNT_UNIT;
	return (int64_t)(harm * PF_ACCOUNT_UNIT);
}

/* Steps grow while they go one way, and halve when they turn. False if the price stays. */
static bool move_price(struct pf_account *account)
{
	float excess = (float)(account->chosen - account->expected) / PF_ACCOUNT_UNIT;
	float deviation = sqrtf((float)account->variance / PF_ACCOUNT_UNIT);
	float size = fabsf(account->step);
	float before = account->price;

	account->chosen = 0;
	if (fabsf(excess) <= PF_MAX(LEAST_TOLERANCE, TOLERATED_DEVIATIONS * deviation))
		return false;
	if (size == 0)
		size = FIRST_STEP;
	else
		size = excess * account->step > 0 ? PF_MIN(size * STEP_GROWTH, LARGEST_STEP)
						  : size / 2;
	account->step = copysignf(size, excess);
	account->price = PF_MIN(PF_MAX(before + account->step, -LARGEST_PRICE), LARGEST_PRICE);
	return account->price != before;
}

void pf_balance_settle(struct pf_review *review)
{
	struct pf_odds odds[PF_MAX_CHOICES] = { 0 };
	struct pf_account *account;
	bool has_moved = true;

	for (size_t at = 0; (account = pf_memo_next(&review->accounts, &at));)
		account->expected = account->variance = 0;
	for (struct pf_kept_choices *one = review->samples; one; one = one->next) {
		pf_review_sum_up(one, odds);
		for (size_t i = 0; i < one->count; i++)
			one->items[i].odds = odds[i];
	}
	for (int round = 0; round < ROUNDS && has_moved; round++) {
		int64_t harm = 0;

		for (const struct pf_kept_choices *one = review->samples; one; one = one->next)
			harm += count_choice(review, one);
		has_moved =
			(float)harm > HARM_BUDGET * PF_ACCOUNT_UNIT * (float)review->sample_count;
		if (has_moved)
			review->harm_price =
				PF_MIN(review->harm_price * HARM_GROWTH, MOST_HARM_PRICE);
		for (size_t at = 0; (account = pf_memo_next(&review->accounts, &at));)
			has_moved |= move_price(account);
	}
	review->samples = NULL;
	pf_memo_clear(&review->room);
}

const struct pf_choice *pf_balance_choose(const struct pf_review *review, uint32_t event,
					  const struct pf_choices *choices)
{
	struct pf_odds odds[PF_MAX_CHOICES] = { 0 };
	float costs[PF_MAX_CHOICES] = { 0 };
	float harm;

	for (size_t i = 0; i < choices->count; i++) {
		const struct pf_choice *choice = &choices->items[i];

		odds[i] = choice->odds;
		for (size_t at = 0; choices->count > 1 && at < choice->priced_count; at++) {
			const struct pf_account *account = pf_memo_find(
				&review->accounts, pf_account_key(event, choice->priced[at]));

			costs[i] += account ? account->price : 0;
		}
	}
	return &choices->items[choose(review, odds, costs, choices->count,
				      (float)choices->min_confidence, &harm)];
}
