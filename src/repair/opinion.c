#include "repair/opinion.h"

#include <math.h>

#include "base/array.h"
#include "model/branches.h"
#include "search/tilt.h"

/* A dump is not always read further. */
#define NEAREST_CALLERS 4
#define FEWEST_STOPS 8.0F
/* In log odds: how far the model is usually off about a caller, and the stops are. */
#define MODEL_ERROR 0.9F
#define STOPS_ERROR 0.2F
#define ROUNDS 20
/* Callers that go together each take the whole step. */
#define DAMPING 0.4F
#define LONGEST_STEP 0.5F
#define LARGEST_TILT 100.0F

enum moment {
	AT_SAMPLE,
	AT_STOP,
	MOMENTS,
};

/* Of one caller above one function; or without a caller, of all that is in the function. */
struct presence {
	struct pf_key key;
	const struct pf_function *function;
	const struct pf_function *caller;
	uint32_t event;
	atomic_int_fast64_t counts[MOMENTS];
};

/* What the stops say of one caller, summed over the functions below it. */
struct opinion {
	struct pf_tilt tilt;
	struct pf_account *account;
	int64_t wanted; /* more than is expected; and once that is known, in all */
	int64_t noise;	/* its variance */
	int64_t slope;	/* its change for a unit of log odds */
};

static struct pf_key key_of(uint32_t event, const struct pf_function *function,
			    const struct pf_function *caller)
{
	return pf_account_key(event, (struct pf_priced){ function, caller });
}

static bool count_one(struct pf_memo *presences, uint32_t event, const struct pf_function *function,
		      const struct pf_function *caller, enum moment moment, float weight)
{
	const struct presence blank = { key_of(event, function, caller), function, caller,
					.event = event };
	struct presence *presence = pf_memo_need(presences, &blank, sizeof(blank));

	if (presence)
		presence->counts[moment] += lrintf(weight * PF_ACCOUNT_UNIT);
	return presence;
}

/* A recursion counts once. */
static size_t count_nearest(const struct pf_function *callee, const struct pf_callers *callers)
{
	size_t count = 0;

	for (size_t others = 0; count < callers->count && others < NEAREST_CALLERS; count++) {
		others += callers->items[count].function != callee;
		callee = callers->items[count].function;
	}
	return count;
}

static bool count_callers(struct pf_memo *presences, const struct pf_query *query,
			  const struct pf_function *function, const struct pf_hypothesis *stack,
			  enum moment moment, float weight)
{
	uint32_t event = query->observation->event;
	bool is_kept = count_one(presences, event, function, NULL, moment, weight);
	struct pf_callers callers;

	pf_callers_of(query, stack, &callers);
	callers.count = count_nearest(function, &callers);
	for (size_t i = 0; i < callers.count; i++)
		if (callers.items[i].function != function && pf_caller_is_outermost(&callers, i))
			is_kept &= count_one(presences, event, function, callers.items[i].function,
					     moment, weight);
	return is_kept;
}

/* Where it is not known, one of those that the call leads to, by lot. NULL if there is none. */
static const struct pf_function *function_at_stop(const struct pf_model *model,
						  const struct pf_query *query, int innermost,
						  float lot)
{
	const struct pf_edges *callees =
		pf_counts_callees(model->counts, query->anchors.items[innermost].to.call);

	if (query->stop.function)
		return query->stop.function;
	lot *= callees->own_hits;
	for (size_t i = 0; i < callees->count; i++)
		if ((lot -= callees->items[i]->own_hits) <= 0)
			return callees->items[i]->callee;
	return NULL;
}

static bool count_stop(struct pf_memo *presences, const struct pf_model *model,
		       const struct pf_query *query, const struct pf_choice *choice, float weight)
{
	int innermost = choice->class->likeliest->stack.innermost;
	const struct pf_hypothesis stack = { .anchor = innermost, .innermost = innermost };
	const struct pf_function *function =
		function_at_stop(model, query, innermost, choice->odds.lot);

	return !function || !pf_function_is_hot(model, function) ||
	       count_callers(presences, query, function, &stack, AT_STOP, weight);
}

struct pf_error *pf_opinion_add(struct pf_review *review, const struct pf_model *model,
				const struct pf_query *query, const struct pf_choices *choices)
{
	struct pf_memo *presences = &review->presences;
	bool is_hot = pf_function_is_hot(model, query->leaf->function);
	bool is_kept = true;
	float at_stop = 0;

	for (size_t i = 0; i < choices->count; i++) {
		const struct pf_hypothesis *stack = &choices->items[i].class->likeliest->stack;
		float share = choices->items[i].odds.share;

		if (is_hot)
			is_kept &= count_callers(presences, query, query->leaf->function, stack,
						 AT_SAMPLE, share);
		/* Most choices agree on the stop. */
		at_stop += share;
		if (i + 1 < choices->count &&
		    choices->items[i + 1].class->likeliest->stack.innermost == stack->innermost)
			continue;
		is_kept &= count_stop(presences, model, query, &choices->items[i], at_stop);
		at_stop = 0;
	}
	return is_kept ? NULL : pf_error_no_memory();
}

static float samples_in(int64_t units)
{
	return (float)units / PF_ACCOUNT_UNIT;
}

static bool add_opinion(struct pf_review *review, const struct presence *one)
{
	const struct presence *all =
		pf_memo_find(&review->presences, key_of(one->event, one->function, NULL));
	const struct opinion blank = {
		.tilt = { PF_KEY(one->caller, one->event), 1 },
		.account = pf_memo_find(&review->accounts, key_of(one->event, one->caller, NULL)),
	};

	if (!all || !blank.account || samples_in(all->counts[AT_STOP]) < FEWEST_STOPS)
		return true;

	struct opinion *opinion = pf_memo_need(&review->tilts, &blank, sizeof(blank));
	float samples = (float)all->counts[AT_SAMPLE];
	float stops = (float)all->counts[AT_STOP];
	float share = (float)(one->counts[AT_SAMPLE] + one->counts[AT_STOP]) / (samples + stops);
	float slope = samples * share * (1 - share);

	if (!opinion)
		return false;
	opinion->wanted +=
		(int64_t)(samples * (float)one->counts[AT_STOP] / stops) - one->counts[AT_SAMPLE];
	opinion->noise += (int64_t)(slope * samples / stops);
	opinion->slope += (int64_t)slope;
	return true;
}

/* One of Newton's steps towards the likeliest tilt, by the two errors. */
static void move_tilt(struct opinion *opinion)
{
	struct pf_account *account = opinion->account;
	float bias = STOPS_ERROR * samples_in(opinion->slope);
	float variance = 1 + samples_in(opinion->noise) + bias * bias;
	float slope = samples_in(account->variance);
	float stiffness = 1 / (MODEL_ERROR * MODEL_ERROR);
	float pull = slope * samples_in(opinion->wanted - account->expected) / variance -
		     stiffness * logf(account->tilt);
	float step = DAMPING * pull / (slope * slope / variance + stiffness);

	account->tilt *= expf(PF_MAX(PF_MIN(step, LONGEST_STEP), -LONGEST_STEP));
	account->tilt = PF_MAX(PF_MIN(account->tilt, LARGEST_TILT), 1 / LARGEST_TILT);
	opinion->tilt.factor = account->tilt;
	account->expected = account->variance = 0;
}

struct pf_error *pf_opinion_settle(struct pf_review *review)
{
	struct pf_odds odds[PF_MAX_CHOICES];
	const struct presence *presence;
	struct opinion *opinion;

	for (size_t at = 0; (presence = pf_memo_next(&review->presences, &at));)
		if (presence->caller && !add_opinion(review, presence))
			return pf_error_no_memory();
	for (int round = 0; round < ROUNDS && review->tilts.count; round++) {
		for (const struct pf_kept_choices *one = review->samples; one; one = one->next)
			pf_review_sum_up(one, odds);
		for (size_t at = 0; (opinion = pf_memo_next(&review->tilts, &at));) {
			opinion->wanted += round ? 0 : opinion->account->expected;
			move_tilt(opinion);
		}
	}
	return NULL;
}
