#include "search/dump.h"

#include "base/array.h"
#include "deduce/one_step.h"
#include "model/slots.h"
#include "search/holes.h"
#include "search/parents.h"
#include "unwind/step.h"

#define NEAR_ANCHORS 32
/* In a chain, a frame counts for this many levels of a recursion, which a skid goes down faster. */
#define FRAME 4
#define SURE_CHAIN (6 * FRAME)

struct finder {
	const struct pf_model *model;
	const struct pf_capture *capture;
	const struct pf_query *query;
	struct pf_anchors *anchors;
};

/* Of the frame that made the call; a root has none. */
static int32_t frame_size(const struct pf_anchor *anchor)
{
	if (!anchor->to.call || pf_row_is_root(anchor->to.row))
		return PF_DEPTH_UNKNOWN;
	return anchor->to.call->state.depth;
}

/* Of the anchors of fixed-size frames that lead up to the newest. */
static uint8_t chain_length(const struct finder *f, const uint8_t *lengths)
{
	const struct pf_anchors *anchors = f->anchors;
	const struct pf_anchor *newest = &anchors->items[anchors->count];

	for (int i = anchors->count - 1; i >= 0; i--) {
		const struct pf_call *below = anchors->items[i].to.call;

		if (!below || anchors->items[i].parent_slot != newest->slot ||
		    !pf_may_call(f->model, newest, below->function))
			continue;

		bool recurs = newest->to.call && newest->to.call->function == below->function;

		return (uint8_t)PF_MIN(lengths[i] + (recurs ? 1 : FRAME), UINT8_MAX);
	}
	return FRAME;
}

/* A frame that realigns RSP without a frame pointer keeps its CFA in a slot of its own. */
static uint64_t parent_slot_by_rsp(const struct finder *f, const struct pf_anchor *anchor)
{
	struct pf_registers regs = { 0 };

	pf_set_reg(&regs, PF_RSP, anchor->slot + PF_WORD);
	pf_set_reg(&regs, PF_RIP, anchor->to.address);
	if (pf_step(anchor->to.row, f->capture, PF_POPPED_IS_LOST, &regs) != PF_STEP_OK ||
	    regs.value[PF_RSP] - anchor->slot > PF_MAX_FRAME_SIZE)
		return 0;
	return regs.value[PF_RSP] - PF_WORD > anchor->slot ? regs.value[PF_RSP] - PF_WORD : 0;
}

/* Where the recorded stack has the parent of this anchor, or 0. */
static uint64_t recorded_parent_slot(const struct finder *f, const struct pf_anchor *anchor)
{
	size_t frame = 0;

	if (!f->query->recorded.is_coherent)
		return 0;
	while (pf_recorded_slot(&f->query->recorded, frame) &&
	       pf_recorded_slot(&f->query->recorded, frame) < anchor->slot)
		frame++;
	return pf_recorded_slot(&f->query->recorded, frame) == anchor->slot
		       ? pf_recorded_slot(&f->query->recorded, frame + 1)
		       : 0;
}

/* Whole chains survive in the holes of a large frame, so the scan must get to its far side. */
static uint64_t end_of_frame(const struct pf_anchor *anchor)
{
	bool is_variable = anchor->to.call && anchor->to.row && !anchor->parent_slot &&
			   anchor->to.row->cfa_reg != PF_RSP;

	return is_variable ? UINT64_MAX : anchor->parent_slot;
}

/* Its CFI may keep the CFA where no dump has it: in the red zone, as OpenSSL's SHA-512 does. */
static uint64_t end_of_leaf_frame(const struct pf_recorded *recorded)
{
	if (recorded->backtrace->count == 1 && recorded->backtrace->end == PF_END_REGISTER)
		return UINT64_MAX;
	return recorded->is_coherent ? pf_recorded_slot(recorded, 0) : 0;
}

static bool is_kept(const struct pf_anchors *anchors, const bool *is_dropped, int after,
		    uint64_t slot)
{
	int found = pf_anchor_in_slot(anchors, after, slot);

	return found != PF_NO_ANCHOR && !is_dropped[found];
}

/* alloca() in a loop leaves one in each piece. In recursion, a saved RBP would lie below it. */
static bool is_left_by_alloca(const struct finder *f, int index, uint64_t last)
{
	const struct pf_anchor *anchor = &f->anchors->items[index];
	uint64_t below;

	return anchor->to.call && frame_size(anchor) == PF_DEPTH_UNKNOWN && anchor->slot < last &&
	       anchor[-1].to.address == anchor->to.address &&
	       pf_capture_read(f->capture, anchor->slot - PF_WORD, &below) &&
	       (below < anchor->slot || below > last);
}

/*
 * A large frame can hold hundreds of stale return addresses, and of pointers to data that lies
 * among code. Those that lead nowhere make room, unless they are near RSP.
 */
static void drop_dead_ends(const struct finder *f, uint8_t *lengths)
{
	struct pf_anchors *anchors = f->anchors;
	uint64_t last = anchors->items[anchors->count - 1].slot;
	bool is_dropped[PF_MAX_ANCHORS] = { 0 };
	int count = NEAR_ANCHORS;

	for (int i = anchors->count - 1; i >= NEAR_ANCHORS; i--) {
		const struct pf_anchor *anchor = &anchors->items[i];

		if (anchor->to.kind == PF_RETURN_TO_OPAQUE)
			is_dropped[i] = anchor->to.region->object;
		else if (anchor->parent_slot && anchor->parent_slot <= last)
			is_dropped[i] = !is_kept(anchors, is_dropped, i, anchor->parent_slot);
		else
			is_dropped[i] = is_left_by_alloca(f, i, last);
	}
	for (int i = NEAR_ANCHORS; i < anchors->count; i++) {
		anchors->items[count] = anchors->items[i];
		lengths[count] = lengths[i];
		count += !is_dropped[i];
	}
	anchors->count = count;
}

/* Returns where it stopped. */
static uint64_t scan(const struct finder *f, const struct pf_space *space, uint64_t from,
		     bool reads_all)
{
	struct pf_anchors *anchors = f->anchors;
	uint64_t sp = f->capture->regs.value[PF_RSP];
	uint8_t lengths[PF_MAX_ANCHORS];
	uint64_t offset = from > sp ? PF_MIN(from - sp, f->capture->dump_len) : -sp % PF_WORD;
	uint64_t far_side = end_of_leaf_frame(&f->query->recorded);
	bool is_sure = false;

	for (; anchors->count < PF_MAX_ANCHORS && !is_sure; offset += PF_WORD) {
		struct pf_anchor *anchor = &anchors->items[anchors->count];

		*anchor = pf_anchor_at(0, (struct pf_return){ 0 });
		offset = pf_next_return(space, f->capture, offset, &anchor->to);
		if (offset + PF_WORD > f->capture->dump_len)
			break;
		anchor->slot = sp + offset;
		if (frame_size(anchor) > 0)
			anchor->parent_slot = anchor->slot + (uint64_t)frame_size(anchor);
		else if (anchor->to.call && anchor->to.row->cfa_reg == PF_RSP)
			anchor->parent_slot = parent_slot_by_rsp(f, anchor);
		else if (anchor->to.call && anchor->to.row->cfa_kind == PF_CFA_OFFSET)
			anchor->parent_slot = recorded_parent_slot(f, anchor);
		lengths[anchors->count] = chain_length(f, lengths);
		/* Up to a frame that saves or uses RBP, one further up may need it as it was. */
		is_sure = lengths[anchors->count++] >= SURE_CHAIN && !reads_all &&
			  anchor->slot >= far_side && anchor->to.row &&
			  anchor->to.row->changed & PF_REG_BIT(PF_RBP);
		far_side = PF_MAX(far_side, end_of_frame(anchor));

		uint64_t hole_end = lengths[anchors->count - 1] / FRAME == SURE_CHAIN / FRAME
					    ? pf_end_of_hole(f->model, f->query)
					    : 0;

		if (hole_end) {
			offset = hole_end - sp - PF_WORD;
			is_sure = false;
		}
		if (anchors->count == PF_MAX_ANCHORS && !is_sure)
			drop_dead_ends(f, lengths);
	}
	anchors->are_all = !is_sure;
	return sp + offset;
}

/* A handler's return address is below RSP once it has returned, but can only be the trampoline. */
static bool find_trampoline(const struct pf_model *model, struct pf_query *query)
{
	struct pf_deduction handler;
	struct pf_return to;

	if (!pf_kind_is_skid(query->kind) ||
	    !pf_deduce_signal_return(query->observation, &handler) ||
	    !pf_return_from_word(query->observation->space, handler.caller.value[PF_RIP], &to))
		return false;
	query->kind = PF_QUERY_SKID_FROM_HANDLER;
	query->stop = (struct pf_position){ 0 };
	query->anchors.items[0] = pf_anchor_at(handler.caller.value[PF_RSP] - PF_WORD, to);
	query->anchors.items[0].may_be_innermost = query->anchors.are_all = true;
	query->anchors.count = 1;
	query->anchors.most_support = 0;
	pf_slots_weigh(model, query, 0);
	return true;
}

void pf_find_anchors_in_dump(const struct pf_model *model, bool reads_all, struct pf_query *query)
{
	const struct pf_capture *capture = &query->observation->capture;
	struct pf_anchors *anchors = &query->anchors;
	const struct finder f = { model, capture, query, anchors };
	uint64_t dump_end = capture->regs.value[PF_RSP] + capture->dump_len;

	if (find_trampoline(model, query))
		return;
	anchors->count = 0;

	/* What lies within a known stop's frame is stale. */
	uint64_t scan_end = scan(&f, query->observation->space, query->stop_slot, reads_all);

	anchors->items[anchors->count] =
		pf_anchor_at(dump_end, (struct pf_return){ .kind = PF_RETURN_UNREAD });
	pf_find_parents(model, query, scan_end);
	anchors->items[anchors->count++].may_be_innermost =
		!query->stop_slot || query->stop_slot + PF_WORD > dump_end;
	for (int i = 0; i + 1 < anchors->count; i++)
		anchors->items[i].may_be_innermost =
			!query->stop_slot || anchors->items[i].slot == query->stop_slot;
}
