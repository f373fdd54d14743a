#include "repair/review.h"

#include <math.h>

#include "base/array.h"
#include "search/tilt.h"

/* Spoiling a stack that was right costs so many misses, or more if too many are expected. */
#define LEAST_HARM_PRICE 2.0F

void pf_review_init(struct pf_review *review)
{
	pf_memo_init(&review->accounts);
	pf_memo_init(&review->presences);
	pf_memo_init(&review->tilts);
	pf_memo_init(&review->room);
	pf_review_clear(review);
}

void pf_review_deinit(struct pf_review *review)
{
	pf_memo_deinit(&review->accounts);
	pf_memo_deinit(&review->presences);
	pf_memo_deinit(&review->tilts);
	pf_memo_deinit(&review->room);
}

void pf_review_clear(struct pf_review *review)
{
	pf_memo_clear(&review->accounts);
	pf_memo_clear(&review->presences);
	pf_memo_clear(&review->tilts);
	pf_memo_clear(&review->room);
	review->samples = NULL;
	review->sample_count = 0;
	review->harm_price = LEAST_HARM_PRICE;
}

static bool keep_choice(struct pf_review *review, uint32_t event, const struct pf_choice *choice,
			struct pf_account **room, struct pf_kept_choice *ret)
{
	*ret = (struct pf_kept_choice){ choice->odds, choice->priced_count, room };
	for (size_t i = 0; i < choice->priced_count; i++) {
		const struct pf_account blank = { pf_account_key(event, choice->priced[i]),
						  .tilt = 1 };

		room[i] = pf_memo_need(&review->accounts, &blank, sizeof(blank));
		if (!room[i])
			return false;
	}
	return true;
}

struct pf_error *pf_review_add(struct pf_review *review, uint32_t event,
			       const struct pf_choices *choices)
{
	size_t accounts = 0;

	review->sample_count++;
	if (choices->count < 2)
		return NULL;
	for (size_t i = 0; i < choices->count; i++)
		accounts += choices->items[i].priced_count;

	struct pf_kept_choices *kept = pf_memo_allocate(
		&review->room, sizeof(*kept) + choices->count * sizeof(kept->items[0]) +
				       accounts * sizeof(struct pf_account *));

	if (!kept)
		return pf_error_no_memory();

	struct pf_account **room = (void *)(kept->items + choices->count);

	kept->min_confidence = (float)choices->min_confidence;
	kept->count = choices->count;
	for (size_t i = 0; i < choices->count; room += choices->items[i++].priced_count)
		if (!keep_choice(review, event, &choices->items[i], room, &kept->items[i]))
			return pf_error_no_memory();
	kept->next = atomic_exchange(&review->samples, kept);
	return NULL;
}

static void tilt_odds(const struct pf_kept_choices *choices, struct pf_odds *ret)
{
	struct pf_tilted stacks[PF_MAX_CHOICES];

	for (size_t i = 0; i < choices->count; i++) {
		const struct pf_kept_choice *choice = &choices->items[i];

		stacks[i] = (struct pf_tilted){ choice->odds.share, choice->odds.probability, 1 };
		for (size_t at = 0; at < choice->account_count; at++)
			stacks[i].factor *= choice->accounts[at]->tilt;
	}
	pf_tilt_all(stacks, choices->count);
	for (size_t i = 0; i < choices->count; i++) {
		ret[i] = choices->items[i].odds;
		ret[i].share = (float)stacks[i].weight;
		ret[i].probability = (float)stacks[i].probability;
	}
}

void pf_review_sum_up(const struct pf_kept_choices *choices, struct pf_odds ret[PF_MAX_CHOICES])
{
	tilt_odds(choices, ret);
	for (size_t i = 0; i < choices->count; i++)
		for (size_t at = 0; at < choices->items[i].account_count; at++)
			choices->items[i].accounts[at]->in_sample += ret[i].share;
	for (size_t i = 0; i < choices->count; i++) {
		for (size_t at = 0; at < choices->items[i].account_count; at++) {
			struct pf_account *account = choices->items[i].accounts[at];
			float units = account->in_sample * PF_ACCOUNT_UNIT;

			account->expected += lrintf(units);
			account->variance += lrintf(units * fabsf(1 - account->in_sample));
			account->in_sample = 0;
		}
	}
}
