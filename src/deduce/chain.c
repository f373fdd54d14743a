#include "deduce/chain.h"

#include <linux/perf_event.h>

#include "code/point.h"
#include "deduce/returns.h"
#include "process/launch.h"

static struct pf_frame frame_of(const struct pf_observation *observation, size_t index)
{
	struct pf_frame frame =
		pf_frame_at(observation->space, pf_chain_entry(observation, index), index > 0);

	frame.sp = (index + 1) * 2 * PF_WORD;
	return frame;
}

bool pf_is_outermost(const struct pf_frame *callee, const struct pf_frame *caller)
{
	const struct pf_call *call = caller->point ? pf_point_call(caller->point) : NULL;

	return call && call->target.kind == PF_TARGET_INDIRECT &&
	       (pf_call_is_launch(call) ||
		(callee->point && call->function->object != callee->point->function->object));
}

static const struct pf_frame_state *state_of(const struct pf_frame *frame)
{
	return frame->point ? pf_state_at(frame->point->function, pf_point_vaddr(frame->point))
			    : NULL;
}

bool pf_frame_has_frame_pointer(const struct pf_frame *frame)
{
	const struct pf_frame_state *state = state_of(frame);

	return state && pf_has_frame_pointer(*state);
}

/* The instructions alone may lose track of RBP, so the CFI must agree. */
static bool has_reused_rbp(const struct pf_frame *frame)
{
	const struct pf_row *row = frame->point->row;

	return state_of(frame)->rbp != PF_RBP_CALLERS && pf_row_is_based_on(row, PF_RSP) &&
	       row->rules[PF_RBP].kind != PF_RULE_SAME;
}

struct pf_chain_extent pf_chain_extent(const struct pf_observation *observation,
				       struct pf_frame ret[PF_MAX_FRAMES])
{
	struct pf_chain_extent extent = { 0 };
	struct pf_frame callee = { 0 };

	/* perf takes such garbage for a bad marker, and then shows none of the chain. */
	while (extent.real < observation->chain_count &&
	       (!extent.real || pf_chain_entry(observation, extent.real) < PERF_CONTEXT_MAX)) {
		struct pf_frame frame = frame_of(observation, extent.real++);
		const struct pf_frame_state *state = state_of(&frame);
		struct pf_return next;

		if (extent.real <= PF_MAX_FRAMES)
			ret[extent.real - 1] = frame;
		if (state && !pf_has_frame_pointer(*state)) {
			bool is_root = pf_row_is_root(frame.point->row);
			bool goes_on = extent.real < observation->chain_count && !is_root &&
				       !has_reused_rbp(&frame) &&
				       pf_return_from_word(observation->space,
							   pf_chain_entry(observation, extent.real),
							   &next);
			bool loses_none = goes_on ? !frame.is_return && state->rbp == PF_RBP_CALLERS
						  : is_root || pf_is_outermost(&callee, &frame);

			if (!loses_none && !extent.frameless) {
				extent.frameless = pf_space_find(observation->space,
								 frame.pc - frame.is_return);
				extent.has_gap = goes_on;
			}
			if (!goes_on)
				break;
		}
		callee = frame;
	}
	return extent;
}

/* A comparison and the branch after it are one step. */
static bool may_transfer(const struct pf_leaf *leaf)
{
	struct pf_insn next;

	return leaf->insn.transfer != PF_TRANSFER_NONE ||
	       (pf_function_insn_at(leaf->function, leaf->vaddr + leaf->insn.len, &next) &&
		next.transfer == PF_TRANSFER_BRANCH);
}

bool pf_deduce_chain_start(const struct pf_observation *observation, const struct pf_leaf *leaf,
			   struct pf_chain_start *ret)
{
	struct pf_frame next = frame_of(observation, 0);
	const struct pf_function *entered = next.point ? next.point->function : NULL;
	struct pf_return to;

	*ret = (struct pf_chain_start){ false, next.pc, state_of(&next) };
	if (next.pc == observation->ip) {
		struct pf_frame caller = frame_of(observation, observation->chain_count > 1);

		if (state_of(&caller) && pf_frames_callee(*state_of(&caller)))
			ret->state = state_of(&caller);
		return true;
	}
	/* Of code that cannot be read, only a return into other code shows. */
	if (leaf->function ? leaf->insn.transfer == PF_TRANSFER_RETURN : next.point != NULL) {
		ret->has_returned = pf_return_from_word(observation->space, next.pc, &to);
		if (ret->has_returned || leaf->function)
			return ret->has_returned;
	}
	if (entered && entered == leaf->function && leaf->insn.transfer != PF_TRANSFER_CALL)
		return true;
	/* A call or a jump leaves RBP as it was. */
	*ret = (struct pf_chain_start){ false, observation->ip,
					leaf->function ? pf_leaf_state(leaf) : NULL };
	if (!leaf->function || leaf->insn.transfer == PF_TRANSFER_CALL)
		return !entered || entered->start == pf_point_vaddr(next.point) || entered->is_stub;
	return may_transfer(leaf);
}
