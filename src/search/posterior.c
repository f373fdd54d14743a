#include "search/posterior.h"

#include "base/array.h"
#include "base/maths.h"

static uint64_t lineage_of(const struct pf_query *query, const struct pf_hypothesis *stack)
{
	uint64_t lineage = query->anchors.items[stack->anchor].lineage;

	if (!stack->call)
		return lineage;
	lineage = pf_hash_mix(lineage, (uintptr_t)stack->call->function);
	for (const struct pf_returned *frame = stack->returned; frame->call; frame = frame->below)
		lineage = pf_hash_mix(lineage, (uintptr_t)frame->function);
	return lineage;
}

static void rank_classes(const struct pf_model *model, const struct pf_query *query,
			 struct pf_posterior *posterior)
{
	const struct pf_candidates *found = &posterior->candidates;
	double sum = model->parameters->none_of_these * found->typical;
	struct pf_class classes[PF_MAX_CANDIDATES];
	size_t count = 0;

	for (const struct pf_candidate *one = found->items; one < found->items + found->count;
	     one++) {
		uint64_t lineage = lineage_of(query, &one->stack);
		size_t at = 0;

		while (at < count && classes[at].lineage != lineage)
			at++;
		if (at == count)
			classes[count++] =
				(struct pf_class){ .lineage = lineage, .likeliest = one };
		if (one->weight > classes[at].likeliest->weight)
			classes[at].likeliest = one;
		classes[at].weight += one->weight;
		sum += one->weight;
	}
	posterior->count = 0;
	for (size_t i = 0; i < count; i++) {
		/* Rounding can take it past 1, where it has no log odds. */
		classes[i].probability = isnormal(sum) ? PF_MIN(classes[i].weight / sum, 1) : 0;
		PF_KEEP_HEAVIEST(posterior->classes, posterior->count, classes[i], weight);
	}
}

void pf_infer(const struct pf_model *model, const struct pf_cutoffs *first, struct pf_query *query,
	      struct pf_posterior *ret)
{
	struct pf_candidates *found = &ret->candidates;

	query->reads_traces = model->is_instant;
	for (ret->cutoffs = first;; ret->cutoffs = ret->cutoffs->wider) {
		pf_propose(model, ret->cutoffs, query, found);
		if (pf_posterior_explains(ret) || !ret->cutoffs->wider)
			break;
	}
	rank_classes(model, query, ret);
	if (query->stop != PF_STOP_BY_REGISTERS || ret->count < 2 ||
	    ret->classes[0].probability >= first->trace_below)
		return;
	query->reads_traces = true;
	for (struct pf_candidate *one = found->items; one < found->items + found->count; one++)
		if (one->weight >= first->least_traced * found->total)
			one->weight = pf_exp(pf_score(model, query, &one->stack, &one->score));
	rank_classes(model, query, ret);
}

pf_lanes pf_posterior_lanes(const struct pf_query *query, const struct pf_posterior *posterior)
{
	const struct pf_candidates *found = &posterior->candidates;
	pf_lanes lanes = pf_lanes_of(0);

	for (const struct pf_candidate *one = found->items; one < found->items + found->count;
	     one++)
		lanes += one->score.paths / pf_lanes_sum(one->score.paths * query->mixture) *
			 one->weight;
	return lanes;
}
