#include "repair/choices.h"

#include <math.h>

#include "base/array.h"

#define LEAST_CHOICE 0.01
#define LEAST_RECORDED 1e-6
/* Samples with equal probabilities must not all tip at one price. */
#define TIE_SPREAD 0.05F
/* No stack less likely than this, next to the best, is chosen for the sake of totals. */
#define CLOSE_RATIO 0.15F
/* Harm counts for more where only a depth of recursion changes, which moves no share. */
#define RECURSION_HARM 2.5F

/* How many of the outermost callers two stacks share, and have from the dump. */
static size_t shared_callers(const struct pf_callers *a, const struct pf_callers *b)
{
	size_t count = 0;

	while (count < PF_MIN(a->count - a->lost, b->count - b->lost) &&
	       a->items[a->count - 1 - count].function == b->items[b->count - 1 - count].function)
		count++;
	return count;
}

static void add_priced(struct pf_choice *choice, const struct pf_function *caller,
		       const struct pf_function *callee)
{
	if (caller && choice->priced_count < PF_MAX_PRICED)
		choice->priced[choice->priced_count++] = (struct pf_priced){ caller, callee };
}

/* Children shares count a function once in each sample, wherever it stands. */
static void list_priced(const struct pf_function *leaf, const struct pf_callers *callers,
			size_t shared, struct pf_choice *choice)
{
	const struct pf_function *callee = leaf;

	choice->priced_count = 0;
	for (size_t i = 0; i < callers->count && i + shared <= callers->count; i++) {
		const struct pf_function *function = callers->items[i].function;

		if (i + shared < callers->count && function != leaf &&
		    pf_caller_is_outermost(callers, i))
			add_priced(choice, function, NULL);
		if (callee)
			add_priced(choice, function, callee);
		callee = function;
	}
}

static float worth_of(const struct pf_answer *answer, const struct pf_choice *choice, size_t rank)
{
	uint64_t draw = pf_hash_mix(pf_hash_mix(answer->query.observation->identity, rank), 0);

	if (!choice->is_recorded &&
	    choice->class->probability < CLOSE_RATIO * answer->posterior.classes[0].probability)
		return -INFINITY;
	return (float)choice->class->probability +
	       TIE_SPREAD * (float)(draw & UINT16_MAX) / UINT16_MAX;
}

static bool changes_shares(const struct pf_choice *choice)
{
	for (size_t i = 0; i < choice->priced_count; i++)
		if (!choice->priced[i].callee)
			return true;
	return false;
}

static float spared_by(const struct pf_choice *choice, const struct pf_choice *best)
{
	if (!choice->is_recorded)
		return 0;
	return (float)choice->class->probability *
	       (changes_shares(choice) || changes_shares(best) ? 1 : RECURSION_HARM);
}

/* A stack that is likely enough is not traded for the sake of totals. */
static void bind_if_settled(struct pf_choices *choices, double min_confidence)
{
	bool keeps = choices->recorded >= PF_KEEP_RECORDED;

	if (!keeps && choices->items[0].class->probability < min_confidence)
		return;
	for (size_t i = 0; i < choices->count; i++)
		if (keeps ? !choices->items[i].is_recorded : i > 0)
			choices->items[i].worth = -INFINITY;
}

void pf_choices_of(const struct pf_answer *answer, double min_confidence, struct pf_choices *ret)
{
	struct pf_callers stacks[PF_MAX_CHOICES + 1];
	float sum = 0;

	ret->recorded = 0;
	ret->shared = SIZE_MAX;
	ret->count = 0;
	for (const struct pf_class *class = answer->posterior.classes;
	     class < answer->posterior.classes + answer->posterior.count &&
	     class->probability >= LEAST_RECORDED;
	     class ++) {
		struct pf_callers *callers = &stacks[ret->count];

		pf_callers_of(&answer->query, &class->likeliest->stack, callers);

		bool is_recorded = pf_callers_are_recorded(&answer->query, callers);

		ret->recorded += is_recorded ? class->probability : 0;
		if (ret->count == PF_MAX_CHOICES ||
		    (ret->count && class->probability < LEAST_CHOICE))
			continue;
		ret->items[ret->count].class = class;
		ret->items[ret->count++].is_recorded = is_recorded;
		ret->shared = PF_MIN(ret->shared, shared_callers(&stacks[0], callers));
		sum += class->weight;
	}
	for (size_t i = 0; i < ret->count; i++) {
		struct pf_choice *choice = &ret->items[i];

		choice->probability = choice->class->weight / sum;
		choice->worth = worth_of(answer, choice, i);
		list_priced(answer->query.leaf->function, &stacks[i], ret->shared, choice);
		choice->spares = spared_by(choice, &ret->items[0]);
	}
	if (ret->count)
		bind_if_settled(ret, min_confidence);
}
