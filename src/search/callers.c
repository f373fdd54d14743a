#include "search/callers.h"

#include <string.h>

#include "base/array.h"
#include "code/references.h"
#include "model/calls.h"
#include "process/link_entrances.h"

#define TAKEN_AS_ACTIVITY 0.01F
#define MAX_REFERRERS_READ 8192
#define MAX_CALLS_READ 256
#define MAX_EDGES_READ 256

struct active_caller {
	struct pf_function *function;
	float activity;
};

struct active_callers {
	size_t count;
	struct active_caller items[PF_MAX_UNSEEN_CALLERS];
};

static void add_site(const struct pf_model *model, struct pf_callers *sites,
		     const struct pf_call *call, struct pf_function *callee)
{
	if (!pf_function_flow(call->function)->blocks[call->block].edge_count)
		return;
	for (size_t i = 0; i < sites->count; i++)
		if (sites->items[i].call == call)
			return;

	struct pf_caller site = { call, pf_prior_of_call(model, call, callee) };

	if (site.prior > 0)
		PF_KEEP_HEAVIEST(sites->items, sites->count, site, prior);
}

static void add_calls_to(const struct pf_model *model, struct pf_callers *sites,
			 struct pf_function *caller, struct pf_pairs calls,
			 struct pf_function *callee)
{
	for (size_t i = 0; i < calls.count && i < MAX_CALLS_READ; i++)
		add_site(model, sites, &pf_function_flow(caller)->calls[calls.items[i].value],
			 callee);
}

static void add_static_sites(const struct pf_model *model, struct pf_callers *sites,
			     struct pf_function *caller, struct pf_function *callee)
{
	const struct pf_entrances *entrances = pf_link_entrances(model->scope, callee);
	struct pf_pairs calls = pf_link_calls_by_target(model->scope, caller);

	if (entrances->is_by_any_call) {
		add_calls_to(model, sites, caller, calls, callee);
		return;
	}
	for (size_t i = 0; i < entrances->count; i++)
		if (entrances->items[i].object == caller->object)
			add_calls_to(model, sites, caller,
				     pf_pairs_find(calls, entrances->items[i].vaddr), callee);
	if (entrances->is_address_taken)
		add_calls_to(model, sites, caller, pf_pairs_find(calls, PF_UNKNOWN_TARGET), callee);
}

/* From `caller`, or from any function if that is NULL. */
static void add_seen_sites(const struct pf_model *model, struct pf_callers *sites,
			   const struct pf_function *caller, struct pf_function *callee)
{
	const struct pf_edges *seen = pf_evidence_callers(model->evidence, callee);

	for (size_t i = 0; i < seen->count && i < (caller ? MAX_EDGES_READ : PF_MAX_CALLERS); i++) {
		const struct pf_call *call = seen->items[i]->call;

		if (caller ? seen->items[i]->caller == caller
			   : pf_scope_holds(model->scope, call->function->object))
			add_site(model, sites, call, callee);
	}
}

static const struct pf_callers *keep(const struct pf_model *model, const struct pf_callers *sites)
{
	static const struct pf_callers none;
	const struct pf_callers *kept = pf_memo_add(&model->derived->bulk, sites,
						    offsetof(struct pf_callers, items) +
							    sites->count * sizeof(sites->items[0]));

	return kept ? kept : &none;
}

const struct pf_callers *pf_callers_between(const struct pf_model *model,
					    struct pf_function *caller, struct pf_function *callee)
{
	struct pf_key key = pf_model_key(model, PF_DERIVED_SITES, callee, (uintptr_t)caller);
	const struct pf_callers *known = pf_memo_find(&model->derived->bulk, key);

	if (known)
		return known;

	struct pf_callers sites = { .key = key };

	add_seen_sites(model, &sites, caller, callee);
	add_static_sites(model, &sites, caller, callee);
	return keep(model, &sites);
}

static void add_caller(struct active_callers *callers, struct pf_function *function, float activity)
{
	struct active_caller caller = { function, activity };

	for (size_t i = 0; i < callers->count; i++)
		if (callers->items[i].function == function)
			return;
	PF_KEEP_HEAVIEST(callers->items, callers->count, caller, activity);
}

static void find_active_callers(const struct pf_model *model, struct pf_function *callee,
				struct active_callers *ret)
{
	const struct pf_entrances *entrances = pf_link_entrances(model->scope, callee);
	size_t budget = MAX_REFERRERS_READ;

	for (size_t i = 0; i < entrances->count; i++) {
		struct pf_referrers referrers = pf_entrance_callers(&entrances->items[i]);

		for (size_t j = 0; j < referrers.count && budget > 0; j++, budget--) {
			struct pf_function *caller = &referrers.functions[referrers.indexes[j]];

			/* A caller whose own address is taken can stand under any indirect call. */
			add_caller(ret, caller,
				   pf_evidence_activity(model->evidence, caller) +
					   (pf_function_is_address_taken(caller) ? TAKEN_AS_ACTIVITY
										 : 0));
		}
	}
}

const struct pf_callers *pf_callers_of(const struct pf_model *model, struct pf_function *callee,
				       const struct pf_cutoffs *cutoffs)
{
	struct pf_key key = pf_model_key(model, PF_DERIVED_CALLERS, callee, (uintptr_t)cutoffs);
	const struct pf_callers *known = pf_memo_find(&model->derived->bulk, key);

	if (known)
		return known;

	struct pf_callers sites = { .key = key };
	struct active_callers callers = { 0 };

	add_seen_sites(model, &sites, NULL, callee);
	if (pf_evidence_callers(model->evidence, callee)->total < cutoffs->well_seen)
		find_active_callers(model, callee, &callers);
	for (size_t i = 0; i < PF_MIN(callers.count, cutoffs->unseen_callers); i++)
		add_static_sites(model, &sites, callers.items[i].function, callee);
	return keep(model, &sites);
}

static void admit(struct pf_caller_filter *filter, const struct pf_function *caller)
{
	size_t bit = pf_caller_filter_bit(caller);

	filter->bits[bit / 64] |= UINT64_C(1) << bit % 64;
}

const struct pf_caller_filter *pf_caller_filter_of(const struct pf_model *model,
						   struct pf_function *callee)
{
	struct pf_key key = pf_model_key(model, PF_DERIVED_FILTER, callee, 0);
	const struct pf_caller_filter *known = pf_memo_find(&model->derived->small, key);

	if (known)
		return known;

	const struct pf_entrances *entrances = pf_link_entrances(model->scope, callee);
	const struct pf_edges *seen = pf_evidence_callers(model->evidence, callee);
	float unseen =
		model->parameters->unseen_call / (seen->total + model->parameters->unseen_total);
	struct pf_caller_filter filter = {
		.key = key,
		.most_by_name = PF_MAX(unseen, 1),
		.most_by_pointer =
			entrances->is_address_taken ? unseen * model->parameters->new_target : 0,
	};

	for (size_t i = 0; i < PF_MIN(seen->count, MAX_EDGES_READ); i++)
		admit(&filter, seen->items[i]->caller);
	for (size_t i = 0; i < entrances->count; i++) {
		struct pf_referrers referrers = pf_entrance_callers(&entrances->items[i]);

		if (referrers.count > PF_CALLER_FILTER_BITS || entrances->is_by_any_call)
			memset(filter.bits, UINT8_MAX, sizeof(filter.bits));
		else
			for (size_t j = 0; j < referrers.count; j++)
				admit(&filter, &referrers.functions[referrers.indexes[j]]);
	}
	return pf_memo_add(&model->derived->small, &filter, sizeof(filter));
}
