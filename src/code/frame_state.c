/*
 * Follows RSP and RBP through a function's blocks.
 *
 * Two kinds of edge may not exist: the one after a call that never returns, and those through a
 * jump table. They are followed only when no sure edge is left, only into blocks that have no state
 * yet, and only if the CFI there does not contradict them. But a frame that may have grown by a
 * variable size is variable wherever it may lead.
 */
#include <stdlib.h>

#include "code/flow_draft.h"
#include "code/references.h"

#define MAX_DEPTH (1 << 29)

struct tracker {
	struct pf_flow_draft *draft;
	bool is_variable; /* some instruction moves RSP by an unknown amount */
	bool is_guessing; /* at blocks that neither an edge nor CFI says anything of */
	bool *reached;
	bool *queued;
	uint32_t *queue;
	size_t queue_len;
	uint32_t *doubtful; /* blocks whose edges wait; each is put here once */
	size_t doubtful_len;
};

static int32_t deepen(int32_t depth, int32_t by)
{
	if (depth <= 0 || depth + by <= 0 || depth + by > MAX_DEPTH)
		return PF_DEPTH_UNKNOWN;
	return depth + by;
}

/* The return address itself may be popped for a while, as in vfork(). */
static int32_t move_rsp(int32_t depth, int32_t by)
{
	if (depth >= 0 && depth + by == 0)
		return 0;
	return depth == 0 && by > 0 ? by : deepen(depth, by);
}

static struct pf_frame_state apply(struct pf_frame_state state, const struct pf_insn *insn)
{
	switch (insn->effect) {
	case PF_EFFECT_NONE:
		return state;
	case PF_EFFECT_PUSH_POP:
	case PF_EFFECT_PUSH_RBP:
	case PF_EFFECT_RSP_ADD:
		return (struct pf_frame_state){ move_rsp(state.depth, -insn->amount), state.rbp };
	case PF_EFFECT_POP_RBP:
		return (struct pf_frame_state){ deepen(state.depth, -8), PF_RBP_CALLERS };
	case PF_EFFECT_RSP_FROM_RBP:
		return (struct pf_frame_state){ deepen(state.rbp, -insn->amount), state.rbp };
	case PF_EFFECT_RSP_OTHER:
		return (struct pf_frame_state){ PF_DEPTH_UNKNOWN, state.rbp };
	case PF_EFFECT_LEAVE:
		return (struct pf_frame_state){ deepen(state.rbp, -8), PF_RBP_CALLERS };
	case PF_EFFECT_ENTER:
		return (struct pf_frame_state){ deepen(state.depth, 8 + insn->amount),
						deepen(state.depth, 8) };
	case PF_EFFECT_RBP_FROM_RSP:
		return (struct pf_frame_state){ state.depth, deepen(state.depth, -insn->amount) };
	case PF_EFFECT_RBP_OTHER:
		break;
	}
	return (struct pf_frame_state){ state.depth, PF_RBP_OTHER };
}

static struct pf_frame_state state_after(const struct tracker *t, uint32_t block)
{
	struct pf_frame_state state = t->draft->blocks[block].state;

	if (block >= t->draft->flow.code_block_count)
		return state;
	return apply(state, &pf_draft_last_insn(t->draft, block)->insn);
}

static struct pf_frame_state state_from_cfi(const struct tracker *t, uint32_t block)
{
	struct pf_function *function = t->draft->function;
	struct pf_frame_state state = { PF_DEPTH_UNKNOWN, PF_RBP_OTHER };

	if (block >= t->draft->flow.code_block_count)
		return state;
	if (function->is_bare_thunk || (function->source == PF_FROM_INSTRUCTIONS && block == 0))
		return (struct pf_frame_state){ PF_ENTRY_DEPTH, PF_RBP_CALLERS };

	const struct pf_row *row =
		pf_stated_row(function, function->start + t->draft->blocks[block].offset);

	if (!row)
		return state;
	if (row->rules[PF_RBP].kind == PF_RULE_SAME)
		state.rbp = PF_RBP_CALLERS;
	if (pf_row_is_based_on(row, PF_RBP) && row->cfa_offset > 0)
		state.rbp = row->cfa_offset;
	else if (pf_row_is_based_on(row, PF_RSP) && row->cfa_offset > 0)
		state.depth = row->cfa_offset;
	else if (function->is_stub && block == 0)
		state.depth = PF_ENTRY_DEPTH;
	return state;
}

static void enqueue(struct tracker *t, uint32_t block)
{
	if (!t->queued[block])
		t->queue[t->queue_len++] = block;
	t->queued[block] = true;
}

static bool has_doubtful_edges(const struct tracker *t, uint32_t index)
{
	const struct pf_flow_draft *draft = t->draft;
	const struct pf_flow_block *block = &draft->blocks[index];

	if (index >= draft->flow.code_block_count)
		return true;
	if (block->transfer == PF_TRANSFER_JUMP)
		return pf_draft_last_insn(draft, index)->insn.target.kind == PF_TARGET_INDIRECT;
	if (block->transfer != PF_TRANSFER_CALL || block->edge_count == 0)
		return false;

	const struct pf_draft_insn *next = &draft->insns[draft->first_insns[index + 1]];

	return next->is_jumped_to || next->insn.is_padding;
}

static void reach(struct tracker *t, uint32_t block, struct pf_frame_state state)
{
	if (state.depth == PF_DEPTH_UNKNOWN && state.rbp <= 0)
		state.depth = state_from_cfi(t, block).depth;
	t->draft->blocks[block].state = state;
	t->reached[block] = true;
	if (has_doubtful_edges(t, block))
		t->doubtful[t->doubtful_len++] = block;
	enqueue(t, block);
}

/* Each part of a state changes at most twice: to what the CFI says, and to unknown. */
static void merge(struct tracker *t, uint32_t block, struct pf_frame_state state)
{
	struct pf_frame_state *known = &t->draft->blocks[block].state;
	struct pf_frame_state merged = *known;

	if (t->is_guessing || (state.depth == known->depth && state.rbp == known->rbp))
		return;
	if (state.depth != known->depth && known->depth != PF_DEPTH_UNKNOWN)
		merged.depth = state_from_cfi(t, block).depth;
	if (state.rbp != known->rbp)
		merged.rbp = PF_RBP_OTHER;
	if (merged.depth != known->depth || merged.rbp != known->rbp) {
		*known = merged;
		enqueue(t, block);
	}
}

static bool is_padding(const struct pf_flow_draft *draft, uint32_t block)
{
	if (block >= draft->flow.code_block_count)
		return false;
	for (uint32_t i = 0; i < draft->blocks[block].insn_count; i++)
		if (!draft->insns[draft->first_insns[block] + i].insn.is_padding)
			return false;
	return true;
}

static void spread_variable_size(struct tracker *t, uint32_t block, struct pf_frame_state state)
{
	if (state.depth == PF_DEPTH_UNKNOWN && state.rbp > 0 &&
	    t->draft->blocks[block].state.rbp == state.rbp)
		merge(t, block, state);
}

static void follow_sure_edges(struct tracker *t)
{
	struct pf_flow_draft *draft = t->draft;

	while (t->queue_len) {
		uint32_t from = t->queue[--t->queue_len];
		const struct pf_flow_block *block = &draft->blocks[from];
		struct pf_frame_state state = state_after(t, from);
		bool is_doubtful = has_doubtful_edges(t, from);

		t->queued[from] = false;
		for (uint32_t i = 0; i < block->edge_count; i++) {
			uint32_t to = draft->edges[block->first_edge + i];

			if (to >= draft->flow.block_count)
				continue;
			if (is_doubtful || (t->reached[to] && is_padding(draft, from)))
				spread_variable_size(t, to, state);
			else if (t->reached[to])
				merge(t, to, state);
			else
				reach(t, to, state);
		}
	}
}

static bool contradicts(struct pf_frame_state cfi, struct pf_frame_state state)
{
	if (cfi.depth != PF_DEPTH_UNKNOWN)
		return state.depth != PF_DEPTH_UNKNOWN && state.depth != cfi.depth;
	return cfi.rbp > 0 && state.rbp != cfi.rbp;
}

static void follow_doubtful_edges(struct tracker *t, uint32_t from)
{
	struct pf_flow_draft *draft = t->draft;
	const struct pf_flow_block *block = &draft->blocks[from];
	struct pf_frame_state state = state_after(t, from);
	bool is_checked = false;

	for (uint32_t i = 0; i < block->edge_count; i++) {
		uint32_t to = draft->edges[block->first_edge + i];

		if (to >= draft->flow.block_count)
			continue;
		if (t->reached[to]) {
			spread_variable_size(t, to, state);
			continue;
		}

		uint32_t real =
			to + (is_padding(draft, to) && to + 1 < draft->flow.code_block_count);

		/* The cases of one table share a frame, so one look at the CFI does for all. */
		if (!is_checked && contradicts(state_from_cfi(t, real), state))
			continue;
		is_checked = true;
		reach(t, to, state);
	}
}

static void propagate(struct tracker *t)
{
	follow_sure_edges(t);
	while (t->doubtful_len) {
		follow_doubtful_edges(t, t->doubtful[--t->doubtful_len]);
		follow_sure_edges(t);
	}
}

static bool has_variable_size(const struct pf_flow_draft *draft)
{
	for (size_t i = 0; i < draft->insn_count; i++)
		if (draft->insns[i].insn.effect == PF_EFFECT_RSP_OTHER)
			return true;
	return false;
}

/* Landing pads, and where a cold part comes back, are in the function's body like its calls. */
static int32_t body_depth(const struct tracker *t, int32_t rbp)
{
	for (uint32_t i = 0; i < t->draft->flow.call_count; i++) {
		uint32_t block = t->draft->calls[i].block;

		if (t->reached[block] && t->draft->blocks[block].state.rbp == rbp)
			return t->draft->blocks[block].state.depth;
	}
	return PF_DEPTH_UNKNOWN;
}

/* Without CFI: the cases of a table that was not found, or else landing pads. */
static struct pf_frame_state guess_state(const struct tracker *t)
{
	const struct pf_flow_draft *draft = t->draft;
	struct pf_frame_state deepest = draft->blocks[0].state;

	for (uint32_t i = 0; i < draft->flow.code_block_count; i++) {
		const struct pf_flow_block *block = &draft->blocks[i];

		if (t->reached[i] &&
		    (block->transfer == PF_TRANSFER_CALL || block->transfer == PF_TRANSFER_JUMP) &&
		    (uint32_t)block->state.depth > (uint32_t)deepest.depth)
			deepest = block->state;
	}
	return deepest;
}

static void track(struct tracker *t)
{
	struct pf_flow_draft *draft = t->draft;
	struct pf_frame_state guess = { 0 };

	for (uint32_t i = 0; i < draft->flow.block_count; i++) {
		if (t->reached[i])
			continue;
		if (is_padding(draft, i) && i > 0) {
			draft->blocks[i].state =
				(struct pf_frame_state){ PF_DEPTH_UNKNOWN, PF_RBP_OTHER };
			continue;
		}

		if (i > 0 && draft->function->source == PF_FROM_INSTRUCTIONS && !t->is_guessing) {
			t->is_guessing = true;
			guess = guess_state(t);
		}

		struct pf_frame_state state = t->is_guessing ? guess : state_from_cfi(t, i);

		/* Only a cold part starts deeper; __morestack's CFI skips its caller. */
		if (i == 0 && state.depth > PF_ENTRY_DEPTH && !draft->function->is_stub &&
		    pf_function_referrers(draft->function, PF_BY_CALL).count)
			state.depth = PF_ENTRY_DEPTH;
		if (state.rbp > 0 && !t->is_variable)
			state.depth = body_depth(t, state.rbp);
		reach(t, i, state);
		propagate(t);
	}
}

static void mark_realigned(struct pf_flow_draft *draft)
{
	for (uint32_t i = 0; i < draft->flow.code_block_count; i++) {
		struct pf_frame_state *state = &draft->blocks[i].state;

		if (state->depth != PF_DEPTH_UNKNOWN || state->rbp != PF_RBP_OTHER)
			continue;

		const struct pf_row *row = pf_stated_row(
			draft->function, draft->function->start + draft->blocks[i].offset);

		if (row && row->cfa_kind == PF_CFA_LOADED && row->cfa_reg == PF_RBP)
			state->rbp = PF_RBP_REALIGNED;
	}
}

/* As in swapcontext(): the same rule then holds for another stack. */
static void find_switch(struct pf_flow_draft *draft)
{
	struct pf_function *function = draft->function;

	for (size_t i = 0; i < draft->insn_count; i++) {
		const struct pf_draft_insn *at = &draft->insns[i];
		uint64_t vaddr = function->start + at->offset;
		const struct pf_row *row = at->insn.effect == PF_EFFECT_RSP_OTHER
						   ? pf_stated_row(function, vaddr)
						   : NULL;

		if (row && pf_row_is_based_on(row, PF_RSP) && !pf_row_is_root(row) &&
		    row == pf_stated_row(function, vaddr + at->insn.len)) {
			draft->flow.switch_end = at->offset + at->insn.len;
			return;
		}
	}
}

static void finish(const struct tracker *t)
{
	struct pf_flow_draft *draft = t->draft;

	for (uint32_t i = 0; i < draft->flow.departure_count; i++)
		draft->departures[i].depth = state_after(t, draft->departures[i].block).depth;
	for (uint32_t i = 0; i < draft->flow.code_block_count; i++) {
		struct pf_flow_block *block = &draft->blocks[i];
		enum pf_effect effect = pf_draft_last_insn(draft, i)->insn.effect;
		int32_t depth = block->state.depth;

		if ((effect == PF_EFFECT_PUSH_RBP || effect == PF_EFFECT_ENTER) && depth > 0 &&
		    block->state.rbp == PF_RBP_CALLERS && !draft->flow.rbp_slot)
			draft->flow.rbp_slot = depth + 8;
		if (block->transfer != PF_TRANSFER_CALL || block->edge_count == 0)
			continue;
		/* A call that would return into another frame, or into a trap, does not return. */
		if (!t->reached[i + 1] ||
		    (depth > 0 && block[1].state.depth > 0 && block[1].state.depth != depth) ||
		    draft->insns[draft->first_insns[i + 1]].insn.transfer == PF_TRANSFER_TRAP)
			block->edge_count = 0;
	}
}

bool pf_draft_track_frame(struct pf_flow_draft *draft)
{
	size_t count = draft->flow.block_count;
	struct tracker t = {
		.draft = draft,
		.is_variable = has_variable_size(draft),
		.reached = calloc(count, sizeof(*t.reached)),
		.queued = calloc(count, sizeof(*t.queued)),
		.queue = calloc(count, sizeof(*t.queue)),
		.doubtful = calloc(count, sizeof(*t.doubtful)),
	};
	bool ok = t.reached && t.queued && t.queue && t.doubtful;

	if (ok) {
		track(&t);
		if (t.is_variable) {
			mark_realigned(draft);
			find_switch(draft);
		}
		finish(&t);
	}
	free(t.reached);
	free(t.queued);
	free(t.queue);
	free(t.doubtful);
	return ok;
}
