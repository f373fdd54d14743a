#include "repair/prior.h"

#include <math.h>

#include "base/array.h"
#include "process/link_entrances.h"
#include "repair/parameters.h"
#include "repair/profile.h"

/* Of the functions that an IFUNC may choose, one that was never seen next to one that was. */
#define UNSEEN_CHOICE 0.01F

/* The weight that a call keeps for targets that it has not yet shown. */
static float novelty(const struct pf_edges *callees)
{
	float weight = PF_NOVELTY * (float)(callees->count + 1);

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
	return open_share * novelty(pf_evidence_callees(model->evidence, call)) *
	       (entrances->is_address_taken ? PF_NEW_TARGET : PF_NEW_TARGET_NOT_TAKEN);
}

/* From about 0 for a call in a cold block of a function never seen, to about 1. */
static float warmth(const struct pf_model *model, const struct pf_call *call)
{
	const struct pf_profile *profile = pf_profile_of(model, call->function);
	float activity = pf_evidence_activity(model->evidence, call->function);
	float reached =
		profile ? profile->reached[call - pf_function_flow(call->function)->calls] : 1;

	return (PF_COLD_CALLER + activity / (activity + 1)) * (PF_COLD_BLOCK + sqrtf(reached));
}

float pf_prior_of_call(const struct pf_model *model, const struct pf_call *call,
		       struct pf_function *callee)
{
	float count = pf_evidence_count(model->evidence, call, callee);
	float link = count < 1 ? unseen_link(model, call, callee) : 0;

	if (link > 0)
		count += PF_UNSEEN_CALL * link * warmth(model, call);
	return count / (pf_evidence_callers(model->evidence, callee)->total + PF_UNSEEN_TOTAL);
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
		return PF_MAX((1 - novelty(callees)) * count / callees->total,
			      PF_NEW_TARGET * novelty(callees));
	return unseen_link(model, call, callee);
}

static void keep_likeliest(struct pf_callees *callees, struct pf_callee callee)
{
	size_t at = callees->count;

	if (at == PF_MAX_CALLEES && callees->items[--at].chance >= callee.chance)
		return;
	callees->count = at + 1;
	for (; at > 0 && callees->items[at - 1].chance < callee.chance; at--)
		callees->items[at] = callees->items[at - 1];
	callees->items[at] = callee;
}

void pf_prior_jump(const struct pf_model *model, struct pf_object *object, struct pf_target target,
		   struct pf_callees *ret)
{
	struct pf_destination destinations[PF_MAX_DESTINATIONS];
	size_t count = pf_link_destinations(model->scope, object, target, true, destinations);
	float sum = 0;

	ret->count = 0;
	ret->unknown = count == 0 ? 1.0F : 0.0F;
	for (size_t i = 0; i < count; i++)
		keep_likeliest(ret, (struct pf_callee){
					    destinations[i],
					    UNSEEN_CHOICE + pf_evidence_activity(
								    model->evidence,
								    destinations[i].function) });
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
		float chance = (1 - novelty(seen)) * seen->items[i]->count / seen->total;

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
		model->memo, callees,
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
	const struct pf_callees *known = pf_memo_find(model->memo, key);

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
	const struct pf_callees *known = pf_memo_find(model->memo, key);

	if (known)
		return known;

	struct pf_callees callees = { .key = key, .unknown = 1 };

	add_seen_callees(model, call, &callees);
	return keep(model, &callees);
}
