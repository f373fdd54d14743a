#include "search/parents.h"

#include <math.h>

#include "model/slots.h"
#include "unwind/step.h"

#define MAX_BASES_TRIED 16

struct finder {
	const struct pf_model *model;
	const struct pf_capture *capture;
	struct pf_anchors *anchors;
	uint64_t scan_end;
};

int pf_anchor_in_slot(const struct pf_anchors *anchors, int after, uint64_t slot)
{
	int i = after + 1;

	while (i < anchors->count && anchors->items[i].slot < slot)
		i++;
	return i < anchors->count && anchors->items[i].slot == slot ? i : PF_NO_ANCHOR;
}

bool pf_may_call(const struct pf_model *model, const struct pf_anchor *anchor,
		 struct pf_function *callee)
{
	return !anchor->to.call || pf_link_may_call(model->scope, anchor->to.call, callee);
}

/* Where the parent would be if the CFA register held `base`; 0 if that makes no sense. */
static uint64_t parent_slot_for(const struct finder *f, const struct pf_anchor *anchor,
				uint64_t base)
{
	uint64_t cfa = base + (uint64_t)(int64_t)anchor->to.row->cfa_offset;

	if (base <= anchor->slot || base - anchor->slot > PF_MAX_FRAME_SIZE ||
	    anchor->to.row->cfa_kind == PF_CFA_EXPRESSION ||
	    (anchor->to.row->cfa_kind == PF_CFA_LOADED && !pf_capture_read(f->capture, cfa, &cfa)))
		return 0;
	return cfa - PF_WORD > anchor->slot ? cfa - PF_WORD : 0;
}

static bool may_have_parent_at(const struct finder *f, int index, uint64_t slot)
{
	int parent = pf_anchor_in_slot(f->anchors, index, slot);

	return parent == PF_NO_ANCHOR ? slot >= f->scan_end
				      : pf_may_call(f->model, &f->anchors->items[parent],
						    f->anchors->items[index].to.call->function);
}

/*
 * The register that locates a frame of variable size is still live, or a callee has saved it below
 * the anchor. The fitting parent with the most support wins; one past what was read has none. But
 * support cannot tell which of one call's callees is live, and the nearer copy is the likelier one.
 */
static void locate_variable_frame(const struct finder *f, int index)
{
	struct pf_anchor *anchor = &f->anchors->items[index];
	const struct pf_registers *regs = &f->capture->regs;
	uint64_t base = pf_has_reg(regs, anchor->to.row->cfa_reg)
				? regs->value[anchor->to.row->cfa_reg]
				: 0;
	uint64_t from = anchor->slot;
	float most_support = -INFINITY;
	int grandparent = PF_NO_ANCHOR;

	for (int tried = 0; tried < MAX_BASES_TRIED;) {
		uint64_t slot = parent_slot_for(f, anchor, base);
		int parent = slot ? pf_anchor_in_slot(f->anchors, index, slot) : PF_NO_ANCHOR;
		int above = parent != PF_NO_ANCHOR ? f->anchors->items[parent].parent : parent;
		bool fits = may_have_parent_at(f, index, slot) &&
			    (above == PF_NO_ANCHOR || above != grandparent);
		float support = parent != PF_NO_ANCHOR ? f->anchors->items[parent].support : 0;

		if (fits && (support > most_support ||
			     (support == most_support && slot < anchor->parent_slot))) {
			most_support = support;
			grandparent = above;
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
	const struct pf_row *row = anchor->to.row;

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
	const struct pf_rule *rule = &anchor->to.row->rules[parent->base_reg];
	uint64_t saved;

	return parent->has_base && rule->kind == PF_RULE_SAVED &&
	       pf_capture_read(f->capture, parent->slot + PF_WORD + (uint64_t)(int64_t)rule->value,
			       &saved) &&
	       saved != parent->base_value;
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
		    pf_anchor_in_slot(f->anchors, index, base + PF_WORD) != PF_NO_ANCHOR)
			anchor->base_value = base;
		if (!pf_capture_read(f->capture, from -= PF_WORD, &base))
			break;
	}
}

static void find_parent(const struct finder *f, int index)
{
	struct pf_anchors *anchors = f->anchors;
	struct pf_anchor *anchor = &anchors->items[index];
	bool is_by_register = anchor->to.row->cfa_reg != PF_RSP;

	if (is_by_register && !may_have_parent_at(f, index, anchor->parent_slot))
		locate_variable_frame(f, index);

	int parent = anchor->parent_slot + PF_WORD > anchors->items[anchors->count].slot
			     ? anchors->count
			     : pf_anchor_in_slot(anchors, index, anchor->parent_slot);

	if (parent == PF_NO_ANCHOR) {
		/* A frame that only a register locates may lie on another stack. */
		anchor->is_open =
			anchor->parent_slot ? anchor->parent_slot >= f->scan_end : is_by_register;
		if (anchor->parent_slot)
			find_base(anchor, NULL);
		return;
	}
	anchor->parent = parent;
	anchor->is_contradicted = saves_wrong_base(f, anchor, &anchors->items[parent]);
	find_base(anchor, &anchors->items[parent]);
}

void pf_find_parents(const struct pf_model *model, struct pf_query *query, uint64_t scan_end)
{
	struct pf_anchors *anchors = &query->anchors;
	const struct finder f = { model, &query->observation->capture, anchors, scan_end };

	anchors->most_support = 0;
	for (int i = anchors->count - 1; i >= 0; i--) {
		const struct pf_return *to = &anchors->items[i].to;

		if (to->call && !pf_row_is_root(to->row))
			find_parent(&f, i);
		else if (to->kind == PF_RETURN_TO_OPAQUE && !to->row)
			guess_frame_pointer(&f, i);
		pf_slots_weigh(model, query, i);
	}
}
