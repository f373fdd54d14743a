#include "code/summary.h"

#include <stdlib.h>

#include "code/listing.h"
#include "code/object_private.h"
#include "code/shapes.h"

static const struct pf_summary empty_summary;
static const struct pf_call no_call;

/* Each array has room for an entry for each instruction, and one more. */
struct draft {
	const struct pf_listing *listing;
	struct pf_summary summary;
	struct pf_state_change *changes;
	struct pf_call *calls;
	struct pf_departure *departures;
};

static void add_state(struct draft *draft, const struct pf_listed *at)
{
	struct pf_summary *summary = &draft->summary;
	struct pf_state_change *next = &draft->changes[summary->change_count];

	if (summary->change_count && next[-1].state.depth == at->state.depth &&
	    next[-1].state.rbp == at->state.rbp)
		return;
	*next = (struct pf_state_change){ at->offset, at->state };
	summary->change_count++;
	summary->deepest =
		at->state.depth < 0 ? INT32_MAX : PF_MAX(summary->deepest, at->state.depth);
}

/* A call that would return into another frame, or into a trap, does not return. */
static bool returns(const struct pf_listing *listing, const struct pf_listed *call)
{
	const struct pf_listed *next = call + 1;

	return next < listing->insns + listing->count && next->is_reached &&
	       next->insn.transfer != PF_TRANSFER_TRAP &&
	       (call->state.depth <= 0 || next->state.depth <= 0 ||
		next->state.depth == call->state.depth);
}

static void add_call(struct draft *draft, const struct pf_listed *at)
{
	uint32_t index = draft->summary.call_count++;

	draft->calls[index] = (struct pf_call){
		.function = draft->listing->function,
		.target = at->insn.target,
		.state = at->state,
		.return_offset = at->offset + at->insn.len,
		.index = index,
		.returns = returns(draft->listing, at),
	};
}

static void add_departure(struct draft *draft, const struct pf_listed *at, struct pf_target target)
{
	struct pf_frame_state state = pf_state_after(at);

	draft->departures[draft->summary.departure_count++] =
		(struct pf_departure){ target, at->offset, state };
	draft->summary.has_tail_call |= state.depth <= PF_ENTRY_DEPTH;
}

/* Hand-written code may run on into the next function, also through padding. */
static bool runs_on(const struct pf_listing *listing)
{
	const struct pf_listed *last = &listing->insns[listing->count - 1];
	const struct pf_listed *real = last;

	while (real > listing->insns && real->insn.is_padding)
		real--;
	return last->is_reached && pf_insn_falls_through(&real->insn) &&
	       real->insn.transfer != PF_TRANSFER_CALL;
}

static bool may_leave(const struct pf_listing *listing, const struct pf_listed *jump)
{
	return pf_insn_is_indirect_jump(&jump->insn)
		       ? pf_listing_table_of(listing, jump) == listing->tables.count
		       : !pf_local_target(listing, &jump->insn);
}

/* As in swapcontext(): the same rule then holds for another stack. */
static bool switches_stack(struct pf_function *function, const struct pf_listed *at)
{
	uint64_t vaddr = function->start + at->offset;
	const struct pf_row *row = pf_stated_row(function, vaddr);

	return row && pf_row_is_based_on(row, PF_RSP) && !pf_row_is_root(row) &&
	       row == pf_stated_row(function, vaddr + at->insn.len);
}

static void add_insn(struct draft *draft, const struct pf_listed *at)
{
	const struct pf_listing *listing = draft->listing;
	struct pf_summary *summary = &draft->summary;
	enum pf_effect effect = at->insn.effect;

	add_state(draft, at);
	if (at + 1 == listing->insns + listing->count && runs_on(listing))
		add_departure(
			draft, at,
			(struct pf_target){ PF_TARGET_DIRECT,
					    listing->function->start + listing->decoded_size });
	if (at->insn.transfer == PF_TRANSFER_CALL)
		add_call(draft, at);
	else if (pf_insn_is_jump(&at->insn) && may_leave(listing, at))
		add_departure(draft, at, at->insn.target);
	else if ((effect == PF_EFFECT_PUSH_RBP || effect == PF_EFFECT_ENTER) &&
		 at->state.depth > 0 && at->state.rbp == PF_RBP_CALLERS && !summary->rbp_slot)
		summary->rbp_slot = at->state.depth + 8;
	else if (effect == PF_EFFECT_RSP_OTHER && !summary->switch_end &&
		 switches_stack(listing->function, at))
		summary->switch_end = at->offset + at->insn.len;
}

static const struct pf_summary *keep(struct draft *draft)
{
	struct pf_memo *memo = &draft->listing->function->object->points;
	struct pf_summary *summary = &draft->summary;

	summary->changes =
		pf_memo_keep(memo, draft->changes, summary->change_count * sizeof(*draft->changes));
	summary->calls =
		pf_memo_keep(memo, draft->calls, summary->call_count * sizeof(*draft->calls));
	summary->departures = pf_memo_keep(memo, draft->departures,
					   summary->departure_count * sizeof(*draft->departures));
	summary->starts = pf_memo_keep(memo, draft->listing->starts, summary->decoded_size / 8 + 1);
	if (!summary->changes || !summary->calls || !summary->departures || !summary->starts)
		return NULL;
	return pf_memo_keep(memo, summary, sizeof(*summary));
}

static const struct pf_summary *summary_of(const struct pf_listing *listing)
{
	struct draft draft = {
		.listing = listing,
		.summary = { .decoded_size = listing->decoded_size,
			     .thunk = listing->thunk,
			     .is_variable = listing->is_variable,
			     .has_loop = listing->has_loop,
			     .has_return = listing->has_return },
		.changes = reallocarray(NULL, listing->count + 1, sizeof(*draft.changes)),
		.calls = reallocarray(NULL, listing->count + 1, sizeof(*draft.calls)),
		.departures = reallocarray(NULL, listing->count + 1, sizeof(*draft.departures)),
	};
	const struct pf_summary *summary = NULL;

	if (draft.changes && draft.calls && draft.departures) {
		for (size_t i = 0; i < listing->count; i++)
			if (listing->insns[i].is_reached)
				add_insn(&draft, &listing->insns[i]);
		summary = keep(&draft);
	}
	free(draft.changes);
	free(draft.calls);
	free(draft.departures);
	return summary;
}

/* The first to be finished is the one for all threads, as calls are known by their addresses. */
const struct pf_summary *pf_summarise(struct pf_function *function)
{
	const struct pf_summary *summary = NULL;
	const struct pf_summary *known = NULL;
	struct pf_listing listing;

	if (pf_listing_init(function, &listing) && pf_listing_track_frame(&listing))
		summary = summary_of(&listing);
	pf_listing_deinit(&listing);
	summary = summary ? summary : &empty_summary;
	return atomic_compare_exchange_strong(&function->summary, &known, summary) ? summary
										   : known;
}

uint32_t pf_insns_between(const struct pf_summary *summary, uint64_t from, uint64_t to)
{
	uint32_t count = 0;

	to = PF_MIN(to, summary->decoded_size);
	for (; from < to; from += 8 - from % 8) {
		unsigned bits = summary->starts[from / 8] >> from % 8;

		if (to - from < 8)
			bits &= (1U << (to - from)) - 1;
		for (; bits; bits &= bits - 1)
			count++;
	}
	return count;
}

bool pf_may_have_depth(struct pf_function *function, uint64_t depth)
{
	const struct pf_summary *summary = pf_function_summary(function);

	for (uint32_t i = 0; i < summary->change_count; i++)
		if ((uint64_t)summary->changes[i].state.depth == depth)
			return true;
	return false;
}

const struct pf_frame_state *pf_state_at(struct pf_function *function, uint64_t vaddr)
{
	const struct pf_summary *summary = pf_function_summary(function);
	uint64_t offset = vaddr - function->start;

	if (offset >= summary->decoded_size)
		return NULL;
	return &summary->changes[PF_COUNT_UP_TO(summary->changes, summary->change_count, offset,
						offset) -
				 1]
			.state;
}

/* Whether the function's listing has that call or ret as a jump. */
static bool is_of_thunk(struct pf_function *function, uint64_t vaddr, const struct pf_insn *insn)
{
	uint64_t ret_vaddr;

	if (insn->transfer == PF_TRANSFER_CALL)
		return pf_is_local_call(function, insn) &&
		       pf_thunk_ending_at(function->object, insn->target.vaddr, &ret_vaddr);

	const struct pf_summary *summary = pf_function_summary(function);

	for (uint32_t i = 0; i < summary->departure_count; i++)
		if (summary->departures[i].offset == vaddr - function->start &&
		    summary->departures[i].target.kind == PF_TARGET_INDIRECT)
			return true;
	return false;
}

bool pf_function_insn_at(struct pf_function *function, uint64_t vaddr, struct pf_insn *ret)
{
	if (!pf_insn_at(function->object, vaddr, ret))
		return false;
	if ((ret->transfer == PF_TRANSFER_RETURN || ret->transfer == PF_TRANSFER_CALL) &&
	    is_of_thunk(function, vaddr, ret))
		pf_thunk_as_jump(ret);
	return true;
}

static const struct pf_call *find_call(const struct pf_point *point)
{
	const struct pf_summary *summary = pf_function_summary(point->function);
	uint64_t end = pf_point_vaddr(point) + 1 - point->function->start;
	size_t count = PF_COUNT_UP_TO(summary->calls, summary->call_count, return_offset, end);

	return count && summary->calls[count - 1].return_offset == end ? &summary->calls[count - 1]
								       : &no_call;
}

const struct pf_call *pf_point_call(struct pf_point *point)
{
	const struct pf_call *call = atomic_load_explicit(&point->call, memory_order_acquire);

	if (!call) {
		call = find_call(point);
		atomic_store_explicit(&point->call, call, memory_order_release);
	}
	return call == &no_call ? NULL : call;
}

enum pf_boundary pf_object_boundary(struct pf_object *object, uint64_t vaddr)
{
	struct pf_function *function = pf_function_at(object, vaddr);

	if (!function || !pf_state_at(function, vaddr))
		return PF_BOUNDARY_UNKNOWN;
	return pf_insn_starts_at(pf_function_summary(function), vaddr - function->start)
		       ? PF_BOUNDARY_START
		       : PF_BOUNDARY_INSIDE;
}
