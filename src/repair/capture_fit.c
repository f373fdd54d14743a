#include "repair/capture_fit.h"

#include <math.h>

#include "base/array.h"
#include "process/link_entrances.h"
#include "repair/parameters.h"
#include "repair/prior.h"
#include "unwind/step.h"

#define LEAST_WEIGHT 1e-12F
#define MAX_ESCAPE_TARGETS 8
#define MAX_PUSHES 6

/* A realigned frame pushes it among the registers that it saves. */
static bool is_under_rbp(const struct pf_capture *capture, uint64_t cfa)
{
	uint64_t slot = capture->regs.value[PF_RBP];
	uint64_t word;

	for (int i = 0; i < MAX_PUSHES && pf_capture_read(capture, slot -= PF_WORD, &word); i++)
		if (word == cfa)
			return true;
	return false;
}

static struct pf_ending ending_at(const struct pf_inference *inference,
				  const struct pf_anchor *anchor)
{
	const struct pf_registers *regs = &inference->observation->capture.regs;
	const struct pf_leaf *end = inference->clues->end;
	uint64_t cfa = anchor->slot + PF_WORD;
	struct pf_ending ending = {
		.depth = (int64_t)(cfa - regs->value[PF_RSP]),
		.rbp = (int64_t)(cfa - regs->value[PF_RBP]),
		/* Such a frame has holes, in which whole chains of stale anchors survive. */
		.variable_fit =
			fminf(PF_RBP_MATCH_VARIABLE * expf(anchor->best_support - anchor->support),
			      PF_RBP_MATCH_ALONE),
		.has_rbp = pf_has_reg(regs, PF_RBP),
		.is_cfa_under_rbp = is_under_rbp(&inference->observation->capture, cfa),
		.traces = inference->clues->traces,
		.is_at_least = anchor->kind == PF_ANCHOR_BEYOND,
	};

	if (end) {
		ending.block = end->block;
		ending.position = pf_block_position(end->function, end->block, end->vaddr);
	}
	return ending;
}

/* That the anchors below this one are all stale; 0 if the skid cannot have ended in its frame. */
static float chance_is_innermost(const struct pf_inference *inference,
				 const struct pf_anchor *anchor)
{
	uint64_t end_cfa = inference->clues->end_cfa;

	if (inference->clues->end &&
	    (anchor->kind == PF_ANCHOR_BEYOND ? end_cfa <= anchor->slot
					      : end_cfa != anchor->slot + PF_WORD))
		return 0;

	float chance = expf(anchor->support - anchor->best_support);

	if (inference->recorded->is_coherent &&
	    anchor->slot == pf_recorded_slot(inference->recorded, 0))
		return PF_MAX(chance, PF_STALE_CHAIN);
	return chance < LEAST_WEIGHT ? 0 : chance;
}

static pf_lanes fit_onward(struct pf_inference *inference, int index);

static pf_lanes onward_of(struct pf_inference *inference, int child)
{
	struct pf_anchor_fit *fit = &inference->fits[child];

	if (!fit->has_onward)
		fit->onward = fit_onward(inference, child);
	fit->has_onward = true;
	return fit->onward * fit->share;
}

static pf_lanes calls_from_entry(const struct pf_model *model, const struct pf_call *call)
{
	struct pf_outlook outlook;

	pf_outlook_at(model, call->function, call->function->start, &outlook);
	return pf_outlook_calls(model, &outlook, call);
}

static pf_lanes ends_from_entry(const struct pf_model *model, struct pf_function *function,
				const struct pf_ending *ending)
{
	struct pf_outlook outlook;
	int64_t depth;

	pf_outlook_at(model, function, function->start, &outlook);
	return pf_outlook_ends(model, &outlook, ending, &depth);
}

/* The weight of getting to a function by a jump that the summary does not follow. */
static pf_lanes strays_to(const struct pf_inference *inference, const struct pf_anchor *anchor,
			  const struct pf_outlook *outlook, struct pf_function *function)
{
	if (inference->model->kind == PF_SKID_ONE_STEP || function == outlook->function)
		return pf_lanes_of(0);

	float link = anchor->kind == PF_ANCHOR_CALL
			     ? pf_prior_of_callee(inference->model, anchor->call, function)
			     : PF_NEW_TARGET;

	return (pf_outlook_escapes(outlook) + PF_MISSED_CALL * PF_MISSED_TAIL_CALL) * link;
}

/* That the skid ends in a function which has been seen in this frame, once it is jumped to. */
static pf_lanes ends_after_escape(const struct pf_inference *inference,
				  const struct pf_anchor *anchor, const struct pf_outlook *outlook,
				  const struct pf_ending *ending)
{
	const struct pf_model *model = inference->model;
	pf_lanes escapes = pf_outlook_escapes(outlook);
	pf_lanes ends = pf_lanes_of(0);

	if (!anchor->call || pf_lanes_longest(escapes) < PF_LEAST_ESCAPE)
		return ends;

	const struct pf_edges *seen = pf_evidence_callees(model->evidence, anchor->call);

	for (size_t i = 0; i < PF_MIN(seen->count, MAX_ESCAPE_TARGETS); i++) {
		struct pf_function *target = seen->items[i]->callee;

		if (target != outlook->function && pf_scope_holds(model->scope, target->object) &&
		    pf_link_share(model->scope, anchor->call, target) == 0)
			ends += pf_prior_of_callee(model, anchor->call, target) *
				ends_from_entry(model, target, ending);
	}
	return escapes * ends;
}

pf_lanes pf_fit_from(struct pf_inference *inference, int index, const struct pf_outlook *outlook,
		     uint64_t *ret_slot)
{
	const struct pf_model *model = inference->model;
	const struct pf_anchor *items = inference->anchors.items;
	const struct pf_anchor *anchor = &items[index];
	const struct pf_leaf *end = inference->clues->end;
	float is_innermost = inference->fits[index].is_innermost;
	pf_lanes fit = pf_lanes_of(0);

	*ret_slot = anchor->slot;
	if (is_innermost > 0) {
		struct pf_ending ending = ending_at(inference, anchor);
		int64_t depth = ending.depth;

		if (is_innermost < PF_LEAST_TRACED)
			ending.traces = NULL;
		fit = pf_outlook_ends(model, outlook, &ending, &depth);
		if (end) {
			fit += strays_to(inference, anchor, outlook, end->function) *
			       ends_from_entry(model, end->function, &ending);
			*ret_slot = inference->clues->end_cfa - PF_WORD;
		} else if (ending.is_at_least) {
			*ret_slot += (uint64_t)(depth - ending.depth);
		} else {
			fit += ends_after_escape(inference, anchor, outlook, &ending);
		}
		fit *= is_innermost;
	}
	for (int c = anchor->first_child; c != PF_NO_ANCHOR; c = items[c].next_sibling) {
		const struct pf_call *call = items[c].call;

		if (inference->fits[c].share == 0)
			continue;

		pf_lanes calls = pf_outlook_calls(model, outlook, call);

		if (call->function != outlook->function)
			calls += strays_to(inference, anchor, outlook, call->function) *
				 calls_from_entry(model, call);
		calls *= onward_of(inference, c);
		if (pf_lanes_longest(calls) > pf_lanes_longest(fit))
			*ret_slot = items[c].parent_slot;
		fit += calls;
	}
	return fit;
}

void pf_fit_estimate(struct pf_inference *inference, int index)
{
	const struct pf_anchor *items = inference->anchors.items;
	const struct pf_anchor *anchor = &items[index];
	struct pf_anchor_fit *fit = &inference->fits[index];

	*fit = (struct pf_anchor_fit){ .is_innermost = chance_is_innermost(inference, anchor) };
	if (fit->is_innermost > 0) {
		struct pf_ending ending = ending_at(inference, anchor);
		float typical = ending.block ? PF_UNKNOWN_STOP * PF_UNKNOWN_STOP
					     : pf_unknown_ends(&ending)[0];

		fit->typical = fit->is_innermost * typical;
		fit->most_inside = fit->is_innermost *
				   (ending.block ? PF_UNKNOWN_STOP : PF_CALL_BOUND) *
				   (ending.traces ? PF_TRACE_BOUND : 1);
	}
	if (inference->model->kind == PF_SKID_ONE_STEP)
		return;
	for (int c = anchor->first_child; c != PF_NO_ANCHOR; c = items[c].next_sibling) {
		struct pf_anchor_fit *child = &inference->fits[c];

		if (child->typical < LEAST_WEIGHT)
			continue;
		child->share = expf(items[c].best_support - anchor->best_support);
		fit->typical += PF_UNKNOWN_CALL * child->share * child->typical;
	}
}

float pf_fit_most(struct pf_inference *inference, int index)
{
	const struct pf_anchor *items = inference->anchors.items;
	float most = inference->fits[index].most_inside;

	for (int c = items[index].first_child; c != PF_NO_ANCHOR; c = items[c].next_sibling) {
		const struct pf_anchor_fit *child = &inference->fits[c];

		if (child->share > 0)
			most += PF_CALL_BOUND * child->share *
				(child->has_onward ? pf_lanes_longest(child->onward) * items[c].link
						   : pf_fit_most(inference, c));
	}
	return most;
}

static bool may_jump_to(const struct pf_model *model, const struct pf_function *from,
			struct pf_function *to)
{
	const struct pf_entrances *entrances =
		from == to ? NULL : pf_link_entrances(model->scope, to);

	for (size_t i = 0; entrances && i < entrances->count; i++)
		if (entrances->items[i].function == from)
			return true;
	return from == to;
}

float pf_fit_most_for(struct pf_inference *inference, int index, const struct pf_function *function)
{
	const struct pf_anchor *items = inference->anchors.items;
	float most = inference->fits[index].most_inside;

	for (int c = items[index].first_child; c != PF_NO_ANCHOR; c = items[c].next_sibling)
		if (inference->fits[c].share > 0)
			most += PF_CALL_BOUND * pf_lanes_longest(onward_of(inference, c)) *
				(may_jump_to(inference->model, function, items[c].call->function)
					 ? 1
					 : PF_STRAY_BOUND * items[c].link);
	return most;
}

/* The chance of a function that the dump shows in the frame, beyond what `callees` give it. */
static float chance_as_other(const struct pf_model *model, const struct pf_call *call,
			     const struct pf_callees *callees, struct pf_function *function)
{
	for (size_t i = 0; i < callees->count; i++)
		if (callees->items[i].entry.function == function)
			return 0;
	return pf_prior_of_callee(model, call, function) *
	       (callees->unknown > 0 ? 1 : PF_MISSED_TAIL_CALL);
}

static pf_lanes fit_in_other_callees(struct pf_inference *inference, const struct pf_anchor *anchor,
				     const struct pf_callees *callees)
{
	const struct pf_model *model = inference->model;
	const struct pf_anchor *items = inference->anchors.items;
	const struct pf_leaf *end = inference->clues->end;
	struct pf_ending ending = ending_at(inference, anchor);
	float is_innermost = inference->fits[anchor - items].is_innermost;
	pf_lanes fit = is_innermost * callees->unknown * pf_unknown_ends(&ending);

	if (end && is_innermost > 0)
		fit += is_innermost * chance_as_other(model, anchor->call, callees, end->function) *
		       ends_from_entry(model, end->function, &ending);
	for (int c = anchor->first_child; c != PF_NO_ANCHOR; c = items[c].next_sibling)
		if (inference->fits[c].share > 0)
			fit += chance_as_other(model, anchor->call, callees,
					       items[c].call->function) *
			       calls_from_entry(model, items[c].call) * onward_of(inference, c);
	return fit;
}

static bool leads_to_child(const struct pf_inference *inference, const struct pf_anchor *anchor,
			   const struct pf_function *function)
{
	const struct pf_anchor *items = inference->anchors.items;

	for (int c = anchor->first_child; c != PF_NO_ANCHOR; c = items[c].next_sibling)
		if (inference->fits[c].share > 0 &&
		    may_jump_to(inference->model, function, items[c].call->function))
			return true;
	return false;
}

static pf_lanes fit_onward(struct pf_inference *inference, int index)
{
	const struct pf_model *model = inference->model;
	const struct pf_anchor *anchor = &inference->anchors.items[index];
	const struct pf_callees *callees = pf_prior_callees(model, anchor->call);
	pf_lanes fit = fit_in_other_callees(inference, anchor, callees);

	for (size_t i = 0; i < callees->count; i++) {
		const struct pf_callee *callee = &callees->items[i];
		struct pf_outlook outlook;
		uint64_t slot;

		if (callee->chance * inference->fits[index].is_innermost < PF_LEAST_CALLEE &&
		    !leads_to_child(inference, anchor, callee->entry.function))
			continue;
		pf_outlook_at(model, callee->entry.function, callee->entry.vaddr, &outlook);
		fit += callee->chance * pf_fit_from(inference, index, &outlook, &slot);
	}
	/* The anchor's support counts the prior of its function, which a skid's call does not need.
	 */
	return pf_lanes_longest(fit) < LEAST_WEIGHT ? pf_lanes_of(0) : fit / anchor->link;
}
