#include "repair/inference.h"

#include <limits.h>
#include <math.h>

#include "base/array.h"
#include "repair/capture_fit.h"
#include "repair/classes.h"
#include "repair/parameters.h"

#define NOMINAL_FRAME_SIZE 256
#define ONE_STEP_CHAIN 5
/* An anchor whose log support is further behind the best is stale. */
#define LEAST_LEAD (-30.0F)
#define MOST_ODDS_BY_CLUES 1e6F
#define MAX_FRAME_FUNCTIONS 128
#define MAX_SEEN_CALLEES 16
#define MAX_LANDINGS_TRIED 32

/* The search at one anchor. */
struct junction {
	struct pf_inference *inference;
	int index;
	const struct pf_anchor *anchor;
	float scale;	/* its best_support, next to the best of all */
	float most;	/* about the most that a skid can make of its frame */
	float best_fit; /* so far; the bounds are rough, and this may pass them */
	float floor;

	pf_lanes leaf_returns;
	size_t function_count;
	struct pf_function *functions[MAX_FRAME_FUNCTIONS];
};

uint64_t pf_lost_frame_size(const struct pf_call *call)
{
	const struct pf_row *row =
		pf_row_at(call->function->object, pf_call_return_vaddr(call) - 1);
	int32_t depth = row && pf_row_is_based_on(row, PF_RSP) ? row->cfa_offset
							       : pf_call_state(call).depth;

	if (depth > 0)
		return (uint64_t)depth;
	/* A row that loads the CFA needs room for that slot too. */
	return NOMINAL_FRAME_SIZE +
	       (row && row->cfa_reg == PF_RSP ? (uint64_t)PF_MAX(row->cfa_offset, 0) : 0);
}

static float weight_of(const struct pf_inference *inference, pf_lanes lanes)
{
	return pf_lanes_sum(lanes * inference->clues->mixture);
}

static void add_trial(struct pf_inference *inference, struct pf_trial trial, pf_lanes fit)
{
	struct pf_trial *place = &inference->trials[inference->trial_count];

	trial.weight = weight_of(inference, trial.unfitted * fit);
	if (!(trial.weight > 0) || isinf(trial.weight))
		return;
	inference->total += trial.unfitted * fit;
	if (inference->trial_count < PF_MAX_TRIALS) {
		inference->trial_count++;
		*place = trial;
		return;
	}
	place = inference->trials;
	for (size_t i = 1; i < PF_MAX_TRIALS; i++)
		if (inference->trials[i].weight < place->weight)
			place = &inference->trials[i];
	if (place->weight < trial.weight)
		*place = trial;
}

static bool is_return_address(const struct pf_inference *inference, uint64_t address,
			      const struct pf_call *call)
{
	const struct pf_region *region = pf_space_find(inference->observation->space, address);

	return region && region->object == call->function->object &&
	       address - region->bias == pf_call_return_vaddr(call);
}

/* What a lost return address's slot holds: itself, a later call of its function, or anything. */
static float odds_of_slot(const struct pf_inference *inference, uint64_t slot,
			  const struct pf_call *call, bool is_last)
{
	struct pf_outlook outlook;
	struct pf_anchor found;
	uint64_t word;

	if (!pf_capture_read(&inference->observation->capture, slot, &word))
		return 1;
	if (!pf_anchor_from_word(inference->observation->space, word, &found) || !found.call ||
	    found.call->function != call->function)
		return is_last ? PF_OVERWRITTEN_WITHOUT_TRACE : 1;
	pf_outlook_after(inference->model, call, &outlook);
	return PF_INTACT_GAIN * PF_INTACT_GAIN *
	       (weight_of(inference, pf_outlook_calls(inference->model, &outlook, found.call)) +
		(found.call == call ? 1 / PF_INTACT_GAIN : 0));
}

/* 0 if the stack contradicts the clues. *slot is moved if it is past the dump. */
static float odds_by_clues(const struct junction *j, struct pf_bridge bridge, uint64_t *slot)
{
	const struct pf_inference *inference = j->inference;
	const struct pf_clues *clues = inference->clues;

	if (!clues->leaf_cfa && !clues->return_address)
		return 1;

	const struct pf_call *calls[PF_MAX_LOST];
	size_t count = pf_bridge_calls(inference->climb, bridge, calls);
	uint64_t at = clues->leaf_cfa - PF_WORD;
	bool is_measured = true;
	float odds = 1;

	if (clues->return_address && count &&
	    !is_return_address(inference, clues->return_address, calls[0]))
		return 0;
	if (!clues->leaf_cfa)
		return 1;
	for (size_t i = 0; i < count; i++) {
		if (clues->is_end_unseen && is_measured)
			odds *= odds_of_slot(inference, at, calls[i], i + 1 == count);
		is_measured = is_measured && pf_call_state(calls[i]).depth != PF_DEPTH_UNKNOWN;
		at += is_measured ? pf_lost_frame_size(calls[i]) : 2 * (uint64_t)PF_WORD;
	}
	if (!is_measured && j->anchor->kind == PF_ANCHOR_BEYOND)
		return odds;
	if (!is_measured)
		return at <= j->anchor->slot ? odds * PF_UNKNOWN_STOP : 0;
	if (j->anchor->kind != PF_ANCHOR_BEYOND)
		return at == j->anchor->slot ? odds : 0;
	*slot = at;
	return at + PF_WORD > j->anchor->slot ? odds : 0;
}

/* Sets the trial's slot, unless the clues have. */
static pf_lanes fit_of(struct pf_inference *inference, struct pf_trial *trial)
{
	struct pf_outlook outlook;
	uint64_t slot;

	if (inference->clues->is_end_unseen)
		return pf_lanes_of(1);
	if (trial->bridge.call)
		pf_outlook_after(inference->model, trial->bridge.call, &outlook);
	return pf_fit_from(inference, trial->anchor,
			   trial->bridge.call ? &outlook : &inference->leaf_outlook,
			   inference->clues->leaf_cfa ? &slot : &trial->slot);
}

static void try_stack(struct junction *j, struct pf_bridge bridge, pf_lanes weight)
{
	struct pf_trial trial = { .anchor = j->index, .slot = j->anchor->slot, .bridge = bridge };
	float odds = odds_by_clues(j, bridge, &trial.slot);

	if (odds == 0)
		return;
	trial.unfitted = weight * odds;

	pf_lanes fit = fit_of(j->inference, &trial);

	j->best_fit = PF_MAX(j->best_fit, pf_lanes_longest(fit));
	add_trial(j->inference, trial, fit);
}

/* How many times heavier `weight` must be to matter. It includes the junction's scale. */
static float shortfall(const struct junction *j, pf_lanes weight, float most_fit)
{
	return PF_SEARCH_CUTOFF * (weight_of(j->inference, j->inference->total) + j->floor) /
	       (weight_of(j->inference, weight) * PF_MAX(most_fit, j->best_fit));
}

static bool is_negligible(const struct junction *j, pf_lanes weight, float most_fit)
{
	return !(shortfall(j, weight, most_fit) < 1);
}

static float most_for(const struct junction *j, const struct pf_function *function)
{
	return j->inference->clues->is_end_unseen
		       ? MOST_ODDS_BY_CLUES
		       : pf_fit_most_for(j->inference, j->index, function);
}

/* Tries every stack in which this function runs in the anchor's frame, after the lost ones. */
static void try_function(struct junction *j, struct pf_function *function)
{
	const struct pf_model *model = j->inference->model;

	for (size_t i = 0; i < j->function_count; i++)
		if (j->functions[i] == function)
			return;
	if (j->function_count == MAX_FRAME_FUNCTIONS || function->is_stub)
		return;
	j->functions[j->function_count++] = function;

	const struct pf_climb *climb = j->inference->climb;
	float most_climbed = pf_climb_most(climb, function);
	pf_lanes weight = j->scale * j->leaf_returns;

	if (is_negligible(j, weight * most_climbed, j->most))
		return;

	float most = most_for(j, function);

	if (is_negligible(j, weight * most_climbed, most))
		return;
	weight *= pf_anchor_prior(model, j->anchor, function);
	if (is_negligible(j, weight * most_climbed, most))
		return;

	struct pf_bridge bridges[PF_MAX_BRIDGES];
	size_t count =
		pf_climb_bridges(model, climb, function, shortfall(j, weight, most), bridges);

	for (size_t i = 0; i < count; i++) {
		pf_lanes bridged = weight * bridges[i].prior * climb->rungs[bridges[i].rung].weight;

		if (!is_negligible(j, bridged, most))
			try_stack(j, bridges[i], bridged);
	}
}

static void try_open_functions(struct junction *j)
{
	const struct pf_inference *inference = j->inference;
	const struct pf_anchor *items = inference->anchors.items;
	const struct pf_edges *seen =
		pf_evidence_callees(inference->model->evidence, j->anchor->call);
	struct pf_anchor named;

	for (int c = j->anchor->first_child; c != PF_NO_ANCHOR; c = items[c].next_sibling)
		try_function(j, items[c].call->function);
	if (inference->clues->end)
		try_function(j, inference->clues->end->function);
	if (pf_anchor_from_word(inference->observation->space, inference->clues->return_address,
				&named) &&
	    named.call)
		try_function(j, named.call->function);
	for (size_t i = 0; i < PF_MIN(inference->climb->landing_count, MAX_LANDINGS_TRIED); i++) {
		const struct pf_landing *landing = &inference->climb->landings[i];

		if (is_negligible(j, j->scale * landing->weight * j->leaf_returns, j->most))
			break;
		try_function(j, landing->function);
	}
	for (size_t i = 0; i < seen->count && i < MAX_SEEN_CALLEES; i++)
		if (pf_scope_holds(inference->model->scope, seen->items[i]->callee->object))
			try_function(j, seen->items[i]->callee);
}

static void search_at(struct junction *j)
{
	struct pf_inference *inference = j->inference;
	const struct pf_model *model = inference->model;
	struct pf_function *leaf = inference->leaf->function;
	pf_lanes scale = pf_lanes_of(j->scale);

	j->most = inference->clues->is_end_unseen ? MOST_ODDS_BY_CLUES
						  : pf_fit_most(inference, j->index);

	bool is_recorded = j->anchor->slot == pf_recorded_slot(inference->recorded, 0);

	if (!is_recorded && is_negligible(j, scale, j->most)) {
		/* Nor, then, can a skid from a frame further up have made this one. */
		inference->fits[j->index].share = 0;
		return;
	}
	if (!inference->clues->leaf_returned) {
		float prior = pf_anchor_prior(model, j->anchor, leaf);

		if (is_recorded)
			prior = PF_MAX(prior, PF_UNEXPLAINED_RECORDED);
		if (is_recorded || (prior > 0 && !is_negligible(j, scale, most_for(j, leaf))))
			try_stack(j, (struct pf_bridge){ 0 }, scale * prior);
	}
	if (is_negligible(j, scale * j->leaf_returns, j->most))
		return;

	const struct pf_reach *reach =
		j->anchor->call ? pf_link_reach(model->scope, j->anchor->call) : NULL;

	j->function_count = 0;
	for (size_t i = 0; reach && i < reach->count; i++)
		try_function(j, reach->items[i].function);
	if (!reach || reach->open_share > 0)
		try_open_functions(j);
}

static unsigned sure_chain(const struct pf_model *model, enum pf_breadth breadth)
{
	if (breadth == PF_WIDE)
		return UINT_MAX;
	return model->kind == PF_SKID_ONE_STEP ? ONE_STEP_CHAIN : PF_NARROW_CHAIN;
}

/* The anchor's support next to the best; 0 if it is surely stale. */
static float scale_of(const struct pf_inference *inference, const struct pf_anchor *anchor)
{
	float lead = (inference->clues->is_end_unseen ? anchor->support : anchor->best_support) -
		     inference->anchors.items[inference->anchors.best].support;

	if (inference->recorded->is_coherent &&
	    anchor->slot == pf_recorded_slot(inference->recorded, 0))
		lead = PF_MAX(lead, LEAST_LEAD);
	return lead < LEAST_LEAD ? 0 : expf(PF_MIN(lead, -LEAST_LEAD));
}

/* Returns the typical weight. */
static float survey_anchors(struct pf_inference *inference, enum pf_breadth breadth)
{
	float typical = 0;

	pf_find_anchors(inference->model, inference->observation, inference->recorded,
			sure_chain(inference->model, breadth), &inference->anchors);
	for (int i = 0; i < inference->anchors.count; i++) {
		const struct pf_anchor *anchor = &inference->anchors.items[i];
		float scale = scale_of(inference, anchor);

		inference->fits[i] = (struct pf_anchor_fit){ 0 };
		if (scale > 0)
			pf_fit_estimate(inference, i);
		inference->fits[i].scale = scale;
		if (anchor->kind != PF_ANCHOR_OPAQUE)
			typical +=
				scale *
				(inference->clues->is_end_unseen ? 1 : inference->fits[i].typical);
	}
	return typical;
}

static void search(struct pf_inference *inference, enum pf_breadth breadth)
{
	const struct pf_model *model = inference->model;
	struct junction j;

	inference->typical = survey_anchors(inference, breadth);
	inference->total = pf_lanes_of(0);
	inference->trial_count = 0;
	inference->climb = pf_climb_from(model, inference->leaf->function, breadth);
	j.inference = inference;
	j.floor = inference->typical *
		  (breadth == PF_WIDE ? PF_NONE_OF_THESE / PF_SEARCH_CUTOFF : PF_SEARCH_FLOOR);
	j.leaf_returns = inference->clues->leaf_returned
				 ? pf_lanes_of(1)
				 : pf_outlook_returns(model, &inference->leaf_outlook);
	for (j.index = 0; inference->climb && j.index < inference->anchors.count; j.index++) {
		j.anchor = &inference->anchors.items[j.index];
		j.scale = inference->fits[j.index].scale;
		j.best_fit = 0;
		if (j.scale > 0)
			search_at(&j);
	}
}

void pf_infer(struct pf_inference *inference)
{
	pf_outlook_at(inference->model, inference->leaf->function, inference->leaf->vaddr,
		      &inference->leaf_outlook);
	search(inference, PF_NARROW);
	if (weight_of(inference, inference->total) < PF_WELL_EXPLAINED * inference->typical)
		search(inference, PF_WIDE);
	pf_rank_classes(inference);
}

void pf_infer_again(struct pf_inference *inference)
{
	float least = PF_LEAST_RETRIED * weight_of(inference, inference->total);

	for (int i = 0; i < inference->anchors.count; i++)
		inference->fits[i].has_onward = false;
	for (size_t i = 0; i < inference->trial_count; i++) {
		struct pf_trial *trial = &inference->trials[i];

		if (trial->weight >= least)
			trial->weight =
				weight_of(inference, trial->unfitted * fit_of(inference, trial));
	}
	pf_rank_classes(inference);
}
