#include "model/slots.h"

#include <float.h>

#include "base/array.h"
#include "base/maths.h"
#include "model/calls.h"

/*
 * A stale return address is left by an earlier callee of its parent's call. Where that call names
 * its callee, a live one is no likelier, and only the chance of staleness itself tells them apart.
 * That chance is higher under a pointer, whose larger targets hold what the smaller ones have left.
 */
static float odds_of_being_live(const struct pf_model *model, enum pf_query_kind kind,
				const struct pf_call *parent, struct pf_function *function)
{
	const struct pf_parameters *parameters = model->parameters;

	if (!parent || pf_link_share(model->scope, parent, function) > 0)
		return 1 / parameters->stale;
	if (pf_link_reach(model->scope, parent)->open_share == 0)
		return parameters->impossible_call / parameters->stale;
	if (pf_counts_of_call(model->counts, parent, function) == 0)
		return 1 / parameters->stale_sibling;

	/* In a late dump, no RSP helps a live chain against the stale ones beside it. */
	float stale = kind == PF_QUERY_LATE_DUMP ? parameters->stale : parameters->stale_sibling;
	float fit = pf_prior_of_call(model, kind, parent, function) /
		    pf_prior_of_callee(model, parent, function);

	/* In full, the counts would favour a stale callee with few callers over a live one. */
	return sqrtf(PF_MAX(fit, 1)) / stale;
}

static void weigh_under_parent(const struct pf_model *model, struct pf_query *query, int index)
{
	struct pf_anchor *items = query->anchors.items;
	struct pf_anchor *anchor = &items[index];
	const struct pf_anchor *parent = &items[anchor->parent];
	float most_inside = -INFINITY;

	anchor->support =
		parent->support +
		pf_log((anchor->is_contradicted ? model->parameters->impossible_call : 1) *
		       odds_of_being_live(model, query->kind, parent->to.call,
					  anchor->to.call->function));
	if (anchor->support <= parent->support || parent->support <= 0)
		return;
	/* A whole chain within its caller's frame survives as one. */
	for (int i = index + 1; i < anchor->parent; i++)
		if (items[i].parent != PF_NO_ANCHOR)
			most_inside = PF_MAX(most_inside, items[i].support);
	if (most_inside > anchor->support)
		anchor->support = PF_MAX(anchor->support,
					 most_inside + pf_log(model->parameters->stale_chain));
}

static void identify(struct pf_anchor *items, int index)
{
	struct pf_anchor *anchor = &items[index];

	anchor->id = anchor->to.call ? (uintptr_t)anchor->to.call->function : anchor->to.address;
	if (anchor->parent != PF_NO_ANCHOR)
		anchor->id = pf_hash_mix(items[anchor->parent].id, anchor->id);
}

void pf_slots_weigh(const struct pf_model *model, struct pf_query *query, int index)
{
	const struct pf_parameters *parameters = model->parameters;
	struct pf_anchors *anchors = &query->anchors;
	struct pf_anchor *anchor = &anchors->items[index];
	float above = anchors->most_support;

	identify(anchors->items, index);
	if (!anchor->to.call) {
		/* Its frame cannot be measured, so it may link up with anything above. */
		if (anchor->to.kind == PF_RETURN_TO_START)
			anchor->support = above - pf_log(parameters->stale);
		else
			anchor->support =
				above +
				(pf_follows_no_call(&anchor->to) ? pf_log(parameters->no_cfi) : 0);
		return;
	}
	if (anchor->parent != PF_NO_ANCHOR) {
		weigh_under_parent(model, query, index);
	} else if (pf_row_is_root(anchor->to.row)) {
		/* Other stacks, or the remains of this one's start, may lie above a root. */
		anchor->support =
			PF_MAX(pf_log(parameters->root_gain), above - pf_log(parameters->stale));
	} else if (!anchor->is_open) {
		anchor->support = pf_log(parameters->dead_end);
	}
	anchors->most_support = PF_MAX(above, anchor->support);
}

void pf_slots_weigh_entry(const struct pf_model *model, struct pf_query *query, int index,
			  bool is_skipped)
{
	struct pf_anchor *items = query->anchors.items;
	struct pf_anchor *anchor = &items[index];

	identify(items, index);
	if (!is_skipped || anchor->parent == PF_NO_ANCHOR)
		return;

	float prior = pf_prior_of_return(model, query->kind, &items[anchor->parent].to,
					 anchor->to.call->function);

	anchor->support = pf_log(PF_MAX(prior, model->parameters->impossible_call));
}

static void find_best(struct pf_anchors *anchors)
{
	float most = -INFINITY;

	anchors->best = anchors->count - 1;
	for (int i = anchors->count - 1; i >= 0; i--) {
		const struct pf_anchor *anchor = &anchors->items[i];
		float support = anchor->to.kind == PF_RETURN_TO_OPAQUE ? -FLT_MAX : anchor->support;

		if (anchor->may_be_innermost && support > most) {
			most = support;
			anchors->best = i;
		}
	}
}

static bool may_vary_in_size(const struct pf_model *model, const struct pf_query *query,
			     const struct pf_call *call)
{
	const struct pf_reach *reach = call ? pf_link_reach(model->scope, call) : NULL;

	for (size_t i = 0; reach && i < reach->count; i++)
		if (pf_function_summary(reach->items[i].function)->is_variable)
			return true;
	return (!reach || reach->open_share > 0) &&
	       pf_function_summary(query->leaf->function)->is_variable;
}

/* A frame of variable size has holes, in which whole chains survive. RBP says which frame it is. */
static void allow_for_holes(const struct pf_model *model, struct pf_query *query, int index)
{
	struct pf_anchor *items = query->anchors.items;
	struct pf_anchor *anchor = &items[index];
	const struct pf_capture *capture = &query->observation->capture;
	float most = anchor->support;

	if (!pf_has_reg(&capture->regs, PF_RBP) ||
	    (capture->regs.value[PF_RBP] + PF_WORD != anchor->slot &&
	     !pf_is_cfa_under_rbp(capture, anchor->slot + PF_WORD)))
		return;
	for (int i = 0; i < index; i++) {
		int above = items[i].support > most ? i : PF_NO_ANCHOR;

		while (above != PF_NO_ANCHOR && above < index)
			above = items[above].parent;
		most = above == index ? items[i].support : most;
	}
	if (most > anchor->support && may_vary_in_size(model, query, anchor->to.call))
		anchor->support =
			PF_MIN(most, anchor->support + pf_log(model->parameters->stale_in_holes));
}

static bool has_frame_of(struct pf_function *function, uint64_t size)
{
	const struct pf_summary *summary = pf_function_summary(function);

	return summary->deepest != INT32_MAX && (uint64_t)summary->deepest >= size;
}

bool pf_may_make_frame(const struct pf_model *model, const struct pf_query *query,
		       const struct pf_call *call, uint64_t size)
{
	const struct pf_reach *reach = pf_link_reach(model->scope, call);

	for (size_t i = 0; i < reach->count; i++)
		if (has_frame_of(reach->items[i].function, size))
			return true;
	return reach->open_share > 0 && has_frame_of(query->leaf->function, size);
}

/* The first anchor, from this one up, that its parent's call does not fit; or PF_NO_ANCHOR. */
static int first_break(const struct pf_anchor *items, int index)
{
	for (; items[index].parent != PF_NO_ANCHOR; index = items[index].parent)
		if (items[index].support < items[items[index].parent].support)
			return index;
	return PF_NO_ANCHOR;
}

/*
 * However long a chain is, a call that does not fit is explained if all below it is stale. A frame
 * that can hold all that gets the support which the chain would have had, if it had fitted.
 */
static void allow_for_break(const struct pf_model *model, struct pf_query *query)
{
	struct pf_anchor *items = query->anchors.items;
	int best = query->anchors.best;
	int last = first_break(items, best);

	if (last == PF_NO_ANCHOR)
		return;

	float above = items[items[last].parent].support;
	float raised = items[best].support + above - items[last].support;

	for (int i = best + 1; i <= items[last].parent; i++)
		if (items[i].to.call && items[i].support >= above &&
		    first_break(items, i) != last &&
		    pf_may_make_frame(model, query, items[i].to.call,
				      pf_depth_below(query, &items[i])))
			items[i].support = PF_MAX(items[i].support, raised);
}

void pf_slots_settle(const struct pf_model *model, struct pf_query *query)
{
	struct pf_anchors *anchors = &query->anchors;
	uint64_t rbp = query->observation->capture.regs.value[PF_RBP];

	find_best(anchors);
	if (pf_query_reads_registers(query) && !pf_query_is_of_chain(query)) {
		allow_for_break(model, query);
		find_best(anchors);
	}

	float best = anchors->items[anchors->best].support;

	for (int i = 0; i < anchors->count; i++) {
		struct pf_anchor *anchor = &anchors->items[i];

		/* However good another chain looks, it may be stale as a whole. */
		if (query->recorded.is_coherent &&
		    anchor->slot == pf_recorded_slot(&query->recorded, 0))
			anchor->support = PF_MAX(anchor->support,
						 best + pf_log(model->parameters->stale_chain));
		if ((query->kind == PF_QUERY_SKID || query->kind == PF_QUERY_RETURN) &&
		    anchor->slot - rbp <= PF_MAX_REALIGNMENT)
			allow_for_holes(model, query, i);
	}
}

/* After a late dump, a lost slot holds its return address, a later call's, or anything. */
static float odds_if_late(const struct pf_model *model, const struct pf_query *query, uint64_t word,
			  const struct pf_call *call, bool is_last)
{
	struct pf_return found;

	if (!pf_return_from_word(query->observation->space, word, &found) || !found.call ||
	    found.call->function != call->function)
		return is_last ? model->parameters->overwritten_without_trace : 1;

	struct pf_start start = pf_start_at(model, pf_position_after(call));

	return model->parameters->intact_gain *
	       (model->parameters->intact_gain *
			pf_lanes_sum(query->mixture * pf_start_calls(model, &start, found.call)) +
		(found.call == call ? 1.0F : 0.0F));
}

static float late_slots(const struct pf_model *model, const struct pf_query *query,
			const struct pf_hypothesis *stack)
{
	const struct pf_call *calls[PF_MAX_LOST];
	size_t count = pf_hypothesis_lost(stack, calls);
	uint64_t slot = query->leaf_cfa - PF_WORD;
	float odds = 1;
	uint64_t word;

	for (size_t i = 0; i < count && pf_capture_read(&query->observation->capture, slot, &word);
	     i++) {
		odds *= odds_if_late(model, query, word, calls[i], i + 1 == count);
		if (calls[i]->state.depth == PF_DEPTH_UNKNOWN)
			break;
		slot += (uint64_t)calls[i]->state.depth;
	}
	return odds;
}

float pf_slots_term(const struct pf_model *model, const struct pf_query *query,
		    const struct pf_hypothesis *stack)
{
	return pf_anchor_lead(&query->anchors, stack->innermost) +
	       (query->kind == PF_QUERY_LATE_DUMP ? pf_log(late_slots(model, query, stack)) : 0);
}
