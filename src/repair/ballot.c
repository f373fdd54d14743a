#include "repair/ballot.h"

#include <math.h>

#include "base/array.h"
#include "repair/parameters.h"

#define LEAST_OPTION 0.01
#define LEAST_RECORDED 1e-6
/* Samples with equal probabilities must not all tip at one price. */
#define TIE_SPREAD 0.05F

/* How many of the outermost callers two chains share. */
static size_t shared_callers(const struct pf_chain *a, const struct pf_chain *b)
{
	size_t count = 0;

	while (count < PF_MIN(a->count, b->count) &&
	       a->items[a->count - 1 - count].function == b->items[b->count - 1 - count].function)
		count++;
	return count;
}

static void add_stake(struct pf_option *option, const struct pf_function *caller,
		      const struct pf_function *callee)
{
	if (caller && option->stake_count < PF_MAX_STAKES)
		option->stakes[option->stake_count++] = (struct pf_stake){ caller, callee };
}

/* Children shares count a function once in each sample, wherever it stands. */
static void list_stakes(const struct pf_function *leaf, const struct pf_chain *chain, size_t shared,
			struct pf_option *option)
{
	const struct pf_function *callee = leaf;

	option->stake_count = 0;
	for (size_t i = 0; i < chain->count && i + shared <= chain->count; i++) {
		const struct pf_function *function = chain->items[i].function;
		bool is_outermost = i + shared < chain->count && function != leaf;

		for (size_t above = i + 1; is_outermost && above < chain->count; above++)
			is_outermost = chain->items[above].function != function;
		if (is_outermost)
			add_stake(option, function, NULL);
		if (callee)
			add_stake(option, function, callee);
		callee = function;
	}
}

static float worth_of(const struct pf_inference *inference, const struct pf_option *option,
		      size_t rank)
{
	uint64_t draw = pf_hash_mix(pf_hash_mix(inference->observation->identity, rank), 0);

	if (!option->is_recorded &&
	    option->class->probability < PF_CLOSE_RATIO * inference->classes[0].probability)
		return -INFINITY;
	return (float)option->class->probability +
	       TIE_SPREAD * (float)(draw & UINT16_MAX) / UINT16_MAX;
}

static bool changes_shares(const struct pf_option *option)
{
	for (size_t i = 0; i < option->stake_count; i++)
		if (!option->stakes[i].callee)
			return true;
	return false;
}

static float spared_by(const struct pf_option *option, const struct pf_option *best)
{
	if (!option->is_recorded)
		return 0;
	return (float)option->class->probability *
	       (changes_shares(option) || changes_shares(best) ? 1 : PF_RECURSION_HARM);
}

/* A stack that is likely enough is not traded for the sake of totals. */
static void bind_if_settled(struct pf_ballot *ballot, double min_confidence)
{
	bool keeps = ballot->recorded >= PF_KEEP_RECORDED;

	if (!keeps && ballot->options[0].class->probability < min_confidence)
		return;
	for (size_t i = 0; i < ballot->count; i++)
		if (keeps ? !ballot->options[i].is_recorded : i > 0)
			ballot->options[i].worth = -INFINITY;
}

void pf_ballot_of(const struct pf_inference *inference, double min_confidence,
		  struct pf_ballot *ret)
{
	struct pf_chain chains[PF_MAX_OPTIONS + 1];
	size_t shared = SIZE_MAX;
	float sum = 0;

	ret->recorded = 0;
	ret->count = 0;
	for (const struct pf_class *class = inference->classes;
	     class < inference->classes + inference->class_count &&
	     class->probability >= LEAST_RECORDED;
	     class ++) {
		struct pf_chain *chain = &chains[ret->count];

		pf_chain_of_class(inference, class, chain);

		bool is_recorded = pf_chain_is_recorded(inference, chain);

		ret->recorded += is_recorded ? class->probability : 0;
		if (ret->count == PF_MAX_OPTIONS ||
		    (ret->count && class->probability < LEAST_OPTION))
			continue;
		ret->options[ret->count].class = class;
		ret->options[ret->count++].is_recorded = is_recorded;
		shared = PF_MIN(shared, shared_callers(&chains[0], chain));
		sum += class->weight;
	}
	for (size_t i = 0; i < ret->count; i++) {
		struct pf_option *option = &ret->options[i];

		option->probability = option->class->weight / sum;
		option->worth = worth_of(inference, option, i);
		list_stakes(inference->leaf->function, &chains[i], shared, option);
		option->spares = spared_by(option, &ret->options[0]);
	}
	if (ret->count)
		bind_if_settled(ret, min_confidence);
}
