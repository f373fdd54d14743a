#include "model/sites.h"

#include "base/array.h"
#include "model/branches.h"
#include "model/calls.h"
#include "model/returns.h"
#include "process/callers.h"

#define LARGE_FUNCTION 4096

static bool includes(const struct pf_call_sites *sites, const struct pf_call *call)
{
	for (size_t i = 0; i < sites->count; i++)
		if (sites->items[i].call == call)
			return true;
	return false;
}

static void add_site(const struct pf_model *model, enum pf_query_kind kind,
		     struct pf_call_sites *sites, const struct pf_call *call,
		     struct pf_function *callee)
{
	struct pf_call_site site = { .call = call, .is_first_in_group = true };

	site.prior = call->returns ? pf_prior_of_lost_call(model, kind, call, callee) : 0;
	if (site.prior > 0)
		PF_KEEP_HEAVIEST(sites->items, sites->count, site, prior);
}

static const struct pf_call_sites *keep(const struct pf_model *model, struct pf_call_sites *sites)
{
	static const struct pf_call_sites none;

	for (size_t i = 0; i < sites->count; i++) {
		struct pf_call_site *site = &sites->items[i];

		for (size_t at = i + 1; at < sites->count && !site->next_in_group; at++) {
			const struct pf_call *other = sites->items[at].call;

			if (other->function != site->call->function ||
			    other->state.depth != site->call->state.depth)
				continue;
			site->next_in_group = (uint8_t)at;
			sites->items[at].is_first_in_group = false;
		}
	}

	const struct pf_call_sites *kept = pf_memo_add(
		&model->derived->priors, sites,
		offsetof(struct pf_call_sites, items) + sites->count * sizeof(sites->items[0]));

	return kept ? kept : &none;
}

const struct pf_call_sites *pf_seen_sites(const struct pf_model *model, enum pf_query_kind kind,
					  struct pf_function *callee)
{
	struct pf_key key = pf_model_key(model, PF_DERIVED_SEEN_SITES, callee, kind);
	const struct pf_call_sites *known = pf_memo_find(&model->derived->priors, key);

	if (known)
		return known;

	const struct pf_edges *seen = pf_counts_callers(model->counts, callee);
	struct pf_call_sites sites = { .key = key };

	for (size_t i = 0; i < seen->count && sites.count < PF_MAX_SITES; i++)
		if (pf_scope_holds(model->scope, seen->items[i]->call->function->object))
			add_site(model, kind, &sites, seen->items[i]->call, callee);
	return keep(model, &sites);
}

const struct pf_call_sites *pf_unseen_sites(const struct pf_model *model, enum pf_query_kind kind,
					    struct pf_function *caller, struct pf_function *callee,
					    enum pf_lookup lookup)
{
	struct pf_key key = pf_model_key(model, PF_DERIVED_UNSEEN_SITES, callee,
					 (uintptr_t)caller << 5 | kind << 2 | lookup);
	const struct pf_call_sites *known = pf_memo_find(&model->derived->priors, key);

	if (known)
		return known;

	const struct pf_entrances *entrances =
		lookup == PF_LOOKUP_BY_INDEX ? pf_entrances_of(model->scope, callee) : NULL;
	const struct pf_call_sites *seen = pf_seen_sites(model, kind, callee);
	struct pf_call_sites sites = { .key = key };
	struct pf_calls calls;

	calls.count = 0;
	if (lookup == PF_LOOKUP_BY_NAME)
		pf_add_calls_naming(model->scope, callee, caller, &calls);
	else if (!entrances)
		pf_add_calls_reaching(model->scope, callee, caller, &calls);
	else if (pf_may_name(entrances, caller))
		pf_add_calls_to(entrances, caller, &calls);
	if (entrances && entrances->is_address_taken)
		pf_add_open_calls(model->scope, caller, &calls);
	for (size_t i = 0; i < calls.count; i++)
		if (!includes(seen, calls.items[i]) && !includes(&sites, calls.items[i]))
			add_site(model, kind, &sites, calls.items[i], callee);
	return keep(model, &sites);
}

static pf_lanes returns_after(const struct pf_model *model, const struct pf_call *call)
{
	if (call->function->size > LARGE_FUNCTION && !pf_repays_flow(model, call->function))
		return model->parameters->large_returns * pf_unknown_returns(model);
	return pf_returns_from(model, pf_position_after(call));
}

struct pf_lost pf_lost_above(const struct pf_model *model, const struct pf_lost *below,
			     const struct pf_call_sites *sites, size_t first)
{
	const struct pf_call_site *site = &sites->items[first];
	struct pf_lost lost = { .count = below->count + 1,
				.function = site->call->function,
				.call = site->call,
				.below = below };
	float heaviest = 0;

	for (;; site = &sites->items[site->next_in_group]) {
		pf_lanes weight = site->prior * returns_after(model, site->call);

		lost.lasts += weight;
		lost.prior += site->prior;
		if (pf_lanes_gauge(weight) > heaviest) {
			heaviest = pf_lanes_gauge(weight);
			lost.call = site->call;
		}
		if (!site->next_in_group)
			break;
	}
	lost.lasts = pf_lanes_flush(below->lasts * lost.lasts / lost.prior);
	lost.prior *= below->prior;
	return lost;
}
