#include "repair/balance.h"

#include <math.h>
#include <stdlib.h>

#include "base/array.h"

/* Counts are in these parts of a sample. */
#define UNIT 4096
#define ROUNDS 48
#define FIRST_STEP 0.02F
#define STEP_GROWTH 1.2F
#define LARGEST_STEP 0.1F
#define LARGEST_PRICE 0.6F
/* Spoiling a stack that was right costs so many misses, or more if too many are expected. */
#define LEAST_HARM_PRICE 2.0F
#define MOST_HARM_PRICE 100.0F
#define HARM_BUDGET 0.0025F /* of the inferred samples */
#define HARM_GROWTH 1.2F
/* The true total strays from the summed probabilities too: a nearer match only costs stacks. */
#define TOLERATED_DEVIATIONS 2.0F
#define LEAST_TOLERANCE 2.0F /* samples */

struct price {
	struct pf_key key;
	atomic_int_fast64_t expected;
	atomic_int_fast64_t variance; /* of the true total */
	int64_t chosen;
	float value;
	float step; /* the last one, with its sign */
};

struct kept_choice {
	float worth;
	float spares;
	uint32_t price_count;
	struct price *const *prices;
};

struct kept_choices {
	struct pf_key key;
	size_t count;
	struct kept_choice items[PF_MAX_CHOICES];
};

void pf_balance_init(struct pf_balance *balance)
{
	pf_memo_init(&balance->prices);
	pf_memo_init(&balance->samples);
	pf_balance_clear(balance);
}

void pf_balance_deinit(struct pf_balance *balance)
{
	pf_memo_deinit(&balance->prices);
	pf_memo_deinit(&balance->samples);
}

void pf_balance_clear(struct pf_balance *balance)
{
	pf_memo_clear(&balance->prices);
	balance->sample_count = 0;
	balance->harm_price = LEAST_HARM_PRICE;
}

static struct pf_key key_of(uint32_t event, const struct pf_priced *priced)
{
	return PF_KEY(priced->caller,
		      pf_hash_mix((uintptr_t)priced->callee, (uint64_t)event << 48));
}

static bool keep_choice(struct pf_balance *balance, uint32_t event, const struct pf_choice *choice,
			struct kept_choice *ret)
{
	struct price *prices[PF_MAX_PRICED];

	for (size_t i = 0; i < choice->priced_count; i++) {
		prices[i] =
			pf_memo_need(&balance->prices,
				     &(struct price){ .key = key_of(event, &choice->priced[i]) },
				     sizeof(struct price));
		if (!prices[i])
			return false;
		prices[i]->expected += lroundf(choice->probability * UNIT);
		prices[i]->variance +=
			lroundf(choice->probability * (1 - choice->probability) * UNIT);
	}
	*ret = (struct kept_choice){ choice->worth, choice->spares, (uint32_t)choice->priced_count,
				     pf_memo_keep(&balance->samples, prices,
						  choice->priced_count * sizeof(prices[0])) };
	return ret->prices;
}

struct pf_error *pf_balance_add(struct pf_balance *balance, uint32_t event,
				const struct pf_choices *choices)
{
	struct kept_choices kept = { .key = PF_KEY(balance->sample_count++, 0),
				     .count = choices->count };

	if (choices->count < 2)
		return NULL;
	for (size_t i = 0; i < choices->count; i++)
		if (!keep_choice(balance, event, &choices->items[i], &kept.items[i]))
			return pf_error_no_memory();
	return pf_memo_add(&balance->samples, &kept, sizeof(kept)) ? NULL : pf_error_no_memory();
}

static size_t highest(const float *values, size_t count)
{
	size_t best = 0;

	for (size_t i = 1; i < count; i++)
		best = values[i] > values[best] ? i : best;
	return best;
}

/* Returns the harm that is risked. */
static int64_t count_choice(const struct pf_balance *balance, const struct kept_choices *choices)
{
	float net[PF_MAX_CHOICES];
	float at_stake = 0;

	for (size_t i = 0; i < choices->count; i++) {
		at_stake += choices->items[i].spares;
		net[i] = choices->items[i].worth + balance->harm_price * choices->items[i].spares;
		for (size_t at = 0; at < choices->items[i].price_count; at++)
			net[i] -= choices->items[i].prices[at]->value;
	}

	const struct kept_choice *chosen = &choices->items[highest(net, choices->count)];

	for (size_t at = 0; at < chosen->price_count; at++)
		chosen->prices[at]->chosen += UNIT;
	return chosen->spares > 0 ? 0 : lroundf(at_stake * UNIT);
}

/* Steps grow while they go one way, and halve when they turn. */
static void move_price(struct price *price)
{
	float excess = (float)(price->chosen - price->expected) / UNIT;
	float deviation = sqrtf((float)price->variance / UNIT);
	float size = fabsf(price->step);

	price->chosen = 0;
	if (fabsf(excess) <= fmaxf(LEAST_TOLERANCE, TOLERATED_DEVIATIONS * deviation))
		return;
	if (size == 0)
		size = FIRST_STEP;
	else
		size = excess * price->step > 0 ? PF_MIN(size * STEP_GROWTH, LARGEST_STEP)
						: size / 2;
	price->step = copysignf(size, excess);
	price->value = fminf(fmaxf(price->value + price->step, -LARGEST_PRICE), LARGEST_PRICE);
}

void pf_balance_settle(struct pf_balance *balance)
{
	const struct kept_choices *choices;
	struct price *price;

	for (int round = 0; round < ROUNDS; round++) {
		int64_t harm = 0;

		for (size_t at = 0; (choices = pf_memo_next(&balance->samples, &at));)
			harm += count_choice(balance, choices);
		if ((float)harm > HARM_BUDGET * UNIT * (float)balance->sample_count)
			balance->harm_price =
				fminf(balance->harm_price * HARM_GROWTH, MOST_HARM_PRICE);
		for (size_t at = 0; (price = pf_memo_next(&balance->prices, &at));)
			move_price(price);
	}
	pf_memo_clear(&balance->samples);
}

const struct pf_choice *pf_balance_choose(const struct pf_balance *balance, uint32_t event,
					  const struct pf_choices *choices)
{
	float net[PF_MAX_CHOICES];

	for (size_t i = 0; i < choices->count; i++) {
		const struct pf_choice *choice = &choices->items[i];

		net[i] = choice->worth + balance->harm_price * choice->spares;
		for (size_t at = 0; choices->count > 1 && at < choice->priced_count; at++) {
			const struct price *price =
				pf_memo_find(&balance->prices, key_of(event, &choice->priced[at]));

			net[i] -= price ? price->value : 0;
		}
	}
	return &choices->items[highest(net, choices->count)];
}
