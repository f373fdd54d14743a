#include "repair/anchors.h"

#include <math.h>

#include "base/array.h"
#include "process/link_entrances.h"
#include "repair/parameters.h"
#include "repair/prior.h"
#include "unwind/step.h"
#include "unwind/unwind.h"

/* A word that points into an object's code, but not into a function, is mostly a pointer to data.
 */
#define NO_CFI_ODDS 0.001F
#define MAX_FRAME_SIZE (UINT64_C(1) << 26)
#define MAX_BASES_TRIED 16
#define NEAR_ANCHORS 32

struct finder {
	const struct pf_model *model;
	const struct pf_capture *capture;
	const struct pf_recorded *recorded;
	struct pf_anchors *anchors;
	uint64_t scan_end;
	uint64_t dump_end;
};

/* A return address that the kernel, makecontext() or Go's runtime has put there. */
static bool is_start(const struct pf_region *region, const struct pf_point *point, uint64_t word)
{
	if (point && (point->row->is_signal || (pf_row_is_root(point->row) &&
						pf_point_vaddr(point) == point->function->start)))
		return true;
	return pf_point_is_at_edge(point) && pf_is_context_root(region, word);
}

bool pf_anchor_from_word(const struct pf_space *space, uint64_t word, struct pf_anchor *ret)
{
	const struct pf_region *region = pf_space_find(space, word);

	if (!region)
		return false;

	struct pf_point *point =
		region->object ? pf_point_at(region->object, word - 1 - region->bias) : NULL;
	const struct pf_call *call = point ? pf_point_call(point) : NULL;
	enum pf_anchor_kind kind = PF_ANCHOR_CALL;

	if (call)
		kind = PF_ANCHOR_CALL;
	else if (is_start(region, point, word))
		kind = PF_ANCHOR_START;
	else if (point ? !pf_block_at(point->function, pf_point_vaddr(point))
		       : !region->object || !pf_function_at(region->object, word - region->bias))
		kind = PF_ANCHOR_OPAQUE;
	else
		return false;
	*ret = (struct pf_anchor){
		.kind = kind,
		.address = word,
		.region = region,
		.call = call,
		.row = point ? point->row : NULL,
		.parent = PF_NO_ANCHOR,
		.first_child = PF_NO_ANCHOR,
		.best_child = PF_NO_ANCHOR,
	};
	return true;
}

float pf_anchor_prior(const struct pf_model *model, const struct pf_anchor *anchor,
		      struct pf_function *callee)
{
	if (anchor->kind == PF_ANCHOR_CALL)
		return pf_prior_of_call(model, anchor->call, callee);
	if (anchor->kind == PF_ANCHOR_BEYOND)
		return 1;
	return PF_OPAQUE_CALLER * (pf_link_entrances(model->scope, callee)->is_address_taken
					   ? 1
					   : PF_NEW_TARGET_NOT_TAKEN / PF_NEW_TARGET);
}

/* The size of the frame that made the call, if that is fixed. */
static int32_t frame_size(const struct pf_anchor *anchor)
{
	if (anchor->kind != PF_ANCHOR_CALL || pf_row_is_root(anchor->row))
		return PF_DEPTH_UNKNOWN;
	return pf_row_is_based_on(anchor->row, PF_RSP) ? anchor->row->cfa_offset
						       : pf_call_state(anchor->call).depth;
}

static int anchor_at(const struct pf_anchors *anchors, int after, uint64_t slot)
{
	int i = after + 1;

	while (i < anchors->count && anchors->items[i].slot < slot)
		i++;
	return i < anchors->count && anchors->items[i].slot == slot ? i : PF_NO_ANCHOR;
}

/* Whether the call below the anchor may have led to this function, by the code alone. */
static bool may_call(const struct finder *f, const struct pf_anchor *anchor,
		     struct pf_function *callee)
{
	return anchor->kind != PF_ANCHOR_CALL ||
	       pf_link_share(f->model->scope, anchor->call, callee) > 0 ||
	       pf_link_reach(f->model->scope, anchor->call)->open_share > 0;
}

/* How many anchors of fixed-size frames lead up to the newest. */
static uint8_t chain_length(const struct finder *f, const uint8_t *lengths)
{
	const struct pf_anchors *anchors = f->anchors;
	const struct pf_anchor *newest = &anchors->items[anchors->count];

	for (int i = anchors->count - 1; i >= 0; i--)
		if (anchors->items[i].call && anchors->items[i].parent_slot == newest->slot &&
		    may_call(f, newest, anchors->items[i].call->function))
			return lengths[i] + 1;
	return 1;
}

/* A frame that realigns RSP without a frame pointer keeps its CFA in a slot of its own. */
static uint64_t parent_slot_by_rsp(const struct finder *f, const struct pf_anchor *anchor)
{
	struct pf_registers regs = { 0 };

	pf_set_reg(&regs, PF_RSP, anchor->slot + PF_WORD);
	pf_set_reg(&regs, PF_RIP, anchor->address);
	if (pf_step(anchor->row, f->capture, PF_POPPED_IS_LOST, &regs) != PF_STEP_OK ||
	    regs.value[PF_RSP] - anchor->slot > MAX_FRAME_SIZE)
		return 0;
	return regs.value[PF_RSP] - PF_WORD > anchor->slot ? regs.value[PF_RSP] - PF_WORD : 0;
}

/* Where the recorded stack has the parent of this anchor, or 0. */
static uint64_t recorded_parent_slot(const struct finder *f, const struct pf_anchor *anchor)
{
	size_t frame = 0;

	if (!f->recorded->is_coherent)
		return 0;
	while (pf_recorded_slot(f->recorded, frame) &&
	       pf_recorded_slot(f->recorded, frame) < anchor->slot)
		frame++;
	return pf_recorded_slot(f->recorded, frame) == anchor->slot
		       ? pf_recorded_slot(f->recorded, frame + 1)
		       : 0;
}

/* Whole chains survive in the holes of a large frame, so the scan must get to its far side. */
static uint64_t end_of_frame(const struct pf_anchor *anchor)
{
	bool is_variable = anchor->call && !anchor->parent_slot && anchor->row->cfa_reg != PF_RSP;

	return is_variable ? UINT64_MAX : anchor->parent_slot;
}

static bool is_kept(const struct pf_anchors *anchors, const bool *is_dropped, int after,
		    uint64_t slot)
{
	int found = anchor_at(anchors, after, slot);

	return found != PF_NO_ANCHOR && !is_dropped[found];
}

/* alloca() in a loop leaves one in each piece. In recursion, a saved RBP would lie below it. */
static bool is_left_by_alloca(const struct finder *f, int index, uint64_t last)
{
	const struct pf_anchor *anchor = &f->anchors->items[index];
	uint64_t below;

	return anchor->call && frame_size(anchor) == PF_DEPTH_UNKNOWN && anchor->slot < last &&
	       anchor[-1].address == anchor->address &&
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

		if (anchor->kind == PF_ANCHOR_OPAQUE)
			is_dropped[i] = anchor->region->object;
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

static void scan(struct finder *f, const struct pf_space *space, unsigned sure_chain)
{
	struct pf_anchors *anchors = f->anchors;
	uint64_t sp = f->capture->regs.value[PF_RSP];
	uint8_t lengths[PF_MAX_ANCHORS];
	uint32_t offset = (uint32_t)(-sp % PF_WORD);
	uint64_t low = space->count ? space->regions[0].start : 0;
	uint64_t span = space->count ? space->regions[space->count - 1].end - low : 0;
	uint64_t far_side = f->recorded->is_coherent ? pf_recorded_slot(f->recorded, 0) : 0;
	bool is_sure = false;

	for (; offset + PF_WORD <= f->capture->dump_len && anchors->count < PF_MAX_ANCHORS &&
	       !is_sure;
	     offset += PF_WORD) {
		uint64_t word = pf_load_u64(f->capture->dump + offset);
		struct pf_anchor *anchor = &anchors->items[anchors->count];

		/* One branch for both tests, as each alone is hard to predict. */
		if (!((unsigned)(word - low < span) & (unsigned)pf_space_may_hold(space, word)) ||
		    !pf_anchor_from_word(space, word, anchor))
			continue;
		anchor->slot = sp + offset;
		if (frame_size(anchor) > 0)
			anchor->parent_slot = anchor->slot + (uint64_t)frame_size(anchor);
		else if (anchor->call && anchor->row->cfa_reg == PF_RSP)
			anchor->parent_slot = parent_slot_by_rsp(f, anchor);
		else if (anchor->call && anchor->row->cfa_kind == PF_CFA_OFFSET)
			anchor->parent_slot = recorded_parent_slot(f, anchor);
		lengths[anchors->count] = chain_length(f, lengths);
		/* Up to a frame that saves or uses RBP, one further up may need it as it was. */
		is_sure = lengths[anchors->count++] >= sure_chain && anchor->slot >= far_side &&
			  anchor->row && anchor->row->changed & PF_REG_BIT(PF_RBP);
		far_side = PF_MAX(far_side, end_of_frame(anchor));
		if (anchors->count == PF_MAX_ANCHORS && !is_sure)
			drop_dead_ends(f, lengths);
	}
	f->scan_end = sp + offset;
	f->dump_end = sp + f->capture->dump_len;
}

/* Where the parent would be if the CFA register held `base`; 0 if that makes no sense. */
static uint64_t parent_slot_for(const struct finder *f, const struct pf_anchor *anchor,
				uint64_t base)
{
	uint64_t cfa = base + (uint64_t)(int64_t)anchor->row->cfa_offset;

	if (base <= anchor->slot || base - anchor->slot > MAX_FRAME_SIZE ||
	    anchor->row->cfa_kind == PF_CFA_EXPRESSION ||
	    (anchor->row->cfa_kind == PF_CFA_LOADED && !pf_capture_read(f->capture, cfa, &cfa)))
		return 0;
	return cfa - PF_WORD > anchor->slot ? cfa - PF_WORD : 0;
}

static bool may_have_parent_at(const struct finder *f, int index, uint64_t slot)
{
	int parent = anchor_at(f->anchors, index, slot);

	return parent == PF_NO_ANCHOR ? slot >= f->scan_end
				      : may_call(f, &f->anchors->items[parent],
						 f->anchors->items[index].call->function);
}

/*
 * The register that locates a frame of variable size is still live, or a callee has saved it below
 * the anchor. The fitting parent with the most support wins; one past what was read has none.
 */
static void locate_variable_frame(const struct finder *f, int index)
{
	struct pf_anchor *anchor = &f->anchors->items[index];
	const struct pf_registers *regs = &f->capture->regs;
	uint64_t base =
		pf_has_reg(regs, anchor->row->cfa_reg) ? regs->value[anchor->row->cfa_reg] : 0;
	uint64_t from = anchor->slot;
	float most_support = -INFINITY;

	for (int tried = 0; tried < MAX_BASES_TRIED;) {
		uint64_t slot = parent_slot_for(f, anchor, base);
		int parent = slot ? anchor_at(f->anchors, index, slot) : PF_NO_ANCHOR;
		bool fits = may_have_parent_at(f, index, slot);
		float support = parent != PF_NO_ANCHOR ? f->anchors->items[parent].support : 0;

		if (fits && (support > most_support ||
			     (support == most_support && slot < anchor->parent_slot))) {
			most_support = support;
			anchor->parent_slot = slot;
			anchor->base_value = base;
		}
		tried += slot != 0;
		from -= PF_WORD;
		if (!pf_capture_read(f->capture, from, &base))
			break;
	}
}

static void find_base(struct pf_anchor *anchor, const struct pf_anchor *parent)
{
	const struct pf_row *row = anchor->row;

	if (row->cfa_reg != PF_RSP) {
		anchor->has_base = true;
		anchor->base_reg = row->cfa_reg;
		if (!anchor->base_value)
			anchor->base_value =
				anchor->parent_slot + PF_WORD - (uint64_t)(int64_t)row->cfa_offset;
	} else if (parent && parent->has_base && !(row->changed & PF_REG_BIT(parent->base_reg))) {
		anchor->has_base = true;
		anchor->base_reg = parent->base_reg;
		anchor->base_value = parent->base_value;
	}
}

/* A frame that saves the register which its callers need must have saved the right value. */
static bool saves_wrong_base(const struct finder *f, const struct pf_anchor *anchor,
			     const struct pf_anchor *parent)
{
	const struct pf_rule *rule = &anchor->row->rules[parent->base_reg];
	uint64_t saved;

	return parent->has_base && rule->kind == PF_RULE_SAVED &&
	       pf_capture_read(f->capture, parent->slot + PF_WORD + (uint64_t)(int64_t)rule->value,
			       &saved) &&
	       saved != parent->base_value;
}

/*
 * A stale anchor that fits its parent comes from an earlier callee of the same call, so it is about
 * as likely as that callee is.
 */
static float odds_under(const struct finder *f, struct pf_anchor *anchor,
			const struct pf_anchor *parent)
{
	struct pf_function *function = anchor->call->function;
	float odds =
		saves_wrong_base(f, anchor, parent) ? PF_IMPOSSIBLE_CALL / PF_STALE : 1 / PF_STALE;

	bool is_named = parent->call && pf_link_share(f->model->scope, parent->call, function) > 0;

	/* The prior takes a profile of the caller, and under one step no call can be the skid's. */
	anchor->link = is_named && f->model->kind == PF_SKID_ONE_STEP
			       ? 1
			       : pf_anchor_prior(f->model, parent, function);
	if (!(anchor->link > 0)) {
		anchor->link = 1;
		return odds * PF_IMPOSSIBLE_CALL;
	}
	if (!parent->call || is_named)
		return odds;

	float as_callee = pf_prior_of_callee(f->model, parent->call, function);

	if (pf_evidence_count(f->model->evidence, parent->call, function) == 0)
		odds *= PF_NEW_CALL_ODDS;
	return as_callee > 0 && anchor->link > as_callee ? odds * anchor->link / as_callee : odds;
}

static void attach(const struct finder *f, int index, float best_above)
{
	struct pf_anchors *anchors = f->anchors;
	struct pf_anchor *anchor = &anchors->items[index];

	anchor->chain = (uintptr_t)anchor->call->function;
	if (pf_row_is_root(anchor->row)) {
		/* Other stacks, or the remains of this one's start, may lie above a root. */
		anchor->support = PF_MAX(logf(PF_ROOT_GAIN), best_above + logf(1 / PF_STALE));
		return;
	}
	if (anchor->row->cfa_reg != PF_RSP && !may_have_parent_at(f, index, anchor->parent_slot))
		locate_variable_frame(f, index);
	if (anchor->parent_slot + PF_WORD > f->dump_end)
		anchor->parent = anchors->count;
	else if (anchor->parent_slot)
		anchor->parent = anchor_at(anchors, index, anchor->parent_slot);
	if (anchor->parent == PF_NO_ANCHOR) {
		/* A frame that only a register locates may lie on another stack. */
		bool is_unread = anchor->parent_slot ? anchor->parent_slot >= f->scan_end
						     : anchor->row->cfa_reg != PF_RSP;

		anchor->support = is_unread ? 0 : logf(PF_DEAD_END);
		if (anchor->parent_slot)
			find_base(anchor, NULL);
		return;
	}

	struct pf_anchor *parent = &anchors->items[anchor->parent];

	anchor->support = parent->support + logf(odds_under(f, anchor, parent));
	for (int i = index + 1; anchor->support > parent->support && i < anchor->parent; i++)
		if (anchors->items[i].parent != PF_NO_ANCHOR && parent->support > 0)
			anchor->support = PF_MAX(anchor->support,
						 anchors->items[i].support + logf(PF_STALE_CHAIN));
	anchor->chain = pf_hash_mix(parent->chain, anchor->chain);
	anchor->next_sibling = parent->first_child;
	parent->first_child = index;
	find_base(anchor, parent);
}

/*
 * Readers go on through code without CFI by RBP. Its value there is still live, or saved below the
 * anchor; it points just under the nearest return address. With none, 0 makes readers stop.
 */
static void guess_frame_pointer(const struct finder *f, int index)
{
	struct pf_anchor *anchor = &f->anchors->items[index];
	uint64_t base = f->capture->regs.value[PF_RBP];
	uint64_t from = anchor->slot;

	anchor->has_base = true;
	anchor->base_reg = PF_RBP;
	for (int tried = 0; tried < MAX_BASES_TRIED; tried++) {
		if (base > anchor->slot && (!anchor->base_value || base < anchor->base_value) &&
		    anchor_at(f->anchors, index, base + PF_WORD) != PF_NO_ANCHOR)
			anchor->base_value = base;
		if (!pf_capture_read(f->capture, from -= PF_WORD, &base))
			break;
	}
}

static void weigh(const struct finder *f)
{
	struct pf_anchors *anchors = f->anchors;
	float best_above = 0;

	for (int i = anchors->count - 1; i >= 0; i--) {
		struct pf_anchor *anchor = &anchors->items[i];

		if (anchor->kind == PF_ANCHOR_CALL) {
			attach(f, i, best_above);
			best_above = PF_MAX(best_above, anchor->support);
			continue;
		}
		/* Its frame cannot be measured, so it may link up with anything above. */
		anchor->chain = anchor->address;
		anchor->support = best_above;
		if (anchor->kind == PF_ANCHOR_OPAQUE && !anchor->row)
			guess_frame_pointer(f, i);
		if (anchor->kind == PF_ANCHOR_START)
			anchor->support += logf(1 / PF_STALE);
		else if (anchor->region->object)
			anchor->support += logf(NO_CFI_ODDS);
	}
}

static void find_best(struct pf_anchors *anchors)
{
	anchors->best = anchors->count - 1;
	for (int i = 0; i < anchors->count; i++) {
		struct pf_anchor *anchor = &anchors->items[i];

		anchor->best_support = anchor->support;
		for (int c = anchor->first_child; c != PF_NO_ANCHOR;
		     c = anchors->items[c].next_sibling) {
			if (anchors->items[c].best_support <= anchor->best_support)
				continue;
			anchor->best_support = anchors->items[c].best_support;
			anchor->best_child = c;
		}
		if (anchor->kind != PF_ANCHOR_OPAQUE &&
		    anchor->support > anchors->items[anchors->best].support)
			anchors->best = i;
	}
}

void pf_find_anchors(const struct pf_model *model, const struct pf_observation *observation,
		     const struct pf_recorded *recorded, unsigned sure_chain,
		     struct pf_anchors *ret)
{
	struct finder f = { .model = model,
			    .capture = &observation->capture,
			    .recorded = recorded,
			    .anchors = ret };

	ret->count = 0;
	scan(&f, observation->space, sure_chain);
	ret->items[ret->count] = (struct pf_anchor){
		.kind = PF_ANCHOR_BEYOND,
		.slot = f.dump_end,
		.parent = PF_NO_ANCHOR,
		.first_child = PF_NO_ANCHOR,
		.best_child = PF_NO_ANCHOR,
	};
	weigh(&f);
	ret->count++;
	find_best(ret);
}
