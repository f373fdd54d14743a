#include "search/holes.h"

#include "model/slots.h"
#include "process/link.h"

static bool read_return(const struct pf_observation *observation, uint64_t slot,
			struct pf_return *ret)
{
	uint64_t word;

	return pf_capture_read(&observation->capture, slot, &word) &&
	       pf_space_may_hold(observation->space, word) &&
	       pf_return_from_word(observation->space, word, ret);
}

/* The slot of its last return address; 0 if it goes on as far as can be told. */
static uint64_t find_break(const struct pf_model *model, const struct pf_observation *observation,
			   const struct pf_anchor *first)
{
	const struct pf_capture *capture = &observation->capture;
	uint64_t slot = first->slot;

	for (struct pf_return to = first->to;
	     to.call && to.call->state.depth > 0 && !pf_row_is_root(to.row);) {
		struct pf_function *callee = to.call->function;
		uint64_t next = slot + (uint64_t)to.call->state.depth;

		if (next + PF_WORD > capture->regs.value[PF_RSP] + capture->dump_len)
			break;
		if (!read_return(observation, next, &to) ||
		    (to.call && !pf_link_may_call(model->scope, to.call, callee)))
			return slot;
		slot = next;
	}
	return 0;
}

/* Whether the call, with its return address in that slot, makes a frame that holds the newest. */
static bool makes_holder(const struct pf_model *model, const struct pf_query *query,
			 const struct pf_call *call, uint64_t slot)
{
	const struct pf_anchor *newest = &query->anchors.items[query->anchors.count - 1];
	const struct pf_reach *reach = pf_link_reach(model->scope, call);
	uint64_t size = slot + PF_WORD - newest->slot;

	for (const struct pf_anchor *below = query->anchors.items; below < newest; below++)
		if (below->parent_slot == slot && reach->open_share > 0)
			return true;
	return pf_may_make_frame(model, query, call, size);
}

uint64_t pf_end_of_hole(const struct pf_model *model, const struct pf_query *query)
{
	const struct pf_observation *observation = query->observation;
	const struct pf_capture *capture = &observation->capture;
	uint64_t sp = capture->regs.value[PF_RSP];
	uint64_t last =
		find_break(model, observation, &query->anchors.items[query->anchors.count - 1]);
	struct pf_return to;

	for (uint64_t offset = last - sp; last;) {
		offset = pf_next_return(observation->space, capture, offset + PF_WORD, &to);
		if (offset + PF_WORD > capture->dump_len)
			break;
		if (to.call && makes_holder(model, query, to.call, sp + offset))
			return sp + offset;
	}
	return 0;
}
