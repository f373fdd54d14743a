#include "repair/build.h"

#include "base/array.h"
#include "repair/chain.h"
#include "unwind/step.h"

/* Between the sampled instruction and the registers, if this is the stack. */
static int32_t net_calls(const struct pf_inference *inference, const struct pf_class *class)
{
	if (inference->clues->is_end_unseen || inference->model->kind == PF_SKID_ONE_STEP)
		return pf_leaf_net_calls(inference->leaf);
	if (!class)
		return 0;

	const struct pf_anchor *items = inference->anchors.items;
	int32_t count = class->likeliest->bridge.call
				? -1 - inference->climb->rungs[class->likeliest->bridge.rung].height
				: 0;

	for (int i = items[class->likeliest->anchor].best_child; i != PF_NO_ANCHOR;
	     i = items[i].best_child)
		count++;
	return count;
}

void pf_build_stack(const struct pf_inference *inference, const struct pf_class *class,
		    struct pf_stack *ret)
{
	struct pf_chain chain;
	const struct pf_observation *observation = inference->observation;
	const struct pf_anchor *anchor = &inference->anchors.items[class->likeliest->anchor];
	const struct pf_call *calls[PF_MAX_LOST];
	size_t lost = pf_bridge_calls(inference->climb, class->likeliest->bridge, calls);
	const struct pf_flow_block *leaf_block =
		pf_block_at(inference->leaf->function, inference->leaf->vaddr);
	int32_t top_depth = lost	 ? pf_call_state(calls[lost - 1]).depth
			    : leaf_block ? leaf_block->state.depth
					 : 0;
	/* A frame of variable size gets a nominal one, and must then still start in the dump. */
	uint64_t cfa =
		(top_depth == PF_DEPTH_UNKNOWN ? anchor->slot : class->likeliest->slot) + PF_WORD;

	*ret = (struct pf_stack){
		.count = lost + 1,
		.caller = observation->capture.regs,
		.net_calls = net_calls(inference, class),
	};

	pf_set_reg(&ret->caller, PF_RSP, cfa);
	pf_set_reg(&ret->caller, PF_RIP, anchor->address);
	if (anchor->kind == PF_ANCHOR_BEYOND)
		ret->caller.known &= ~PF_REG_BIT(PF_RIP);
	if (anchor->has_base)
		pf_set_reg(&ret->caller, anchor->base_reg, anchor->base_value);
	pf_chain_of_class(inference, class, &chain);
	for (size_t i = lost; i > 0; i--) {
		ret->frames[i] = (struct pf_stack_frame){ chain.items[i - 1].pc, cfa };
		cfa -= pf_lost_frame_size(calls[i - 1]);
	}
	ret->frames[0] = (struct pf_stack_frame){ observation->ip, cfa };
}

void pf_build_cut(const struct pf_inference *inference, double certain, struct pf_stack *ret)
{
	double agreed[PF_MAX_LOST] = { 0 };
	struct pf_chain best;
	struct pf_chain other;

	*ret = (struct pf_stack){
		.count = 1,
		.frames[0].pc = inference->observation->ip,
		.is_cut = true,
		.net_calls =
			net_calls(inference, inference->class_count ? inference->classes : NULL),
	};
	if (inference->class_count == 0)
		return;
	pf_chain_of_class(inference, &inference->classes[0], &best);

	size_t most = PF_MIN(best.count, PF_MAX_LOST);

	for (size_t i = 0; i < inference->class_count; i++) {
		pf_chain_of_class(inference, &inference->classes[i], &other);
		for (size_t at = 0; at < PF_MIN(most, other.count) && best.items[at].function &&
				    best.items[at].function == other.items[at].function;
		     at++)
			agreed[at] += inference->classes[i].probability;
	}
	for (size_t at = 0; at < most && agreed[at] >= certain && best.items[at].function; at++)
		ret->frames[ret->count++].pc = best.items[at].pc;
}
