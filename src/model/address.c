#include "model/address.h"

#define MAX_STACK_DISTANCE (UINT64_C(1) << 20)
#define LEAST_FRAME_SIZE (2 * (uint64_t)PF_WORD)

uint64_t pf_cfa_by_address(const struct pf_observation *observation, const struct pf_leaf *leaf)
{
	uint64_t distance = observation->data_address - observation->capture.regs.value[PF_RSP];
	enum pf_reg base;
	int64_t offset;

	if (!observation->data_address || distance + MAX_STACK_DISTANCE > 2 * MAX_STACK_DISTANCE ||
	    !pf_insn_stack_access(leaf->function->object, leaf->vaddr, observation->access, &base,
				  &offset))
		return 0;

	const struct pf_frame_state *state = pf_leaf_state(leaf);
	int32_t below_cfa = base == PF_RSP ? state->depth : state->rbp;

	return below_cfa > 0 ? observation->data_address - (uint64_t)offset + (uint64_t)below_cfa
			     : 0;
}

static float odds_of_frames(const struct pf_model *model, const struct pf_query *query,
			    const struct pf_anchor *anchor, const struct pf_call **calls,
			    size_t count, uint64_t *slot)
{
	bool is_unread = anchor->to.kind == PF_RETURN_UNREAD;
	uint64_t at = query->leaf_cfa - PF_WORD;
	bool is_measured = true;

	for (size_t i = 0; i < count; i++) {
		is_measured = is_measured && calls[i]->state.depth != PF_DEPTH_UNKNOWN;
		at += is_measured ? (uint64_t)calls[i]->state.depth : LEAST_FRAME_SIZE;
	}
	if (!is_measured && is_unread)
		return 1;
	if (!is_measured)
		return at <= anchor->slot ? model->parameters->unknown_stop : 0;
	if (is_unread ? at + PF_WORD <= anchor->slot : at != anchor->slot)
		return 0;
	*slot = at;
	return 1;
}

float pf_address_odds(const struct pf_model *model, const struct pf_query *query,
		      const struct pf_hypothesis *stack, uint64_t *slot)
{
	if (!query->leaf_cfa && !query->return_address)
		return 1;

	const struct pf_anchor *anchor = &query->anchors.items[stack->anchor];
	const struct pf_call *calls[PF_MAX_LOST];
	size_t count = pf_hypothesis_lost(stack, calls);
	float odds = query->leaf_cfa ? odds_of_frames(model, query, anchor, calls, count, slot) : 1;

	if (query->return_address &&
	    query->return_address !=
		    (count ? pf_return_address_of(query->observation->space, calls[0])
			   : anchor->to.address))
		odds = 0;
	/* A late dump's frame is placed by its registers, which leave no doubt. */
	return odds > 0 || query->kind == PF_QUERY_LATE_DUMP ? odds
							     : model->parameters->against_address;
}
