#include "repair/ballot.h"

#include <math.h>

#include "base/array.h"

#define LEAST_OPTION 0.01
#define LEAST_RECORDED 1e-6
/* Samples with equal probabilities must not all tip at one price. */
#define TIE_SPREAD 0.05F
/* No stack less likely than this, next to the best, is chosen for the sake of totals. */
#define CLOSE_RATIO 0.15F
/* Harm counts for more where only a depth of recursion changes, which moves no share. */
#define RECURSION_HARM 2.5F

/* How many of the outermost callers two lineages share. */
static size_t shared_callers(const struct pf_lineage *a, const struct pf_lineage *b)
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
static void list_stakes(const struct pf_function *leaf, const struct pf_lineage *lineage,
			size_t shared, struct pf_option *option)
{
	const struct pf_function *callee = leaf;

	option->stake_count = 0;
	for (size_t i = 0; i < lineage->count && i + shared <= lineage->count; i++) {
		const struct pf_function *function = lineage->items[i].function;
		bool is_outermost = i + shared < lineage->count && function != leaf;

		for (size_t above = i + 1; is_outermost && above < lineage->count; above++)
			is_outermost = lineage->items[above].function != function;
		if (is_outermost)
			add_stake(option, function, NULL);
		if (callee)
			add_stake(option, function, callee);
		callee = function;
	}
}

static float worth_of(const struct pf_inquiry *inquiry, const struct pf_option *option, size_t rank)
{
	uint64_t draw = pf_hash_mix(pf_hash_mix(inquiry->observation->identity, rank), 0);

	if (!option->is_recorded &&
	    option->class->probability < CLOSE_RATIO * inquiry->posterior.classes[0].probability)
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
	       (changes_shares(option) || changes_shares(best) ? 1 : RECURSION_HARM);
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

void pf_ballot_of(const struct pf_inquiry *inquiry, double min_confidence, struct pf_ballot *ret)
{
	struct pf_lineage lineages[PF_MAX_OPTIONS + 1];
	size_t shared = SIZE_MAX;
	float sum = 0;

	ret->recorded = 0;
	ret->count = 0;
	for (const struct pf_class *class = inquiry->posterior.classes;
	     class < inquiry->posterior.classes + inquiry->posterior.count &&
	     class->probability >= LEAST_RECORDED;
	     class ++) {
		struct pf_lineage *lineage = &lineages[ret->count];

		pf_lineage_of(&inquiry->query, &class->likeliest->stack, lineage);

		bool is_recorded = pf_lineage_is_recorded(&inquiry->query, lineage);

		ret->recorded += is_recorded ? class->probability : 0;
		if (ret->count == PF_MAX_OPTIONS ||
		    (ret->count && class->probability < LEAST_OPTION))
			continue;
		ret->options[ret->count].class = class;
		ret->options[ret->count++].is_recorded = is_recorded;
		shared = PF_MIN(shared, shared_callers(&lineages[0], lineage));
		sum += class->weight;
	}
	for (size_t i = 0; i < ret->count; i++) {
		struct pf_option *option = &ret->options[i];

		option->probability = option->class->weight / sum;
		option->worth = worth_of(inquiry, option, i);
		list_stakes(inquiry->leaf.function, &lineages[i], shared, option);
		option->spares = spared_by(option, &ret->options[0]);
	}
	if (ret->count)
		bind_if_settled(ret, min_confidence);
}
