/*
 * Follows RSP and RBP through a function's instructions.
 *
 * Two kinds of step may not exist: the one after a call that never returns, and those through a
 * jump table. They are taken only when no sure one is left, only to instructions that have no state
 * yet, and only if the CFI there does not contradict them. But a frame that may have grown by a
 * variable size is variable wherever it may lead.
 */
#include <stdlib.h>

#include "code/listing.h"
#include "code/references.h"

#define MAX_DEPTH (1 << 29)
/* Many jumps may share many tables, so the cases that are looked at are limited. */
#define CASES_PER_INSN 16

struct pending {
	uint32_t *insns;
	size_t count;
};

struct tracker {
	struct pf_listing *listing;
	struct pending sure; /* jumps */
	struct pending doubtful;
	size_t cases_left;
	bool is_guessing;	    /* at code that neither a jump nor CFI says anything of */
	struct pf_frame_state body; /* of the first call with a frame pointer */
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

struct pf_frame_state pf_state_after(const struct pf_listed *at)
{
	const struct pf_insn *insn = &at->insn;
	struct pf_frame_state state = at->state;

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

	if (insn->amount == PF_LOADED_FROM_RBP && pf_frames_callee(state))
		return (struct pf_frame_state){ state.depth, 16 };

	/* Before 1.21, Go restores RBP with a mov from the word that it points to. */
	bool is_restored =
		insn->amount > 0 && state.rbp > 0 && state.depth - insn->amount == state.rbp - 8;

	return (struct pf_frame_state){ state.depth, is_restored ? PF_RBP_CALLERS : PF_RBP_OTHER };
}

static struct pf_frame_state state_from_cfi(const struct tracker *t, const struct pf_listed *at)
{
	struct pf_function *function = t->listing->function;
	struct pf_frame_state state = { PF_DEPTH_UNKNOWN, PF_RBP_OTHER };

	if (function->is_bare_thunk || (function->source == PF_FROM_INSTRUCTIONS && !at->offset))
		return (struct pf_frame_state){ PF_ENTRY_DEPTH, PF_RBP_CALLERS };

	const struct pf_row *row = pf_stated_row(function, function->start + at->offset);

	if (!row)
		return state;
	if (row->rules[PF_RBP].kind == PF_RULE_SAME)
		state.rbp = PF_RBP_CALLERS;
	if (pf_row_is_based_on(row, PF_RBP) && row->cfa_offset > 0)
		state.rbp = row->cfa_offset;
	else if (pf_row_is_based_on(row, PF_RSP) && row->cfa_offset > 0)
		state.depth = row->cfa_offset;
	else if (function->is_stub && !at->offset)
		state.depth = PF_ENTRY_DEPTH;
	return state;
}

static void enqueue(const struct tracker *t, struct pending *pending, struct pf_listed *at)
{
	if (!at->is_queued)
		pending->insns[pending->count++] = (uint32_t)(at - t->listing->insns);
	at->is_queued = true;
}

static struct pf_listed *dequeue(const struct tracker *t, struct pending *pending)
{
	struct pf_listed *at = &t->listing->insns[pending->insns[--pending->count]];

	at->is_queued = false;
	return at;
}

/* False if nothing changes. At a join, each part changes at most to the CFI's, and to unknown. */
static bool arrive(struct tracker *t, struct pf_listed *at, struct pf_frame_state state)
{
	struct pf_frame_state known = at->is_reached ? at->state : state;

	if (at->is_reached && t->is_guessing)
		return false;
	if (at->is_reached && at->is_jumped_to) {
		if (state.depth != known.depth)
			state.depth = known.depth == PF_DEPTH_UNKNOWN ? known.depth
								      : state_from_cfi(t, at).depth;
		state.rbp = state.rbp == known.rbp ? state.rbp : PF_RBP_OTHER;
	} else if (state.depth == PF_DEPTH_UNKNOWN && state.rbp <= 0 &&
		   pf_listed_starts_block(at)) {
		state.depth = state_from_cfi(t, at).depth;
	}
	if (at->is_reached && state.depth == known.depth && state.rbp == known.rbp)
		return false;
	at->state = state;
	at->is_reached = true;
	return true;
}

static bool makes_variable(const struct pf_listed *at, struct pf_frame_state state)
{
	return state.depth == PF_DEPTH_UNKNOWN && state.rbp > 0 && at->state.rbp == state.rbp;
}

/* Goes straight on from there, and notes the jumps on the way. */
static void run(struct tracker *t, struct pf_listed *at, struct pf_frame_state state)
{
	const struct pf_listed *last = &t->listing->insns[t->listing->count - 1];

	for (; arrive(t, at, state); at++) {
		const struct pf_insn *insn = &at->insn;

		state = insn->effect == PF_EFFECT_NONE ? at->state : pf_state_after(at);
		if (pf_local_target(t->listing, insn))
			enqueue(t, &t->sure, at);
		else if (pf_insn_is_indirect_jump(insn))
			enqueue(t, &t->doubtful, at);
		if (at == last || !pf_insn_falls_through(insn))
			return;
		if (insn->transfer == PF_TRANSFER_CALL &&
		    (at[1].is_jumped_to || at[1].insn.is_padding)) {
			enqueue(t, &t->doubtful, at);
			return;
		}
		if (insn->is_padding && at[1].is_jumped_to && at[1].is_reached &&
		    !makes_variable(at + 1, state))
			return;
	}
}

static bool cfi_contradicts(const struct tracker *t, const struct pf_listed *at,
			    struct pf_frame_state state)
{
	while (at->insn.is_padding && at + 1 < t->listing->insns + t->listing->count)
		at++;

	struct pf_frame_state cfi = state_from_cfi(t, at);

	if (cfi.depth != PF_DEPTH_UNKNOWN)
		return state.depth != PF_DEPTH_UNKNOWN && state.depth != cfi.depth;
	return cfi.rbp > 0 && state.rbp != cfi.rbp;
}

/* Returns whether the CFI has agreed: the cases of one table share a frame. */
static bool try_step(struct tracker *t, struct pf_listed *to, struct pf_frame_state state,
		     bool has_agreed)
{
	bool is_new = !to->is_reached;

	if (is_new ? !has_agreed && cfi_contradicts(t, to, state) : !makes_variable(to, state))
		return has_agreed;
	run(t, to, state);
	return has_agreed || is_new;
}

static void try_tables(struct tracker *t, const struct pf_listed *jump)
{
	const struct pf_jump_tables *tables = &t->listing->tables;
	struct pf_frame_state state = pf_state_after(jump);
	size_t own = pf_listing_table_of(t->listing, jump);
	bool is_any = own == tables->count;

	for (size_t i = is_any ? 0 : own; i < own + !is_any && t->cases_left; i++) {
		const struct pf_jump_table *table = &tables->items[i];
		bool has_agreed = false;

		for (size_t at = 0; at < table->target_count && t->cases_left;
		     at++, t->cases_left--)
			has_agreed = try_step(
				t, &t->listing->insns[tables->targets[table->first_target + at]],
				state, has_agreed);
	}
}

static void run_pending(struct tracker *t)
{
	while (t->sure.count || t->doubtful.count) {
		struct pf_listed *from = dequeue(t, t->sure.count ? &t->sure : &t->doubtful);

		if (from->insn.transfer == PF_TRANSFER_CALL)
			try_step(t, from + 1, from->state, false);
		else if (pf_insn_is_indirect_jump(&from->insn))
			try_tables(t, from);
		else
			run(t, pf_local_target(t->listing, &from->insn), pf_state_after(from));
	}
}

/* Landing pads, and where a cold part comes back, are in the function's body like its calls. */
static int32_t body_depth(struct tracker *t, int32_t rbp)
{
	for (size_t i = 0; t->body.rbp != rbp && i < t->listing->count; i++) {
		const struct pf_listed *at = &t->listing->insns[i];

		if (at->insn.transfer == PF_TRANSFER_CALL && at->is_reached && at->state.rbp == rbp)
			t->body = at->state;
	}
	if (t->body.rbp != rbp)
		t->body = (struct pf_frame_state){ PF_DEPTH_UNKNOWN, rbp };
	return t->body.depth;
}

/* Without CFI: the cases of a table that was not found, or else landing pads. */
static struct pf_frame_state guess_state(const struct pf_listing *listing)
{
	struct pf_frame_state deepest = listing->insns[0].state;

	for (const struct pf_listed *at = listing->insns; at < listing->insns + listing->count;
	     at++)
		if (at->is_reached &&
		    (at->insn.transfer == PF_TRANSFER_CALL ||
		     at->insn.transfer == PF_TRANSFER_JUMP) &&
		    (uint32_t)at->state.depth > (uint32_t)deepest.depth)
			deepest = at->state;
	return deepest;
}

/*
 * Only a cold part starts deeper than a call leaves it, but __morestack's CFI skips its caller. It
 * starts with a push, perhaps after an endbr64.
 */
static bool skips_caller(const struct pf_listing *listing, struct pf_frame_state entry)
{
	return entry.depth == 2 * PF_ENTRY_DEPTH && listing->has_return &&
	       !listing->function->is_stub && listing->count > 1 &&
	       (pf_insn_is_push(&listing->insns[0].insn) ||
		pf_insn_is_push(&listing->insns[1].insn)) &&
	       pf_function_referrers(listing->function, PF_BY_CALL).count;
}

static void track(struct tracker *t)
{
	struct pf_listing *listing = t->listing;
	struct pf_frame_state guess = { 0 };

	for (struct pf_listed *at = listing->insns; at < listing->insns + listing->count; at++) {
		if (at->is_reached || (at->insn.is_padding && at->offset && !at->is_jumped_to))
			continue;
		if (at->offset && listing->function->source == PF_FROM_INSTRUCTIONS &&
		    !t->is_guessing) {
			t->is_guessing = true;
			guess = guess_state(listing);
		}

		struct pf_frame_state state = t->is_guessing ? guess : state_from_cfi(t, at);

		if (!at->offset && skips_caller(listing, state))
			state.depth = PF_ENTRY_DEPTH;
		if (state.rbp > 0 && !listing->is_variable)
			state.depth = body_depth(t, state.rbp);
		run(t, at, state);
		run_pending(t);
	}
}

static void mark_realigned(struct pf_listing *listing)
{
	struct pf_function *function = listing->function;
	const struct pf_row *row = NULL;

	for (struct pf_listed *at = listing->insns; at < listing->insns + listing->count; at++) {
		if (!at->is_reached || at->state.depth != PF_DEPTH_UNKNOWN ||
		    at->state.rbp != PF_RBP_OTHER)
			continue;
		if (pf_listed_starts_block(at) || !at[-1].is_reached)
			row = pf_stated_row(function, function->start + at->offset);
		if (row && row->cfa_kind == PF_CFA_LOADED && row->cfa_reg == PF_RBP)
			at->state.rbp = PF_RBP_REALIGNED;
	}
}

bool pf_listing_track_frame(struct pf_listing *listing)
{
	uint32_t *room = reallocarray(NULL, 2 * listing->count, sizeof(*room));

	if (!room)
		return false;
	track(&(struct tracker){
		.listing = listing,
		.sure.insns = room,
		.doubtful.insns = room + listing->count,
		.cases_left = CASES_PER_INSN * (listing->count + listing->tables.target_count),
	});
	if (listing->is_variable)
		mark_realigned(listing);
	free(room);
	return true;
}
