#include "repair/choices.h"

#include "base/array.h"

#define LEAST_RECORDED 1e-6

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
	if (!caller || choice->priced_count == PF_MAX_PRICED)
		return;
	choice->priced[choice->priced_count++] = (struct pf_priced){ caller, callee };
	choice->odds.changes_shares |= !callee;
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

void pf_choices_of(const struct pf_answer *answer, double min_confidence, struct pf_choices *ret)
{
	struct pf_callers stacks[PF_MAX_CHOICES + 1];
	size_t count = pf_choice_count(&answer->posterior);
	float sum = 0;

	ret->recorded = 0;
	ret->shared = SIZE_MAX;
	ret->min_confidence = min_confidence;
	ret->count = 0;
	for (const struct pf_class *class = answer->posterior.classes;
	     class < answer->posterior.classes + answer->posterior.count &&
	     class->untilted >= LEAST_RECORDED;
	     class ++) {
		struct pf_callers *callers = &stacks[ret->count];

		pf_callers_of(&answer->query, &class->likeliest->stack, callers);

		bool is_recorded = pf_callers_are_recorded(&answer->query, callers);

		ret->recorded += is_recorded ? class->probability : 0;
		if (ret->count == count)
			continue;
		ret->items[ret->count].class = class;
		ret->items[ret->count].odds =
			(struct pf_odds){ .probability = (float)class->probability,
					  .untilted = class->untilted,
					  .lot = pf_observation_lot(answer->query.observation,
								    ret->count),
					  .is_recorded = is_recorded };
		ret->count++;
		ret->shared = PF_MIN(ret->shared, shared_callers(&stacks[0], callers));
		sum += class->weight;
	}
	for (size_t i = 0; i < ret->count; i++) {
		struct pf_choice *choice = &ret->items[i];

		choice->odds.share = choice->class->weight / sum;
		list_priced(answer->query.leaf->function, &stacks[i], ret->shared, choice);
	}
}
