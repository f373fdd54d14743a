#include "model/calls.h"

#include "base/array.h"
#include "base/maths.h"
#include "model/branches.h"
#include "process/link_entrances.h"

/* Of the functions that an IFUNC may choose, one that was never seen next to one that was. */
#define UNSEEN_CHOICE 0.01F
/* Skid explains most calls that cannot be next to the leaf, so a real one is rarer there. */
#define UNEXPLAINED_NEAR_LEAF 0.01F
#define LEAST_REACHED 1e-4F

/* The weight that a call keeps for targets that it has not yet shown. */
static float novelty(const struct pf_model *model, const struct pf_edges *callees)
{
	float weight = model->parameters->novelty * (float)(callees->count + 1);

	return weight / (weight + callees->total);
}

static float unseen_link(const struct pf_model *model, const struct pf_call *call,
			 struct pf_function *callee)
{
	float share = pf_link_share(model->scope, call, callee);

	if (share > 0)
		return share;

	float open_share = pf_link_reach(model->scope, call)->open_share;

	if (open_share == 0)
		return 0;

	const struct pf_entrances *entrances = pf_link_entrances(model->scope, callee);

	if (entrances->is_by_any_call)
		return open_share;
	return open_share * novelty(model, pf_evidence_callees(model->evidence, call)) *
	       (entrances->is_address_taken ? model->parameters->new_target
					    : model->parameters->new_target_not_taken);
}

/* From about 0 for a call in a cold block of a function never seen, to about 1. */
static float warmth(const struct pf_model *model, const struct pf_call *call)
{
	const struct pf_branches *branches = pf_branches_of(model, call->function);
	float activity = pf_evidence_activity(model->evidence, call->function);
	float reached =
		branches ? branches->reached[call - pf_function_flow(call->function)->calls] : 1;

	return (model->parameters->cold_caller + activity / (activity + 1)) *
	       (model->parameters->cold_block + sqrtf(reached));
}

/*
 * A function is entered from itself as often as one run of it gets to that call. The paths term
 * goes by the latter, and where the counts say otherwise, each level of a recursion adds to a bias.
 */
static float with_own_branches(const struct pf_model *model, const struct pf_call *call,
			       float by_counts)
{
	const struct pf_branches *branches = pf_branches_of(model, call->function);
	float reached = branches ? branches->reached[call - pf_function_flow(call->function)->calls]
				 : by_counts;

	return sqrtf(by_counts * PF_MIN(PF_MAX(reached, LEAST_REACHED), 1));
}

float pf_prior_of_call(const struct pf_model *model, const struct pf_call *call,
		       struct pf_function *callee)
{
	float count = pf_evidence_count(model->evidence, call, callee);
	float link = count < 1 ? unseen_link(model, call, callee) : 0;

	if (link > 0)
		count += model->parameters->unseen_call * link * warmth(model, call);

	float prior = count / (pf_evidence_callers(model->evidence, callee)->total +
			       model->parameters->unseen_total);

	return call->function == callee && call->target.kind == PF_TARGET_DIRECT
		       ? with_own_branches(model, call, prior)
		       : prior;
}

float pf_prior_of_return(const struct pf_model *model, const struct pf_return *to,
			 struct pf_function *callee)
{
	if (to->call)
		return pf_prior_of_call(model, to->call, callee);
	if (to->kind == PF_RETURN_UNREAD)
		return 1;
	return model->parameters->opaque_caller *
	       (pf_link_entrances(model->scope, callee)->is_address_taken
			? 1
			: model->parameters->new_target_not_taken / model->parameters->new_target);
}

float pf_calls_term(const struct pf_model *model, const struct pf_query *query,
		    const struct pf_hypothesis *stack)
{
	const struct pf_anchor *anchor = &query->anchors.items[stack->anchor];
	float prior =
		PF_MAX(pf_prior_of_return(model, &anchor->to, pf_hypothesis_top(query, stack)),
		       model->parameters->impossible_call * UNEXPLAINED_NEAR_LEAF);

	if (stack->call)
		prior *= stack->returned->prior *
			 pf_prior_of_call(model, stack->call, stack->returned->function);
	return pf_log(prior) + anchor->prior - query->anchors.items[query->anchors.best].prior;
}

float pf_prior_of_callee(const struct pf_model *model, const struct pf_call *call,
			 struct pf_function *callee)
{
	float share = pf_link_share(model->scope, call, callee);

	if (share > 0)
		return share;

	const struct pf_edges *callees = pf_evidence_callees(model->evidence, call);
	float count = pf_evidence_count(model->evidence, call, callee);

	if (count > 0)
		return PF_MAX((1 - novelty(model, callees)) * count / callees->total,
			      model->parameters->new_target * novelty(model, callees));
	return unseen_link(model, call, callee);
}

void pf_prior_jump(const struct pf_model *model, struct pf_object *object, struct pf_target target,
		   struct pf_callees *ret)
{
	struct pf_destination destinations[PF_MAX_DESTINATIONS];
	size_t count = pf_link_destinations(model->scope, object, target, true, destinations);
	float sum = 0;

	ret->count = 0;
	ret->unknown = count == 0 ? 1.0F : 0.0F;
	for (size_t i = 0; i < count; i++) {
		struct pf_callee callee = {
			destinations[i],
			UNSEEN_CHOICE +
				pf_evidence_activity(model->evidence, destinations[i].function),
		};

		PF_KEEP_HEAVIEST(ret->items, ret->count, callee, chance);
	}
	while (ret->count > 1 &&
	       ret->items[ret->count - 1].chance < 2 * UNSEEN_CHOICE * ret->items[0].chance)
		ret->count--;
	for (size_t i = 0; i < ret->count; i++)
		sum += ret->items[i].chance;
	for (size_t i = 0; i < ret->count; i++)
		ret->items[i].chance /= sum;
}

static void add_seen_callees(const struct pf_model *model, const struct pf_call *call,
			     struct pf_callees *callees)
{
	const struct pf_edges *seen = pf_evidence_callees(model->evidence, call);

	for (size_t i = 0; i < seen->count && callees->count < PF_MAX_CALLEES; i++) {
		struct pf_function *callee = seen->items[i]->callee;
		float chance = (1 - novelty(model, seen)) * seen->items[i]->count / seen->total;

		if (!(chance > 0) || !pf_scope_holds(model->scope, callee->object))
			continue;
		callees->items[callees->count++] =
			(struct pf_callee){ { callee, callee->start }, chance };
		callees->unknown -= chance;
	}
}

static const struct pf_callees *keep(const struct pf_model *model, const struct pf_callees *callees)
{
	static const struct pf_callees unknown = { .unknown = 1 };
	const struct pf_callees *kept = pf_memo_add(
		&model->derived->small, callees,
		offsetof(struct pf_callees, items) + callees->count * sizeof(callees->items[0]));

	return kept ? kept : &unknown;
}

/* All calls to one target share an entry. */
static const struct pf_callees *named_callees(const struct pf_model *model,
					      const struct pf_call *call)
{
	struct pf_object *object = call->function->object;
	struct pf_key key = pf_model_key(model, PF_DERIVED_CALLEES, object,
					 call->target.vaddr << 2 | call->target.kind);
	const struct pf_callees *known = pf_memo_find(&model->derived->small, key);

	if (known)
		return known;

	struct pf_callees callees = { .key = key };

	pf_prior_jump(model, object, call->target, &callees);
	return keep(model, &callees);
}

const struct pf_callees *pf_prior_callees(const struct pf_model *model, const struct pf_call *call)
{
	const struct pf_callees *named = named_callees(model, call);
	bool is_indirect = !named->count ||
			   pf_function_thunk(named->items[0].entry.function) == PF_THUNK_INDIRECT;

	if (!is_indirect || !pf_evidence_callees(model->evidence, call)->count)
		return named;

	struct pf_key key = pf_model_key(model, PF_DERIVED_CALLEES, call, 0);
	const struct pf_callees *known = pf_memo_find(&model->derived->small, key);

	if (known)
		return known;

	struct pf_callees callees = { .key = key, .unknown = 1 };

	add_seen_callees(model, call, &callees);
	return keep(model, &callees);
}
