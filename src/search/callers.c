#include "search/callers.h"

#include "base/array.h"
#include "model/innermost.h"

static void add_anchors(const struct pf_anchors *anchors, int first, struct pf_callers *callers)
{
	callers->last_slot = 0;
	for (int i = first; i != PF_NO_ANCHOR && anchors->items[i].to.kind != PF_RETURN_UNREAD;
	     i = anchors->items[i].parent) {
		const struct pf_anchor *anchor = &anchors->items[i];

		callers->items[callers->count].function =
			anchor->to.call ? anchor->to.call->function : NULL;
		callers->items[callers->count++].pc = anchor->to.address;
		callers->last_slot = anchor->slot;
	}
}

void pf_callers_of(const struct pf_query *query, const struct pf_hypothesis *stack,
		   struct pf_callers *ret)
{
	const struct pf_call *calls[PF_MAX_LOST];

	ret->lost = pf_hypothesis_lost(stack, calls);
	for (ret->count = 0; ret->count < ret->lost; ret->count++) {
		ret->items[ret->count].function = calls[ret->count]->function;
		ret->items[ret->count].pc =
			pf_return_address_of(query->observation->space, calls[ret->count]);
	}
	add_anchors(&query->anchors, stack->anchor, ret);
}

void pf_callers_of_capture(const struct pf_model *model, const struct pf_query *query,
			   struct pf_callers *ret)
{
	const struct pf_anchors *anchors = &query->anchors;
	uint64_t recorded_slot = pf_recorded_slot(&query->recorded, 0);
	int first = pf_likeliest_innermost(model, query);
	int at = first;

	while (at != PF_NO_ANCHOR && anchors->items[at].slot != recorded_slot)
		at = anchors->items[at].parent;
	/* If the best anchors pass by a stack that unwinds, they may be what is misread. */
	bool unwinds = (query->kind == PF_QUERY_SKID || query->kind == PF_QUERY_RETURN) &&
		       pf_backtrace_is_complete(query->recorded.backtrace);

	for (int i = 0; at == PF_NO_ANCHOR && unwinds && i < anchors->count; i++)
		first = anchors->items[i].slot == recorded_slot ? i : first;
	ret->lost = ret->count = 0;
	add_anchors(anchors, first, ret);
}

/* Any stale return address fits under a call through a pointer. */
static bool may_never_have_run(const struct pf_model *model, const struct pf_query *query,
			       size_t index)
{
	const struct pf_backtrace *recorded = query->recorded.backtrace;
	struct pf_function *function = recorded->frames[index].point->function;

	return !pf_counts_totals(model->shown, function)->hit_count &&
	       index + 1 < recorded->count &&
	       pf_fit_of_return(model->scope, query->observation->space,
				recorded->frames[index + 1].pc, function) == PF_FIT_POSSIBLE;
}

void pf_callers_to_keep(const struct pf_model *model, const struct pf_query *query,
			struct pf_callers *ret)
{
	const struct pf_backtrace *recorded = query->recorded.backtrace;

	ret->lost = ret->count = ret->last_slot = 0;
	for (size_t i = 1; i < PF_MIN(recorded->count, PF_MAX_CALLERS) && recorded->frames[i].point;
	     i++) {
		if (may_never_have_run(model, query, i))
			continue;
		ret->items[ret->count].function = recorded->frames[i].point->function;
		ret->items[ret->count++].pc = recorded->frames[i].pc;
	}
}

bool pf_callers_include(const struct pf_callers *callers, const struct pf_function *function)
{
	for (size_t i = 0; i < callers->count; i++)
		if (callers->items[i].function == function)
			return true;
	return false;
}

bool pf_caller_is_outermost(const struct pf_callers *callers, size_t index)
{
	for (size_t i = index + 1; i < callers->count; i++)
		if (callers->items[i].function == callers->items[index].function)
			return false;
	return callers->items[index].function;
}

bool pf_callers_are_recorded(const struct pf_query *query, const struct pf_callers *callers)
{
	const struct pf_backtrace *recorded = query->recorded.backtrace;
	const struct pf_point *leaf = recorded->frames[0].point;

	if (!leaf || leaf->function != query->leaf->function || recorded->count <= callers->count ||
	    recorded->end == PF_END_REGISTER)
		return false;
	for (size_t i = 0; i < callers->count; i++) {
		const struct pf_frame *frame = &recorded->frames[i + 1];

		if (frame->pc != callers->items[i].pc &&
		    !(frame->point && frame->point->function == callers->items[i].function &&
		      pf_point_call(frame->point)))
			return false;
	}
	/* In recursion, equal functions say nothing of the frames above unless they end in one
	 * slot. */
	if (callers->last_slot)
		return recorded->frames[callers->count].sp == callers->last_slot + PF_WORD;
	return recorded->count == callers->count + 1 && recorded->end == PF_END_DUMP;
}
