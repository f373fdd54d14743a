#include "model/paths.h"

#include <math.h>

#include "base/array.h"
#include "model/calls.h"
#include "model/forecast.h"
#include "process/launch.h"
#include "process/link_entrances.h"
#include "unwind/step.h"

#define THROUGH_LAUNCH 0.01F
#define LEAST_WEIGHT 1e-12F
#define MAX_ESCAPE_TARGETS 8
#define MAX_PUSHES 6
/* Not worth following: traces in a frame, a callee, and a jump that the code does not name. */
#define LEAST_TRACED 0.01F
#define LEAST_CALLEE 0.01F
#define LEAST_ESCAPE 0.1F

struct route {
	const struct pf_model *model;
	struct pf_query *query;
	bool with_traces;
};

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

struct pf_stop pf_stop_under(const struct pf_model *model, const struct pf_query *query,
			     const struct pf_anchor *anchor)
{
	const struct pf_capture *capture = &query->observation->capture;
	const struct pf_leaf *insn = &query->stop_insn;
	uint64_t cfa = anchor->slot + PF_WORD;

	if (query->stop == PF_STOP_AT_INSN)
		return (struct pf_stop){ .block = insn->block,
					 .position = pf_block_position(insn->function, insn->block,
								       insn->vaddr) };
	return (struct pf_stop){
		.depth = (int64_t)(cfa - capture->regs.value[PF_RSP]),
		.rbp = (int64_t)(cfa - capture->regs.value[PF_RBP]),
		/* Such a frame has holes, in which whole chains of stale anchors survive. */
		.variable_fit = PF_MIN(model->parameters->rbp_match_variable / anchor->innermost,
				       model->parameters->rbp_match_alone),
		.has_rbp = pf_has_reg(&capture->regs, PF_RBP),
		.is_cfa_under_rbp = is_under_rbp(capture, cfa),
		.is_at_least = anchor->to.kind == PF_RETURN_UNREAD,
	};
}

bool pf_may_become(const struct pf_model *model, const struct pf_function *from,
		   struct pf_function *to)
{
	const struct pf_entrances *entrances =
		from == to ? NULL : pf_link_entrances(model->scope, to);

	for (size_t i = 0; entrances && i < entrances->count; i++)
		if (entrances->items[i].function == from)
			return true;
	return from == to;
}

static pf_lanes calls_from_entry(const struct pf_model *model, const struct pf_call *call)
{
	struct pf_outlook outlook;

	pf_outlook_at(model, call->function, call->function->start, &outlook);
	return pf_outlook_calls(model, &outlook, call);
}

static pf_lanes ends_from_entry(const struct pf_model *model, struct pf_function *function,
				const struct pf_stop *stop)
{
	struct pf_outlook outlook;
	int64_t depth;

	pf_outlook_at(model, function, function->start, &outlook);
	return pf_outlook_ends(model, &outlook, stop, &depth);
}

/* The weight of getting to a function by a jump that the forecast does not follow. */
static pf_lanes strays_to(const struct pf_model *model, const struct pf_anchor *anchor,
			  const struct pf_outlook *outlook, struct pf_function *function)
{
	if (model->is_instant || function == outlook->function)
		return pf_lanes_of(0);
	return (pf_outlook_escapes(outlook) +
		model->parameters->missed_call * model->parameters->missed_tail_call) *
	       (anchor->to.call ? pf_prior_of_callee(model, anchor->to.call, function)
				: model->parameters->new_target);
}

/* That the skid stops in a function which has been seen in this frame, once it is jumped to. */
static pf_lanes ends_after_escape(const struct pf_model *model, const struct pf_call *call,
				  const struct pf_outlook *outlook, const struct pf_stop *stop)
{
	pf_lanes escapes = pf_outlook_escapes(outlook);
	pf_lanes ends = pf_lanes_of(0);

	if (!call || pf_lanes_gauge(escapes) < LEAST_ESCAPE)
		return ends;

	const struct pf_edges *seen = pf_evidence_callees(model->evidence, call);

	for (size_t i = 0; i < PF_MIN(seen->count, MAX_ESCAPE_TARGETS); i++) {
		struct pf_function *target = seen->items[i]->callee;

		if (target != outlook->function && pf_scope_holds(model->scope, target->object) &&
		    pf_link_share(model->scope, call, target) == 0)
			ends += pf_prior_of_callee(model, call, target) *
				ends_from_entry(model, target, stop);
	}
	return escapes * ends;
}

static pf_lanes ends_in_frame(const struct route *r, const struct pf_anchor *anchor,
			      const struct pf_outlook *outlook, uint64_t *slot)
{
	const struct pf_model *model = r->model;
	struct pf_query *query = r->query;

	if (query->stop == PF_STOP_OUTSIDE)
		return pf_outlook_escapes(outlook) + model->parameters->missed_tail_call;

	struct pf_stop stop = pf_stop_under(model, query, anchor);
	int64_t depth = stop.depth;

	if (r->with_traces && anchor->innermost >= LEAST_TRACED)
		stop.traces = &query->traces;

	pf_lanes ends = pf_outlook_ends(model, outlook, &stop, &depth);

	if (query->stop == PF_STOP_AT_INSN) {
		*slot = query->stop_slot ? query->stop_slot : *slot;
		return ends + strays_to(model, anchor, outlook, query->stop_insn.function) *
				      ends_from_entry(model, query->stop_insn.function, &stop);
	}
	*slot += (uint64_t)(stop.is_at_least ? depth - stop.depth : 0);
	return ends + ends_after_escape(model, anchor->to.call, outlook, &stop);
}

static pf_lanes onward_of(const struct route *r, int child);

static pf_lanes from_outlook(const struct route *r, int index, const struct pf_outlook *outlook,
			     uint64_t *ret_slot)
{
	const struct pf_anchor *items = r->query->anchors.items;
	const struct pf_anchor *anchor = &items[index];
	pf_lanes sum = pf_lanes_of(0);

	*ret_slot = anchor->slot;
	if (anchor->innermost > 0)
		sum = anchor->innermost * ends_in_frame(r, anchor, outlook, ret_slot);
	for (int c = anchor->first_child; c != PF_NO_ANCHOR; c = items[c].next_sibling) {
		const struct pf_call *call = items[c].to.call;

		if (items[c].gain == 0 || r->model->is_instant)
			continue;

		pf_lanes calls = pf_outlook_calls(r->model, outlook, call);

		if (call->function != outlook->function)
			calls += strays_to(r->model, anchor, outlook, call->function) *
				 calls_from_entry(r->model, call);
		calls *= onward_of(r, c);
		if (pf_lanes_gauge(calls) > pf_lanes_gauge(sum))
			*ret_slot = items[c].parent_slot;
		sum += calls;
	}
	return sum;
}

/* The chance of a function that the sample shows in the frame, beyond what `callees` give it. */
static float chance_as_other(const struct pf_model *model, const struct pf_call *call,
			     const struct pf_callees *callees, struct pf_function *function)
{
	for (size_t i = 0; i < callees->count; i++)
		if (callees->items[i].entry.function == function)
			return 0;
	return pf_prior_of_callee(model, call, function) *
	       (callees->unknown > 0 ? 1 : model->parameters->missed_tail_call);
}

static pf_lanes in_other_callees(const struct route *r, const struct pf_anchor *anchor,
				 const struct pf_callees *callees)
{
	const struct pf_model *model = r->model;
	const struct pf_anchor *items = r->query->anchors.items;
	pf_lanes sum = pf_lanes_of(0);

	if (anchor->innermost > 0) {
		struct pf_stop stop = pf_stop_under(model, r->query, anchor);
		struct pf_function *stopped = r->query->stop_insn.function;

		sum = anchor->innermost *
		      (stop.block ? chance_as_other(model, anchor->to.call, callees, stopped) *
					    ends_from_entry(model, stopped, &stop)
				  : callees->unknown * pf_unknown_ends(model, &stop));
	}
	for (int c = anchor->first_child; c != PF_NO_ANCHOR; c = items[c].next_sibling)
		if (items[c].gain > 0)
			sum += chance_as_other(model, anchor->to.call, callees,
					       items[c].to.call->function) *
			       calls_from_entry(model, items[c].to.call) * onward_of(r, c);
	return sum;
}

static bool leads_to_child(const struct route *r, const struct pf_anchor *anchor,
			   const struct pf_function *function)
{
	const struct pf_anchor *items = r->query->anchors.items;

	for (int c = anchor->first_child; c != PF_NO_ANCHOR; c = items[c].next_sibling)
		if (items[c].gain > 0 &&
		    pf_may_become(r->model, function, items[c].to.call->function))
			return true;
	return false;
}

static pf_lanes from_call(const struct route *r, int index)
{
	const struct pf_anchor *anchor = &r->query->anchors.items[index];

	if (r->query->stop == PF_STOP_OUTSIDE && anchor->innermost > 0)
		return 1 - pf_unknown_returns(r->model);

	const struct pf_callees *callees = pf_prior_callees(r->model, anchor->to.call);
	pf_lanes sum = in_other_callees(r, anchor, callees);

	for (size_t i = 0; i < callees->count; i++) {
		const struct pf_callee *callee = &callees->items[i];
		struct pf_outlook outlook;
		uint64_t slot;

		if (callee->chance * anchor->innermost < LEAST_CALLEE &&
		    !(anchor->innermost > 0 &&
		      callee->entry.function == r->query->stop_insn.function) &&
		    !leads_to_child(r, anchor, callee->entry.function))
			continue;
		pf_outlook_at(r->model, callee->entry.function, callee->entry.vaddr, &outlook);
		sum += callee->chance * from_outlook(r, index, &outlook, &slot);
	}
	return pf_lanes_gauge(sum) < LEAST_WEIGHT ? pf_lanes_of(0) : sum;
}

/* The way from the C library's start into main is short, but a process takes it only once. */
static float rarity_of(const struct route *r, int index)
{
	const struct pf_anchor *anchor = &r->query->anchors.items[index];

	if (!anchor->to.call || !pf_call_is_launch(anchor->to.call))
		return 1;
	for (int c = anchor->first_child; c != PF_NO_ANCHOR;
	     c = r->query->anchors.items[c].next_sibling)
		if (pf_launch_of(r->model->scope, r->query->anchors.items[c].to.call->function) ==
		    anchor->to.call)
			return THROUGH_LAUNCH;
	return 1;
}

static pf_lanes onward_of(const struct route *r, int child)
{
	struct pf_onward *onward = &r->query->onward[r->with_traces][child];

	if (!onward->is_known)
		*onward = (struct pf_onward){ true, from_call(r, child) * rarity_of(r, child) };
	return onward->weight * r->query->anchors.items[child].gain;
}

pf_lanes pf_paths_onward(const struct pf_model *model, struct pf_query *query, int child)
{
	return onward_of(&(struct route){ model, query, false }, child);
}

pf_lanes pf_paths_weight(const struct pf_model *model, struct pf_query *query,
			 const struct pf_hypothesis *stack, bool with_traces, uint64_t *slot)
{
	pf_lanes returns = stack->call ? query->leaf_returns * stack->returned->lasts
				       : pf_lanes_of(query->has_returned ? 0 : 1);
	struct pf_outlook outlook = query->leaf_outlook;

	if (query->stop == PF_STOP_UNSEEN)
		return returns;
	if (stack->call)
		pf_outlook_after(model, stack->call, &outlook);
	return returns * from_outlook(&(struct route){ model, query, with_traces }, stack->anchor,
				      &outlook, slot);
}
