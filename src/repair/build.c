#include "repair/build.h"

#include "base/array.h"
#include "code/point.h"
#include "search/callers.h"
#include "search/chain.h"
#include "unwind/step.h"

/* Room for the saved registers of a frame whose size varies. */
#define NOMINAL_FRAME_SIZE 256

/* Between the sampled instruction and the registers, if this is the stack. */
static int32_t net_calls(const struct pf_query *query, const struct pf_class *class)
{
	if (!pf_kind_is_skid(query->kind))
		return pf_leaf_net_calls(query->leaf);
	if (!class)
		return 0;

	const struct pf_hypothesis *stack = &class->likeliest->stack;
	int32_t count = stack->call ? -(int32_t)stack->returned->count : 0;

	count -= query->kind == PF_QUERY_SKID_FROM_HANDLER;
	for (int i = stack->innermost; i != stack->anchor; i = query->anchors.items[i].parent)
		count++;
	return count;
}

/* A reader obeys the CFI, even where that is stale, or loads the CFA from a slot of the frame. */
static uint64_t room_for_frame(const struct pf_call *call)
{
	const struct pf_row *row =
		pf_row_at(call->function->object, pf_call_return_vaddr(call) - 1);
	uint64_t stated = row && row->cfa_reg == PF_RSP ? (uint64_t)PF_MAX(row->cfa_offset, 0) : 0;

	if (stated && row->cfa_kind == PF_CFA_OFFSET)
		return stated;
	return call->state.depth > 0 ? (uint64_t)call->state.depth : NOMINAL_FRAME_SIZE + stated;
}

void pf_build_stack(const struct pf_query *query, const struct pf_class *class,
		    struct pf_stack *ret)
{
	struct pf_callers callers;
	const struct pf_observation *observation = query->observation;
	const struct pf_anchor *anchor = &query->anchors.items[class->likeliest->stack.anchor];
	const struct pf_call *calls[PF_MAX_LOST];
	size_t lost = pf_hypothesis_lost(&class->likeliest->stack, calls);
	const struct pf_frame_state *leaf_state = pf_leaf_state(query->leaf);
	int32_t top_depth = lost	 ? calls[lost - 1]->state.depth
			    : leaf_state ? leaf_state->depth
					 : 0;
	/* A frame of variable size gets a nominal one, and must then still start in the dump. */
	uint64_t cfa =
		(top_depth == PF_DEPTH_UNKNOWN ? anchor->slot : class->likeliest->score.slot) +
		PF_WORD;

	*ret = (struct pf_stack){
		.count = lost + 1,
		.caller = observation->capture.regs,
		.net_calls = net_calls(query, class),
	};

	pf_set_reg(&ret->caller, PF_RSP, cfa);
	pf_set_reg(&ret->caller, PF_RIP, anchor->to.address);
	if (anchor->to.kind == PF_RETURN_UNREAD)
		ret->caller.known &= ~PF_REG_BIT(PF_RIP);
	if (anchor->has_base)
		pf_set_reg(&ret->caller, anchor->base_reg, anchor->base_value);
	pf_callers_of(query, &class->likeliest->stack, &callers);
	for (size_t i = lost; i > 0; i--) {
		ret->frames[i] = (struct pf_stack_frame){ callers.items[i - 1].pc, cfa };
		cfa -= room_for_frame(calls[i - 1]);
	}
	ret->frames[0] = (struct pf_stack_frame){ observation->ip, cfa };
	if (!pf_query_is_of_chain(query))
		return;
	if (!pf_chain_entry_of_slot(anchor->slot)) {
		ret->frames[ret->count++].pc = anchor->to.address;
		anchor = &query->anchors.items[anchor->parent];
	}
	ret->kept_entry = pf_chain_entry_of_slot(anchor->slot);
}

void pf_build_cut(const struct pf_answer *answer, double certain, struct pf_stack *ret)
{
	double agreed[PF_MAX_LOST] = { 0 };
	struct pf_callers best;
	struct pf_callers other;

	*ret = (struct pf_stack){
		.count = 1,
		.frames[0].pc = answer->query.observation->ip,
		.is_cut = true,
		.net_calls = net_calls(&answer->query,
				       answer->posterior.count ? answer->posterior.classes : NULL),
	};
	if (answer->posterior.count == 0)
		return;
	pf_callers_of(&answer->query, &answer->posterior.classes[0].likeliest->stack, &best);

	size_t most = PF_MIN(best.count, PF_MAX_LOST);

	for (size_t i = 0; i < answer->posterior.count; i++) {
		pf_callers_of(&answer->query, &answer->posterior.classes[i].likeliest->stack,
			      &other);
		for (size_t at = 0; at < PF_MIN(most, other.count) && best.items[at].function &&
				    best.items[at].function == other.items[at].function;
		     at++)
			agreed[at] += answer->posterior.classes[i].probability;
	}
	for (size_t at = 0; at < most && agreed[at] >= certain && best.items[at].function; at++)
		ret->frames[ret->count++].pc = best.items[at].pc;
}
