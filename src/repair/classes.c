#include "repair/classes.h"

#include <math.h>

#include "repair/parameters.h"

static uint64_t chain_of(const struct pf_inference *inference, const struct pf_trial *trial)
{
	const struct pf_climb *climb = inference->climb;
	uint64_t chain = inference->anchors.items[trial->anchor].chain;

	if (!trial->bridge.call)
		return chain;
	chain = pf_hash_mix(chain, (uintptr_t)trial->bridge.call->function);
	for (const struct pf_rung *rung = &climb->rungs[trial->bridge.rung]; rung->call;
	     rung = &climb->rungs[rung->below])
		chain = pf_hash_mix(chain, (uintptr_t)rung->function);
	return chain;
}

static void add_to_class(struct pf_inference *inference, const struct pf_trial *trial)
{
	uint64_t chain = chain_of(inference, trial);
	struct pf_class *class = inference->classes;

	while (class < inference->classes + inference->class_count && class->chain != chain)
		class ++;
	if (class == inference->classes + inference->class_count) {
		inference->class_count++;
		*class = (struct pf_class){ .chain = chain, .likeliest = trial };
	}
	class->weight += trial->weight;
	if (trial->weight > class->likeliest->weight)
		class->likeliest = trial;
}

static void rank(struct pf_class *classes, size_t count)
{
	for (size_t i = 1; i < count; i++) {
		struct pf_class class = classes[i];
		size_t at = i;

		for (; at > 0 && classes[at - 1].weight < class.weight; at--)
			classes[at] = classes[at - 1];
		classes[at] = class;
	}
}

void pf_rank_classes(struct pf_inference *inference)
{
	struct pf_class *classes = inference->classes;
	double sum = PF_NONE_OF_THESE * inference->typical;

	inference->class_count = 0;
	for (size_t i = 0; i < inference->trial_count; i++)
		add_to_class(inference, &inference->trials[i]);
	rank(classes, inference->class_count);
	for (size_t i = 0; i < inference->class_count; i++)
		sum += classes[i].weight;
	for (size_t i = 0; i < inference->class_count; i++)
		classes[i].probability = isnormal(sum) ? classes[i].weight / sum : 0;
}
