#include "model/calls.h"

#include <math.h>

#include "base/array.h"
#include "model/branches.h"
#include "model/callees.h"
#include "model/workspace.h"
#include "process/callers.h"

/* A ret's stack has few rivals, and is not worth an index of the object. */
static float chance_as_target(const struct pf_model *model, enum pf_query_kind kind,
			      struct pf_function *callee)
{
	return kind == PF_QUERY_RETURN || pf_entrances_of(model->scope, callee)->is_address_taken
		       ? model->parameters->new_target
		       : model->parameters->new_target_not_taken;
}

static float unseen_link(const struct pf_model *model, enum pf_query_kind kind,
			 const struct pf_call *call, struct pf_function *callee)
{
	float share = pf_link_share(model->scope, call, callee);

	if (share > 0)
		return share;

	float open_share = pf_link_reach(model->scope, call)->open_share;

	if (open_share == 0 || pf_function_thunk(callee) == PF_THUNK_RETURN)
		return open_share;
	return open_share * pf_novelty(model, pf_counts_callees(model->counts, call)) *
	       chance_as_target(model, kind, callee);
}

/* That one run of its function gets to the call. No flow graph is built for this alone. */
static float chance_reached(const struct pf_model *model, enum pf_query_kind kind,
			    const struct pf_call *call)
{
	const struct pf_branches *branches =
		kind == PF_QUERY_RETURN || !pf_repays_flow(model, call->function)
			? NULL
			: pf_branches_of(model, call->function);

	return branches ? PF_MIN(branches->reached[call->index], 1)
			: model->parameters->usually_reached;
}

/* From about 0 for a call in a cold block of a function never seen, to about 1. */
static float warmth(const struct pf_model *model, enum pf_query_kind kind,
		    const struct pf_call *call)
{
	float activity = pf_counts_activity(model->counts, call->function);

	return (model->parameters->cold_caller + activity / (activity + 1)) *
	       (model->parameters->cold_block + sqrtf(chance_reached(model, kind, call)));
}

static float prior_with_count(const struct pf_model *model, enum pf_query_kind kind,
			      const struct pf_call *call, struct pf_function *callee, float count)
{
	float link = count < 1 ? unseen_link(model, kind, call, callee) : 0;

	if (link > 0)
		count += model->parameters->unseen_call * link * warmth(model, kind, call);

	float prior = count / (pf_counts_callers(model->counts, callee)->total +
			       model->parameters->unseen_total);

	/*
	 * A function is entered from itself as often as one run of it gets to that call. The paths
	 * term goes by that; where the counts disagree, each level of a recursion would add a bias.
	 */
	if (call->function == callee && call->target.kind == PF_TARGET_DIRECT &&
	    kind != PF_QUERY_RETURN)
		return sqrtf(prior * PF_MAX(chance_reached(model, kind, call),
					    model->parameters->missed_call));
	return prior;
}

float pf_prior_of_call(const struct pf_model *model, enum pf_query_kind kind,
		       const struct pf_call *call, struct pf_function *callee)
{
	return prior_with_count(model, kind, call, callee,
				pf_counts_of_call(model->counts, call, callee));
}

float pf_prior_of_lost_call(const struct pf_model *model, enum pf_query_kind kind,
			    const struct pf_call *call, struct pf_function *callee)
{
	const struct pf_edge *edge = pf_counts_edge(model->counts, call, callee);

	return prior_with_count(model, kind, call, callee, edge->count) * edge->turnover;
}

float pf_prior_of_return(const struct pf_model *model, enum pf_query_kind kind,
			 const struct pf_return *to, struct pf_function *callee)
{
	if (to->call)
		return pf_prior_of_call(model, kind, to->call, callee);
	if (to->kind == PF_RETURN_UNREAD)
		return 1;
	/* Its calls are not counted, so nothing says that another caller is likelier. */
	if (pf_follows_call_of(model->scope, to, callee))
		return 1;
	return model->parameters->opaque_caller * chance_as_target(model, kind, callee) /
	       model->parameters->new_target;
}

float pf_prior_of_link(const struct pf_model *model, const struct pf_query *query, int child)
{
	const struct pf_anchor *anchor = &query->anchors.items[child];
	float *link = &pf_workspace_for(model, query->serial)->links[child];

	if (*link == 0)
		*link = pf_prior_of_return(model, query->kind,
					   &query->anchors.items[anchor->parent].to,
					   anchor->to.call->function);
	if (!(*link > 0))
		*link = model->parameters->impossible_call;
	return *link;
}

float pf_prior_of_callee(const struct pf_model *model, const struct pf_call *call,
			 struct pf_function *callee)
{
	float share = pf_link_share(model->scope, call, callee);

	if (share > 0)
		return share;

	float count = pf_counts_of_call(model->counts, call, callee);

	if (count == 0)
		return unseen_link(model, PF_QUERY_SKID, call, callee);

	const struct pf_edges *callees = pf_counts_callees(model->counts, call);
	float novelty = pf_novelty(model, callees);

	return PF_MAX((1 - novelty) * count / callees->total,
		      model->parameters->new_target * novelty);
}

float pf_calls_odds(const struct pf_model *model, const struct pf_query *query,
		    const struct pf_hypothesis *stack)
{
	const struct pf_anchor *items = query->anchors.items;
	float odds = pf_prior_of_return(model, query->kind, &items[stack->anchor].to,
					pf_hypothesis_top(query, stack));

	odds = PF_MAX(odds, model->parameters->impossible_near_leaf);
	for (int i = stack->innermost; i != stack->anchor; i = items[i].parent)
		odds /= pf_prior_of_link(model, query, i);
	if (stack->call)
		odds *= stack->returned->prior * pf_prior_of_lost_call(model, query->kind,
								       stack->call,
								       stack->returned->function);
	return odds;
}
