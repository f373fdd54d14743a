#include "search/propose.h"

#include "base/array.h"
#include "base/maths.h"
#include "model/address.h"
#include "model/calls.h"
#include "search/bounds.h"
#include "search/chain.h"
#include "search/climb.h"
#include "search/dump.h"

#define MAX_FRAME_FUNCTIONS 128
#define MAX_SEEN_CALLEES 16
#define MAX_LANDINGS_TRIED 32

struct search {
	const struct pf_model *model;
	const struct pf_cutoffs *cutoffs;
	struct pf_query *query;
	const struct pf_climb *climb; /* NULL until a frame may have been lost */
	struct pf_candidates *found;

	/* At one anchor. */
	int index;
	const struct pf_anchor *anchor;
	pf_lanes returned; /* its scale, and that the leaf returns */
	float most;	   /* about the most that a skid can make of its frame */
	size_t function_count;
	struct pf_function *functions[MAX_FRAME_FUNCTIONS];
};

/* How many times heavier a stack must be to matter. */
static float shortfall(const struct search *s, pf_lanes weight, float most)
{
	return s->cutoffs->least_candidate *
	       (s->found->total + s->cutoffs->head_start * s->found->typical) /
	       (pf_lanes_sum(weight * s->query->mixture) * most);
}

static bool may_matter(const struct search *s, pf_lanes weight, float most)
{
	return shortfall(s, weight, most) < 1;
}

static void add_candidate(const struct search *s, struct pf_hypothesis stack)
{
	struct pf_candidate candidate = { .stack = stack };

	candidate.weight = pf_exp(pf_score(s->model, s->query, &stack, &candidate.score));
	if (!isnormal(candidate.weight))
		return;
	s->found->total += candidate.weight;
	PF_KEEP_HEAVIEST(s->found->items, s->found->count, candidate, weight);
}

static void try_stack(const struct search *s, struct pf_hypothesis stack, pf_lanes weight,
		      float most)
{
	uint64_t slot;

	if (may_matter(s, weight, most) &&
	    may_matter(s, weight * pf_address_odds(s->model, s->query, &stack, &slot), most))
		add_candidate(s, stack);
}

/* Tries every stack in which this function runs in the anchor's frame, after the lost ones. */
static void try_function(struct search *s, struct pf_function *function)
{
	for (size_t i = 0; i < s->function_count; i++)
		if (s->functions[i] == function)
			return;
	if (s->function_count == MAX_FRAME_FUNCTIONS || function->is_stub)
		return;
	s->functions[s->function_count++] = function;

	float climbed = pf_climb_most(s->climb, function);

	if (!may_matter(s, s->returned * climbed, s->most))
		return;

	float most = pf_most_from_function(s->model, s->query, s->index, function);

	if (!may_matter(s, s->returned * climbed, most))
		return;

	pf_lanes weight = s->returned * pf_prior_of_return(s->model, &s->anchor->to, function);
	struct pf_bridge bridges[PF_MAX_BRIDGES];
	size_t count = may_matter(s, weight * climbed, most)
			       ? pf_climb_bridges(s->model, s->climb, function,
						  shortfall(s, weight, most), bridges)
			       : 0;

	for (size_t i = 0; i < count; i++) {
		const struct pf_returned *rung = &s->climb->rungs[bridges[i].rung];

		try_stack(s, (struct pf_hypothesis){ rung, bridges[i].call, s->index },
			  weight * bridges[i].prior * rung->prior * rung->lasts, most);
	}
}

/* Under a call whose target the code does not name: those that anything else suggests. */
static void try_open_functions(struct search *s)
{
	const struct pf_query *query = s->query;
	const struct pf_anchor *items = query->anchors.items;
	const struct pf_edges *seen = pf_evidence_callees(s->model->evidence, s->anchor->to.call);
	struct pf_return named;

	for (int c = s->anchor->first_child; c != PF_NO_ANCHOR; c = items[c].next_sibling)
		try_function(s, items[c].to.call->function);
	if (query->stop_insn.function)
		try_function(s, query->stop_insn.function);
	if (query->return_address &&
	    pf_return_from_word(query->observation->space, query->return_address, &named) &&
	    named.call)
		try_function(s, named.call->function);
	for (size_t i = 0; i < PF_MIN(s->climb->landing_count, MAX_LANDINGS_TRIED) &&
			   may_matter(s, s->returned * s->climb->landings[i].weight, s->most);
	     i++)
		try_function(s, s->climb->landings[i].function);
	for (size_t i = 0; i < PF_MIN(seen->count, MAX_SEEN_CALLEES); i++)
		if (pf_scope_holds(s->model->scope, seen->items[i]->callee->object))
			try_function(s, seen->items[i]->callee);
}

static void search_at(struct search *s, pf_lanes scale)
{
	struct pf_query *query = s->query;
	struct pf_function *leaf = query->leaf->function;
	struct pf_hypothesis in_place = { .anchor = s->index };

	s->anchor = &query->anchors.items[s->index];
	s->returned = scale * query->leaf_returns;
	s->most = pf_most_from_frame(s->model, query, s->index);
	if (s->anchor->slot == pf_recorded_slot(query->recorded, 0)) {
		add_candidate(s, in_place);
	} else if (!may_matter(s, scale, s->most)) {
		/* Nor, then, can a skid from a frame further up have made this one. */
		query->anchors.items[s->index].gain = 0;
		return;
	} else if (!query->has_returned && pf_prior_of_return(s->model, &s->anchor->to, leaf) > 0) {
		try_stack(s, in_place, scale,
			  pf_most_from_function(s->model, query, s->index, leaf));
	}
	if (!may_matter(s, s->returned, s->most) ||
	    !(s->climb || (s->climb = pf_climb_from(s->model, leaf, s->cutoffs))))
		return;

	const struct pf_reach *reach =
		s->anchor->to.call ? pf_link_reach(s->model->scope, s->anchor->to.call) : NULL;

	s->function_count = 0;
	for (size_t i = 0; reach && i < reach->count; i++)
		try_function(s, reach->items[i].function);
	if (!reach || reach->open_share > 0)
		try_open_functions(s);
}

void pf_find_anchors(const struct pf_model *model, const struct pf_cutoffs *cutoffs,
		     struct pf_query *query)
{
	if (query->observation->capture.dump_len)
		pf_find_anchors_in_dump(model, cutoffs->sure_anchors, query);
	else
		pf_find_anchors_in_chain(model, query);
}

void pf_propose(const struct pf_model *model, const struct pf_cutoffs *cutoffs,
		struct pf_query *query, struct pf_candidates *ret)
{
	struct search s;

	pf_find_anchors(model, cutoffs, query);
	pf_query_prepare(model, query);
	ret->typical = pf_typical_weight(model, query);
	ret->total = 0;
	ret->count = 0;
	s.model = model;
	s.cutoffs = cutoffs;
	s.query = query;
	s.found = ret;
	s.climb = NULL;
	for (s.index = 0; s.index < query->anchors.count; s.index++) {
		float scale = pf_anchor_scale(query, s.index);

		if (scale > 0)
			search_at(&s, pf_lanes_of(scale));
	}
}
