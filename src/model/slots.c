#include "model/slots.h"

#include <float.h>

#include "base/array.h"
#include "base/maths.h"
#include "code/point.h"
#include "model/calls.h"

#define NOMINAL_FRAME_SIZE 256
#define LEAST_SHARE 1e-12F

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

/*
 * Sets the link, and returns the chance of finding the anchor in its slot if it is stale. It then
 * comes from an earlier callee of its parent's call, so it is about as likely as that callee is.
 */
static float chance_as_stale(const struct pf_model *model, struct pf_anchor *anchor,
			     const struct pf_return *parent)
{
	struct pf_function *function = anchor->to.call->function;
	bool is_named = parent->call && pf_link_share(model->scope, parent->call, function) > 0;

	/* The two cancel unless the skid made the call, and a prior takes long to work out. */
	anchor->link =
		is_named && model->is_instant ? 1 : pf_prior_of_return(model, parent, function);
	if (!(anchor->link > 0)) {
		anchor->link = model->parameters->impossible_call;
		return model->parameters->stale;
	}
	if (!parent->call || is_named)
		return model->parameters->stale * anchor->link;

	float as_callee = pf_prior_of_callee(model, parent->call, function);
	bool is_new = pf_evidence_count(model->evidence, parent->call, function) == 0;

	return model->parameters->stale * (is_new ? model->parameters->stale_new_call : 1) *
	       (as_callee > 0 ? PF_MIN(anchor->link, as_callee) : anchor->link);
}

static void weigh_under_parent(const struct pf_model *model, struct pf_anchors *anchors, int index)
{
	struct pf_anchor *anchor = &anchors->items[index];
	const struct pf_anchor *parent = &anchors->items[anchor->parent];
	float stale = chance_as_stale(model, anchor, &parent->to);
	float most_inside = -INFINITY;

	anchor->prior = parent->prior + pf_log(anchor->link);
	anchor->liveness =
		parent->liveness +
		pf_log((anchor->is_contradicted ? model->parameters->impossible_call : 1) / stale);
	if (pf_anchor_support(anchor) <= pf_anchor_support(parent) ||
	    pf_anchor_support(parent) <= 0)
		return;
	/* A whole chain within its caller's frame survives as one. */
	for (int i = index + 1; i < anchor->parent; i++)
		if (anchors->items[i].parent != PF_NO_ANCHOR)
			most_inside = PF_MAX(most_inside, pf_anchor_support(&anchors->items[i]));
	if (most_inside > pf_anchor_support(anchor))
		anchor->liveness = PF_MAX(anchor->liveness,
					  most_inside + pf_log(model->parameters->stale_chain) -
						  anchor->prior);
}

void pf_slots_weigh(const struct pf_model *model, struct pf_anchors *anchors, int index)
{
	struct pf_anchor *anchor = &anchors->items[index];
	float above = anchors->most_support;

	if (!anchor->to.call) {
		/* Its frame cannot be measured, so it may link up with anything above. */
		anchor->lineage = anchor->to.address;
		if (anchor->to.kind == PF_RETURN_TO_START)
			anchor->liveness = above - pf_log(model->parameters->stale);
		else
			anchor->liveness =
				above +
				(anchor->to.region->object ? pf_log(model->parameters->no_cfi) : 0);
		return;
	}
	anchor->lineage = (uintptr_t)anchor->to.call->function;
	if (anchor->parent != PF_NO_ANCHOR) {
		anchor->lineage =
			pf_hash_mix(anchors->items[anchor->parent].lineage, anchor->lineage);
		weigh_under_parent(model, anchors, index);
	} else if (pf_row_is_root(anchor->to.row)) {
		/* Other stacks, or the remains of this one's start, may lie above a root. */
		anchor->liveness = PF_MAX(pf_log(model->parameters->root_gain),
					  above - pf_log(model->parameters->stale));
	} else if (!anchor->is_open) {
		anchor->liveness = pf_log(model->parameters->dead_end);
	}
	anchors->most_support = PF_MAX(above, pf_anchor_support(anchor));
}

void pf_slots_vouch(const struct pf_model *model, struct pf_anchors *anchors, int index)
{
	struct pf_anchor *anchor = &anchors->items[index];

	anchor->lineage =
		anchor->to.call ? (uintptr_t)anchor->to.call->function : anchor->to.address;
	if (anchor->parent == PF_NO_ANCHOR)
		return;

	const struct pf_anchor *parent = &anchors->items[anchor->parent];

	anchor->lineage = pf_hash_mix(parent->lineage, anchor->lineage);
	anchor->link = PF_MAX(pf_prior_of_return(model, &parent->to, anchor->to.call->function),
			      model->parameters->impossible_call);
	anchor->prior = parent->prior + pf_log(anchor->link);
}

static void find_best(struct pf_anchors *anchors)
{
	float most = -INFINITY;

	anchors->best = anchors->count - 1;
	for (int i = anchors->count - 1; i >= 0; i--) {
		const struct pf_anchor *anchor = &anchors->items[i];
		float support = anchor->to.kind == PF_RETURN_TO_OPAQUE ? -FLT_MAX
								       : pf_anchor_support(anchor);

		if (anchor->may_be_innermost && support > most) {
			most = support;
			anchors->best = i;
		}
	}
}

static float share_of(float log_part, float log_whole)
{
	float share = log_part == log_whole ? 1 : pf_exp(log_part - log_whole);

	return share > LEAST_SHARE && log_part > -INFINITY ? share : 0;
}

static void find_peak(const struct pf_query *query, struct pf_anchor *items, int index)
{
	struct pf_anchor *anchor = &items[index];
	float own = anchor->may_be_innermost ? anchor->liveness : -INFINITY;

	anchor->peak = own;
	/* In a dump that was read late, what lies below an anchor says nothing. */
	for (int c = anchor->first_child; c != PF_NO_ANCHOR && query->stop != PF_STOP_UNSEEN;
	     c = items[c].next_sibling) {
		float peak = items[c].peak + items[c].prior - anchor->prior;

		if (peak > anchor->peak) {
			anchor->peak = peak;
			anchor->best_child = c;
		}
	}
	anchor->innermost = share_of(own, anchor->peak);
	for (int c = anchor->first_child; c != PF_NO_ANCHOR; c = items[c].next_sibling)
		items[c].gain = share_of(items[c].peak, anchor->peak);
}

void pf_slots_settle(const struct pf_model *model, struct pf_query *query)
{
	struct pf_anchors *anchors = &query->anchors;

	find_best(anchors);

	float best = pf_anchor_support(&anchors->items[anchors->best]);

	for (int i = 0; i < anchors->count; i++) {
		struct pf_anchor *anchor = &anchors->items[i];

		/* However good another chain looks, it may be stale as a whole. */
		if (query->recorded->is_coherent &&
		    anchor->slot == pf_recorded_slot(query->recorded, 0))
			anchor->liveness = PF_MAX(anchor->liveness,
						  best + pf_log(model->parameters->stale_chain) -
							  anchor->prior);
		find_peak(query, anchors->items, i);
	}
}

/* After a late dump, a lost slot holds its return address, a later call's, or anything. */
static float odds_if_late(const struct pf_model *model, const struct pf_query *query, uint64_t word,
			  const struct pf_call *call, bool is_last)
{
	struct pf_outlook outlook;
	struct pf_return found;

	if (!pf_return_from_word(query->observation->space, word, &found) || !found.call ||
	    found.call->function != call->function)
		return is_last ? model->parameters->overwritten_without_trace : 1;
	pf_outlook_after(model, call, &outlook);
	return model->parameters->intact_gain *
	       (model->parameters->intact_gain *
			pf_lanes_sum(query->mixture *
				     pf_outlook_calls(model, &outlook, found.call)) +
		(found.call == call ? 1.0F : 0.0F));
}

static float late_slots(const struct pf_model *model, const struct pf_query *query,
			const struct pf_call **calls, size_t count)
{
	uint64_t slot = query->leaf_cfa - PF_WORD;
	float odds = 1;
	uint64_t word;

	for (size_t i = 0; i < count && pf_capture_read(&query->observation->capture, slot, &word);
	     i++) {
		odds *= odds_if_late(model, query, word, calls[i], i + 1 == count);
		if (pf_call_state(calls[i]).depth == PF_DEPTH_UNKNOWN)
			break;
		slot += pf_lost_frame_size(calls[i]);
	}
	return odds;
}

float pf_slots_term(const struct pf_model *model, const struct pf_query *query,
		    const struct pf_hypothesis *stack)
{
	const struct pf_anchors *anchors = &query->anchors;
	const struct pf_call *calls[PF_MAX_LOST];
	size_t count = pf_hypothesis_lost(stack, calls);
	float odds = 1;

	if (query->stop == PF_STOP_UNSEEN)
		odds = late_slots(model, query, calls, count);
	return anchors->items[stack->anchor].peak - anchors->items[anchors->best].liveness +
	       (odds == 1 ? 0 : pf_log(odds));
}
