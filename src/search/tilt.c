#include "search/tilt.h"

#include <math.h>

#include "base/array.h"
#include "search/callers.h"

static double factor_of(const struct pf_memo *tilts, const struct pf_query *query,
			const struct pf_class *class)
{
	struct pf_callers callers;
	double factor = 1;

	pf_callers_of(query, &class->likeliest->stack, &callers);
	for (size_t i = 0; i < callers.count; i++) {
		const struct pf_function *function = callers.items[i].function;
		const struct pf_tilt *own =
			pf_memo_find(tilts, PF_KEY(function, query->observation->event));

		if (own && function != query->leaf->function && pf_caller_is_outermost(&callers, i))
			factor *= own->factor;
	}
	return factor;
}

void pf_tilt_all(struct pf_tilted *stacks, size_t count)
{
	double weight = 0;
	double tilted_weight = 0;
	double rivals = 0;
	double tilted_rivals = 0;

	for (size_t i = 0; i < count; i++) {
		weight += stacks[i].weight;
		tilted_weight += stacks[i].weight * stacks[i].factor;
		rivals += i ? stacks[i].probability : 0;
		tilted_rivals += i ? stacks[i].probability * stacks[i].factor : 0;
	}

	/* The stacks that were not found fare as the rivals do. */
	double total = stacks[0].probability * stacks[0].factor +
		       (1 - stacks[0].probability) * tilted_rivals / rivals;

	for (size_t i = 0; i < count && isnormal(tilted_weight) && isnormal(total); i++) {
		stacks[i].weight *= stacks[i].factor * weight / tilted_weight;
		stacks[i].probability = PF_MIN(stacks[i].probability * stacks[i].factor / total, 1);
	}
}

void pf_tilt_posterior(const struct pf_memo *tilts, const struct pf_query *query,
		       struct pf_posterior *posterior)
{
	struct pf_class *classes = posterior->classes;
	struct pf_tilted stacks[PF_MAX_CHOICES];
	size_t count = pf_choice_count(posterior);

	if (!tilts || !tilts->count || count < 2)
		return;
	for (size_t i = 0; i < count; i++)
		stacks[i] = (struct pf_tilted){ classes[i].weight, classes[i].probability,
						factor_of(tilts, query, &classes[i]) };
	pf_tilt_all(stacks, count);
	for (size_t i = 0; i < count; i++) {
		classes[i].weight = (float)stacks[i].weight;
		classes[i].probability = stacks[i].probability;
	}
	pf_classes_sort(classes, count);
}
