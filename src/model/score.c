#include "model/score.h"

#include "base/array.h"
#include "base/maths.h"
#include "model/address.h"
#include "model/calls.h"
#include "model/innermost.h"
#include "model/paths.h"
#include "model/slots.h"
#include "model/workspace.h"

void pf_query_complete(const struct pf_model *model, struct pf_query *query)
{
	const struct pf_leaf *leaf = query->leaf;

	pf_slots_settle(model, query);
	query->serial = ++model->workspace->last_serial;
	query->typical = 0;
	for (int i = 0; i < query->anchors.count; i++)
		query->typical += pf_weight_as_innermost(model, query, i);
	query->start = (struct pf_position){ .function = leaf->function };
	if (query->kind != PF_QUERY_RETURN)
		query->start = pf_position_at(leaf->function, leaf->vaddr);
	query->leaf_returns = query->has_returned || query->kind == PF_QUERY_SKIPPED
				      ? pf_lanes_of(query->has_returned)
				      : pf_returns_from(model, query->start);
}

static float sum_of(const struct pf_score *score)
{
	float sum = 0;

	for (size_t i = 0; i < PF_TERM_COUNT; i++)
		sum += score->terms[i];
	return isfinite(sum) ? sum : -INFINITY;
}

float pf_score_without_registers(const struct pf_model *model, const struct pf_query *query,
				 const struct pf_hypothesis *stack, struct pf_score *ret)
{
	float *terms = ret->terms;

	ret->slot = query->anchors.items[stack->anchor].slot;
	ret->paths = pf_paths_weight(model, query, stack, false, &ret->slot);
	terms[PF_TERM_CALLS] = pf_log(pf_calls_odds(model, query, stack));
	terms[PF_TERM_PATHS] = pf_log(pf_lanes_sum(ret->paths * query->mixture));
	terms[PF_TERM_SLOTS] = pf_slots_term(model, query, stack);
	terms[PF_TERM_REGISTERS] = 0;
	terms[PF_TERM_ADDRESS] = pf_log(pf_address_odds(model, query, stack, &ret->slot));
	return sum_of(ret);
}

/* It is the mean of their odds over the places where the paths stop. */
float pf_score_add_registers(const struct pf_model *model, const struct pf_query *query,
			     const struct pf_hypothesis *stack, struct pf_score *score)
{
	uint64_t slot = query->anchors.items[stack->anchor].slot;

	if (!pf_query_reads_registers(query) || !isfinite(score->terms[PF_TERM_PATHS]))
		return sum_of(score);
	score->terms[PF_TERM_REGISTERS] =
		pf_log(pf_lanes_sum(pf_paths_weight(model, query, stack, true, &slot) *
				    query->mixture)) -
		score->terms[PF_TERM_PATHS];
	pf_address_odds(model, query, stack, &slot);
	score->slot = slot;
	return sum_of(score);
}

float pf_score(const struct pf_model *model, const struct pf_query *query,
	       const struct pf_hypothesis *stack, struct pf_score *ret)
{
	pf_score_without_registers(model, query, stack, ret);
	return pf_score_add_registers(model, query, stack, ret);
}
