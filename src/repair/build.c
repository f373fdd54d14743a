#include "repair/build.h"

#include "base/array.h"
#include "model/slots.h"
#include "search/chain.h"
#include "search/lineage.h"
#include "unwind/step.h"

/* Between the sampled instruction and the registers, if this is the stack. */
static int32_t net_calls(const struct pf_inquiry *inquiry, const struct pf_class *class)
{
	if (inquiry->query.stop == PF_STOP_UNSEEN || inquiry->model.is_instant)
		return pf_leaf_net_calls(&inquiry->leaf);
	if (!class)
		return 0;

	const struct pf_anchor *items = inquiry->query.anchors.items;
	const struct pf_hypothesis *stack = &class->likeliest->stack;
	int32_t count = stack->call ? -(int32_t)stack->returned->count : 0;

	for (int i = items[stack->anchor].best_child; i != PF_NO_ANCHOR; i = items[i].best_child)
		count++;
	return count;
}

void pf_build_stack(const struct pf_inquiry *inquiry, const struct pf_class *class,
		    struct pf_stack *ret)
{
	struct pf_lineage callers;
	const struct pf_observation *observation = inquiry->observation;
	const struct pf_anchor *anchor =
		&inquiry->query.anchors.items[class->likeliest->stack.anchor];
	const struct pf_call *calls[PF_MAX_LOST];
	size_t lost = pf_hypothesis_lost(&class->likeliest->stack, calls);
	const struct pf_flow_block *leaf_block =
		pf_block_at(inquiry->leaf.function, inquiry->leaf.vaddr);
	int32_t top_depth = lost	 ? pf_call_state(calls[lost - 1]).depth
			    : leaf_block ? leaf_block->state.depth
					 : 0;
	/* A frame of variable size gets a nominal one, and must then still start in the dump. */
	uint64_t cfa =
		(top_depth == PF_DEPTH_UNKNOWN ? anchor->slot : class->likeliest->score.slot) +
		PF_WORD;

	*ret = (struct pf_stack){
		.count = lost + 1,
		.caller = observation->capture.regs,
		.net_calls = net_calls(inquiry, class),
	};

	pf_set_reg(&ret->caller, PF_RSP, cfa);
	pf_set_reg(&ret->caller, PF_RIP, anchor->to.address);
	if (anchor->to.kind == PF_RETURN_UNREAD)
		ret->caller.known &= ~PF_REG_BIT(PF_RIP);
	if (anchor->has_base)
		pf_set_reg(&ret->caller, anchor->base_reg, anchor->base_value);
	pf_lineage_of(&inquiry->query, &class->likeliest->stack, &callers);
	for (size_t i = lost; i > 0; i--) {
		ret->frames[i] = (struct pf_stack_frame){ callers.items[i - 1].pc, cfa };
		cfa -= pf_lost_frame_size(calls[i - 1]);
	}
	ret->frames[0] = (struct pf_stack_frame){ observation->ip, cfa };
	if (inquiry->lateness->regime != PF_REGIME_LATE_CHAIN)
		return;
	if (!pf_chain_entry_of_slot(anchor->slot)) {
		ret->frames[ret->count++].pc = anchor->to.address;
		anchor = &inquiry->query.anchors.items[anchor->parent];
	}
	ret->kept_entry = pf_chain_entry_of_slot(anchor->slot);
}

void pf_build_cut(const struct pf_inquiry *inquiry, double certain, struct pf_stack *ret)
{
	double agreed[PF_MAX_LOST] = { 0 };
	struct pf_lineage best;
	struct pf_lineage other;

	*ret = (struct pf_stack){
		.count = 1,
		.frames[0].pc = inquiry->observation->ip,
		.is_cut = true,
		.net_calls = net_calls(
			inquiry, inquiry->posterior.count ? inquiry->posterior.classes : NULL),
	};
	if (inquiry->posterior.count == 0)
		return;
	pf_lineage_of(&inquiry->query, &inquiry->posterior.classes[0].likeliest->stack, &best);

	size_t most = PF_MIN(best.count, PF_MAX_LOST);

	for (size_t i = 0; i < inquiry->posterior.count; i++) {
		pf_lineage_of(&inquiry->query, &inquiry->posterior.classes[i].likeliest->stack,
			      &other);
		for (size_t at = 0; at < PF_MIN(most, other.count) && best.items[at].function &&
				    best.items[at].function == other.items[at].function;
		     at++)
			agreed[at] += inquiry->posterior.classes[i].probability;
	}
	for (size_t at = 0; at < most && agreed[at] >= certain && best.items[at].function; at++)
		ret->frames[ret->count++].pc = best.items[at].pc;
}
