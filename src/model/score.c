#include "model/score.h"

#include "base/maths.h"
#include "model/address.h"
#include "model/calls.h"
#include "model/paths.h"
#include "model/slots.h"

void pf_query_prepare(const struct pf_model *model, struct pf_query *query)
{
	pf_slots_settle(model, query);
	pf_outlook_at(model, query->leaf->function, query->leaf->vaddr, &query->leaf_outlook);
	query->leaf_returns = query->has_returned ? pf_lanes_of(1)
						  : pf_outlook_returns(model, &query->leaf_outlook);
	for (int i = 0; i < query->anchors.count; i++)
		query->onward[false][i].is_known = query->onward[true][i].is_known = false;
	pf_trace_odds_init(&query->traces, query->observation, query->stop_flags);
}

float pf_score(const struct pf_model *model, struct pf_query *query,
	       const struct pf_hypothesis *stack, struct pf_score *ret)
{
	float *terms = ret->terms;
	float sum = 0;

	ret->slot = query->anchors.items[stack->anchor].slot;
	ret->paths = pf_paths_weight(model, query, stack, false, &ret->slot);
	terms[PF_TERM_CALLS] = pf_calls_term(model, query, stack);
	terms[PF_TERM_PATHS] = pf_log(pf_lanes_sum(ret->paths * query->mixture));
	terms[PF_TERM_SLOTS] = pf_slots_term(model, query, stack);
	terms[PF_TERM_REGISTERS] = 0;
	/* Traces weigh each place where a path stops, so their term is what they make of the sum.
	 */
	if (query->reads_traces && isfinite(terms[PF_TERM_PATHS]))
		terms[PF_TERM_REGISTERS] =
			pf_log(pf_lanes_sum(pf_paths_weight(model, query, stack, true, &ret->slot) *
					    query->mixture)) -
			terms[PF_TERM_PATHS];
	terms[PF_TERM_ADDRESS] = pf_log(pf_address_odds(model, query, stack, &ret->slot));
	for (size_t i = 0; i < PF_TERM_COUNT; i++)
		sum += terms[i];
	return isfinite(sum) ? sum : -INFINITY;
}

struct pf_returned pf_returned_leaf(struct pf_function *leaf)
{
	return (struct pf_returned){
		.lasts = pf_lanes_of(1), .prior = 1, .count = 1, .function = leaf
	};
}

struct pf_returned pf_returned_by(const struct pf_model *model, const struct pf_returned *below,
				  const struct pf_call *call, float prior)
{
	return (struct pf_returned){
		.lasts = pf_lanes_flush(below->lasts * pf_returns_after(model, call)),
		.prior = below->prior * prior,
		.count = below->count + 1,
		.function = call->function,
		.call = call,
		.below = below,
	};
}
