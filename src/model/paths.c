#include "model/paths.h"

#include "base/array.h"
#include "model/callees.h"
#include "model/calls.h"
#include "model/workspace.h"
#include "process/launch.h"
#include "unwind/step.h"

#define LEAST_WEIGHT 1e-12F
#define MAX_ESCAPE_TARGETS 8
/* Not worth following: a callee, and a jump that the code does not name. */
#define LEAST_CALLEE 0.01F
#define LEAST_ESCAPE 0.1F

/* The way down to one innermost anchor. */
struct route {
	const struct pf_model *model;
	const struct pf_query *query;
	int innermost;
	bool with_traces;
};

static const struct pf_anchor *anchor_of(const struct route *r, int index)
{
	return &r->query->anchors.items[index];
}

/* The next anchor on the way down from one above the innermost. */
static int child_of(const struct route *r, int index)
{
	int child = r->innermost;

	while (anchor_of(r, child)->parent != index)
		child = anchor_of(r, child)->parent;
	return child;
}

static struct pf_trace_odds *traces_of(const struct route *r)
{
	struct pf_workspace *workspace = pf_workspace_for(r->model, r->query->serial);

	if (!workspace->has_traces)
		pf_trace_odds_init(&workspace->traces, r->query->observation, r->query->stop_flags);
	workspace->has_traces = true;
	return &workspace->traces;
}

static bool has_changed_rbp(const struct pf_anchor *anchor, uint64_t rbp)
{
	const struct pf_call *call = anchor->to.call;

	return call && call->state.rbp > 0 && anchor->parent_slot &&
	       rbp != anchor->parent_slot + PF_WORD - (uint64_t)call->state.rbp;
}

static struct pf_stop stop_of(const struct route *r)
{
	const struct pf_capture *capture = &r->query->observation->capture;
	const struct pf_anchor *anchor = anchor_of(r, r->innermost);
	uint64_t cfa = anchor->slot + PF_WORD;

	if (r->query->kind == PF_QUERY_SKID_TO_IP)
		return (struct pf_stop){ .at = r->query->stop };
	return (struct pf_stop){
		.depth = (int64_t)(cfa - capture->regs.value[PF_RSP]),
		.rbp = (int64_t)(cfa - capture->regs.value[PF_RBP]),
		.has_rbp = pf_has_reg(&capture->regs, PF_RBP),
		.has_changed_rbp = has_changed_rbp(anchor, capture->regs.value[PF_RBP]),
		.is_cfa_under_rbp = pf_is_cfa_under_rbp(capture, cfa),
		.is_at_least = anchor->to.kind == PF_RETURN_UNREAD,
		.traces = r->with_traces ? traces_of(r) : NULL,
	};
}

static struct pf_start entry_of(const struct pf_model *model, struct pf_function *function)
{
	return pf_start_at(model, pf_position_at(function, function->start));
}

static pf_lanes calls_from_entry(const struct pf_model *model, const struct pf_call *call)
{
	struct pf_start start = entry_of(model, call->function);

	return pf_start_calls(model, &start, call);
}

static pf_lanes ends_from_entry(const struct pf_model *model, struct pf_function *function,
				const struct pf_stop *stop)
{
	struct pf_start start = entry_of(model, function);
	int64_t depth;

	return pf_start_ends(model, &start, stop, &depth);
}

/* That the skid gets to another function by a jump which the path sums do not follow. */
static pf_lanes strays_to(const struct pf_model *model, const struct pf_anchor *anchor,
			  const struct pf_start *start, struct pf_function *function)
{
	return (pf_start_escapes(start) +
		model->parameters->missed_call * model->parameters->missed_tail_call) *
	       (anchor->to.call ? pf_prior_of_callee(model, anchor->to.call, function)
				: model->parameters->new_target);
}

/* That the skid stops in a function which has been seen in this frame, once it is jumped to. */
static pf_lanes ends_after_escape(const struct pf_model *model, const struct pf_call *call,
				  const struct pf_start *start, const struct pf_stop *stop)
{
	pf_lanes escapes = pf_start_escapes(start);
	pf_lanes ends = pf_lanes_of(0);

	if (!call || pf_lanes_gauge(escapes) < LEAST_ESCAPE)
		return ends;

	const struct pf_edges *seen = pf_counts_callees(model->counts, call);

	for (size_t i = 0; i < PF_MIN(seen->count, MAX_ESCAPE_TARGETS); i++) {
		struct pf_function *target = seen->items[i]->callee;

		if (target != start->at.function && pf_scope_holds(model->scope, target->object) &&
		    pf_link_share(model->scope, call, target) == 0)
			ends += pf_prior_of_callee(model, call, target) *
				ends_from_entry(model, target, stop);
	}
	return escapes * ends;
}

/* From a start in the innermost anchor's frame. */
static pf_lanes ends_in_frame(const struct route *r, const struct pf_start *start,
			      const struct pf_stop *stop, uint64_t *slot)
{
	const struct pf_model *model = r->model;
	const struct pf_anchor *anchor = anchor_of(r, r->innermost);
	struct pf_function *stopped = stop->at.function;
	int64_t depth = stop->depth;

	if (r->query->kind == PF_QUERY_SKID_OUTSIDE)
		return pf_start_escapes(start) + model->parameters->missed_tail_call;

	pf_lanes ends = pf_start_ends(model, start, stop, &depth);

	if (!stopped) {
		*slot += (uint64_t)(stop->is_at_least ? depth - stop->depth : 0);
		return ends + ends_after_escape(model, anchor->to.call, start, stop);
	}
	*slot = r->query->stop_slot ? r->query->stop_slot : *slot;
	if (stopped != start->at.function)
		ends += strays_to(model, anchor, start, stopped) *
			ends_from_entry(model, stopped, stop);
	return ends;
}

/* That a start in the frame of an anchor leads to the call of its child. */
static pf_lanes makes_call(const struct pf_model *model, const struct pf_anchor *anchor,
			   const struct pf_start *start, const struct pf_call *call)
{
	pf_lanes calls = pf_start_calls(model, start, call);

	if (call->function != start->at.function)
		calls += strays_to(model, anchor, start, call->function) *
			 calls_from_entry(model, call);
	return calls;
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

static struct pf_start start_in(const struct pf_model *model, const struct pf_callee *callee)
{
	return pf_start_at(model, pf_position_at(callee->entry.function, callee->entry.vaddr));
}

/*
 * No dump shows a callee that makes no call, so the paths take it for any function. The inferred
 * counts name it, and say how often it can have a frame of this size.
 */
static float ends_in_unknown(const struct pf_model *model, const struct pf_call *call,
			     int64_t depth)
{
	const struct pf_edges *counted = pf_counts_callees(model->counts, call);
	float misfits = 0;

	for (size_t i = 0; i < PF_MIN(counted->count, PF_MAX_CALLEES); i++)
		if (!pf_may_have_depth(counted->items[i]->callee, (uint64_t)depth))
			misfits += counted->items[i]->count;
	return pf_unknown_ends(model, depth) *
	       (misfits > 0 ? 1 - (1 - pf_novelty(model, counted)) * misfits / counted->total : 1);
}

static pf_lanes from_call_to_stop(const struct route *r)
{
	const struct pf_model *model = r->model;
	const struct pf_call *call = anchor_of(r, r->innermost)->to.call;
	struct pf_callees callees;
	uint64_t slot = 0;

	if (r->query->kind == PF_QUERY_SKID_OUTSIDE)
		return 1 - pf_unknown_returns(model);

	struct pf_stop stop = stop_of(r);
	struct pf_function *stopped = stop.at.function;

	pf_callees_of_call(model, call, &callees);

	pf_lanes sum = pf_lanes_of(0);

	if (stopped)
		sum = chance_as_other(model, call, &callees, stopped) *
		      ends_from_entry(model, stopped, &stop);
	else if (callees.unknown > 0)
		sum += callees.unknown * ends_in_unknown(model, call, stop.depth);
	for (const struct pf_callee *callee = callees.items; callee < callees.items + callees.count;
	     callee++) {
		if (callee->chance < LEAST_CALLEE && callee->entry.function != stopped)
			continue;

		struct pf_start start = start_in(model, callee);

		sum += callee->chance * ends_in_frame(r, &start, &stop, &slot);
	}
	return sum;
}

static pf_lanes from_call_to_call(const struct route *r, const struct pf_anchor *anchor,
				  const struct pf_call *next)
{
	const struct pf_model *model = r->model;
	const struct pf_call *call = anchor->to.call;
	struct pf_callees callees;

	pf_callees_of_call(model, call, &callees);

	float as_other = chance_as_other(model, call, &callees, next->function);
	pf_lanes sum = as_other > 0 ? as_other * calls_from_entry(model, next) : pf_lanes_of(0);

	for (const struct pf_callee *callee = callees.items; callee < callees.items + callees.count;
	     callee++) {
		if (!pf_link_may_become(model->scope, callee->entry.function, next->function))
			continue;

		struct pf_start start = start_in(model, callee);

		sum += callee->chance * makes_call(model, anchor, &start, next);
	}
	/* The way from the C library's start into main is short, but a process takes it only once.
	 */
	if (pf_call_is_launch(call) && pf_launch_of(model->scope, next->function) == call)
		sum *= model->parameters->through_launch;
	return sum;
}

static pf_lanes onward_from(const struct route *r, int index)
{
	struct pf_workspace *workspace = pf_workspace_for(r->model, r->query->serial);
	uint32_t id = (uint32_t)((r->innermost << 8 | index) << 1 | r->with_traces) + 1;
	size_t at = pf_hash_mix(0, id) % PF_ONWARD_REMEMBERED;
	pf_lanes weight;

	if (workspace->onward_ids[at] == id)
		return workspace->onward[at];
	if (index == r->innermost) {
		weight = from_call_to_stop(r);
	} else {
		int child = child_of(r, index);

		weight = onward_from(r, child);
		weight *= from_call_to_call(r, anchor_of(r, index), anchor_of(r, child)->to.call);
	}
	workspace->onward_ids[at] = id;
	workspace->onward[at] =
		pf_lanes_gauge(weight) < LEAST_WEIGHT ? pf_lanes_of(0) : pf_lanes_flush(weight);
	return workspace->onward[at];
}

pf_lanes pf_paths_onward(const struct pf_model *model, const struct pf_query *query, int anchor,
			 int innermost)
{
	return onward_from(&(struct route){ model, query, innermost, false }, anchor);
}

/* Nothing has run after the ret, so the capture must be just as the lost call leaves it. */
static float fit_after_return(const struct route *r, const struct pf_hypothesis *stack,
			      uint64_t *slot)
{
	struct pf_stop stop = stop_of(r);

	if (!stack->call || stack->returned->call || stack->anchor != stack->innermost)
		return 0;

	struct pf_frame_state state = stack->call->state;
	float fit = pf_stop_fit(r->model, state, &stop);

	if (fit > 0 && stop.is_at_least && state.depth != PF_DEPTH_UNKNOWN)
		*slot += (uint64_t)(state.depth - stop.depth);
	if (fit > 0 && stop.traces) {
		struct pf_position after = pf_position_after(stack->call);

		fit *= after.block ? pf_trace_odds_at(r->model, stop.traces, after) : 1;
	}
	return fit;
}

pf_lanes pf_paths_weight(const struct pf_model *model, const struct pf_query *query,
			 const struct pf_hypothesis *stack, bool with_traces, uint64_t *slot)
{
	const struct route r = { model, query, stack->innermost, with_traces };
	pf_lanes returns = stack->call ? query->leaf_returns * stack->returned->lasts
				       : pf_lanes_of(query->has_returned ? 0 : 1);

	if (query->kind == PF_QUERY_RETURN)
		return pf_lanes_of(fit_after_return(&r, stack, slot));
	if (!pf_kind_is_skid(query->kind))
		return returns;

	struct pf_position from = stack->call ? pf_position_after(stack->call) : query->start;

	if (query->kind == PF_QUERY_SKID_FROM_HANDLER)
		return returns * pf_returns_from(model, from);

	struct pf_start start = pf_start_at(model, from);

	if (stack->anchor == stack->innermost) {
		struct pf_stop stop = stop_of(&r);

		return returns * ends_in_frame(&r, &start, &stop, slot);
	}

	int child = child_of(&r, stack->anchor);

	*slot = anchor_of(&r, child)->parent_slot;
	return returns * onward_from(&r, child) *
	       makes_call(model, anchor_of(&r, stack->anchor), &start,
			  anchor_of(&r, child)->to.call);
}
