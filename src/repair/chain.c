#include "repair/chain.h"

static uint64_t return_address_of(const struct pf_space *space, const struct pf_call *call)
{
	for (size_t i = 0; i < space->count; i++) {
		const struct pf_region *region = &space->regions[i];
		uint64_t address = pf_call_return_vaddr(call) + region->bias;

		if (region->object == call->function->object && address > region->start &&
		    address <= region->end)
			return address;
	}
	return 0;
}

static void add_anchors(const struct pf_anchors *anchors, int first, struct pf_chain *chain)
{
	chain->last_slot = 0;
	for (int i = first; i != PF_NO_ANCHOR && anchors->items[i].kind != PF_ANCHOR_BEYOND;
	     i = anchors->items[i].parent) {
		const struct pf_anchor *anchor = &anchors->items[i];

		chain->items[chain->count].function = anchor->call ? anchor->call->function : NULL;
		chain->items[chain->count++].pc = anchor->address;
		chain->last_slot = anchor->slot;
	}
}

void pf_chain_of_class(const struct pf_inference *inference, const struct pf_class *class,
		       struct pf_chain *ret)
{
	const struct pf_call *calls[PF_MAX_LOST];

	ret->lost = pf_bridge_calls(inference->climb, class->likeliest->bridge, calls);
	for (ret->count = 0; ret->count < ret->lost; ret->count++) {
		ret->items[ret->count].function = calls[ret->count]->function;
		ret->items[ret->count].pc =
			return_address_of(inference->observation->space, calls[ret->count]);
	}
	add_anchors(&inference->anchors, class->likeliest->anchor, ret);
}

void pf_chain_of_capture(const struct pf_inference *inference, struct pf_chain *ret)
{
	const struct pf_anchors *anchors = &inference->anchors;
	uint64_t recorded_slot = pf_recorded_slot(inference->recorded, 0);
	int first = anchors->best;

	/* Where the interrupt's own IP is known, so is its frame, and what lies in that is stale.
	 */
	while (inference->clues->end && anchors->items[first].parent != PF_NO_ANCHOR &&
	       anchors->items[first].slot + PF_WORD < inference->clues->end_cfa)
		first = anchors->items[first].parent;

	int at = first;

	while (at != PF_NO_ANCHOR && anchors->items[at].slot != recorded_slot)
		at = anchors->items[at].parent;
	/* If the best anchors pass by a stack that unwinds, they may be what is misread. */
	bool unwinds = pf_backtrace_is_complete(inference->recorded->backtrace);

	for (int i = 0; at == PF_NO_ANCHOR && unwinds && i < anchors->count; i++)
		first = anchors->items[i].slot == recorded_slot ? i : first;
	ret->lost = ret->count = 0;
	add_anchors(anchors, first, ret);
}

bool pf_chain_holds(const struct pf_chain *chain, const struct pf_function *function)
{
	for (size_t i = 0; i < chain->count; i++)
		if (chain->items[i].function == function)
			return true;
	return false;
}

bool pf_chain_is_innermost(const struct pf_chain *chain, size_t index)
{
	for (size_t i = 0; i < index; i++)
		if (chain->items[i].function == chain->items[index].function)
			return false;
	return chain->items[index].function;
}

bool pf_chain_is_recorded(const struct pf_inference *inference, const struct pf_chain *chain)
{
	const struct pf_backtrace *recorded = inference->recorded->backtrace;
	const struct pf_point *leaf = recorded->frames[0].point;

	if (!leaf || leaf->function != inference->leaf->function ||
	    recorded->count <= chain->count || recorded->end == PF_END_REGISTER)
		return false;
	for (size_t i = 0; i < chain->count; i++) {
		const struct pf_frame *frame = &recorded->frames[i + 1];

		if (frame->pc != chain->items[i].pc &&
		    !(frame->point && frame->point->function == chain->items[i].function &&
		      pf_point_call(frame->point)))
			return false;
	}
	/* In recursion, equal functions say nothing of the frames above unless they end in one
	 * slot. */
	if (chain->last_slot)
		return recorded->frames[chain->count].sp == chain->last_slot + PF_WORD;
	return recorded->count == chain->count + 1 && recorded->end == PF_END_DUMP;
}
