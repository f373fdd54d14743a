#include "code/cfi.h"

#include <dwarf.h>
#include <stdlib.h>

#include "base/array.h"
#include "code/go.h"
#include "code/object_private.h"

/* A row while it is read: its expressions are not yet kept. The last one is the CFA's. */
struct draft {
	struct pf_row row;
	struct pf_expression expressions[PF_REG_COUNT + 1];
};

/* lld and static links give their PLT stubs no CFI. */
static const struct pf_row stub_row = {
	.cfa_kind = PF_CFA_OFFSET,
	.cfa_reg = PF_RSP,
	.cfa_offset = 8,
	.changed = PF_REG_BIT(PF_RIP),
	.is_assumed = true,
	.rules[PF_RIP] = { PF_RULE_SAVED, -8, NULL },
};

/* What readers do where there is no CFI. */
static const struct pf_row frame_pointer_row = {
	.cfa_kind = PF_CFA_OFFSET,
	.cfa_reg = PF_RBP,
	.cfa_offset = 16,
	.changed = PF_REG_BIT(PF_RIP) | PF_REG_BIT(PF_RBP),
	.is_assumed = true,
	.rules = { [PF_RIP] = { PF_RULE_SAVED, -8, NULL },
		   [PF_RBP] = { PF_RULE_SAVED, -16, NULL } },
};

static const struct pf_row root_row = {
	.cfa_kind = PF_CFA_OFFSET,
	.cfa_reg = PF_RSP,
	.cfa_offset = 8,
	.changed = PF_REG_BIT(PF_RIP),
	.rules[PF_RIP].kind = PF_RULE_UNDEFINED,
};

static const struct pf_row switched_row = {
	.cfa_kind = PF_CFA_OFFSET,
	.cfa_reg = PF_RSP,
	.cfa_offset = 8,
	.changed = PF_REG_BIT(PF_RIP),
	.has_callers_elsewhere = true,
	.rules[PF_RIP].kind = PF_RULE_UNDEFINED,
};

const struct pf_row *pf_outermost_go_row(const struct pf_function *function, uint64_t vaddr)
{
	static const struct pf_row *const rows[] = {
		[PF_GO_ROOT] = &root_row, [PF_GO_SWITCHED] = &switched_row
	};

	return function->object->has_go ? rows[pf_go_frame_at(function, vaddr)] : NULL;
}

static bool fits_offset(Dwarf_Word value)
{
	return (int64_t)value > INT32_MIN / 2 && (int64_t)value < INT32_MAX / 2;
}

static void absorb(struct draft *draft, uint64_t value)
{
	draft->row.key.a = pf_hash_mix(draft->row.key.a, value);
	draft->row.key.b = pf_hash_mix(draft->row.key.b + 1, ~value);
}

static void absorb_operations(struct draft *draft, const Dwarf_Op *ops, size_t count)
{
	absorb(draft, count);
	for (size_t i = 0; i < count; i++) {
		absorb(draft, ops[i].atom);
		absorb(draft, ops[i].number);
		absorb(draft, ops[i].atom == DW_OP_bregx ? ops[i].number2 : 0);
	}
}

static const struct pf_expression *copy_expression(struct pf_expression *to, const Dwarf_Op *ops,
						   size_t count)
{
	*to = (struct pf_expression){ .count = count <= PF_EXPRESSION_MAX ? count : 0 };
	for (size_t i = 0; i < to->count; i++)
		to->operations[i] =
			(struct pf_operation){ ops[i].atom, ops[i].number, ops[i].number2 };
	return to;
}

static bool read_cfa(Dwarf_Frame *frame, struct draft *draft)
{
	struct pf_row *row = &draft->row;
	Dwarf_Op *ops;
	size_t count;

	if (dwarf_frame_cfa(frame, &ops, &count) != 0 || count == 0)
		return false;
	absorb_operations(draft, ops, count);

	bool is_long_form = ops[0].atom == DW_OP_bregx;
	Dwarf_Word reg = is_long_form ? ops[0].number : (Dwarf_Word)ops[0].atom - DW_OP_breg0;
	Dwarf_Word offset = is_long_form ? ops[0].number2 : ops[0].number;
	bool is_based = reg < PF_RIP && fits_offset(offset);

	row->cfa_reg = is_based ? (enum pf_reg)reg : PF_RSP;
	row->cfa_offset = is_based ? (int32_t)offset : 0;
	if (is_based && count == 1) {
		row->cfa_kind = PF_CFA_OFFSET;
	} else if (is_based && count == 2 && ops[1].atom == DW_OP_deref) {
		row->cfa_kind = PF_CFA_LOADED;
	} else {
		row->cfa_kind = PF_CFA_EXPRESSION;
		row->cfa_expression =
			copy_expression(&draft->expressions[PF_REG_COUNT], ops, count);
	}
	return true;
}

static struct pf_rule read_rule(Dwarf_Frame *frame, enum pf_reg reg, struct draft *draft)
{
	Dwarf_Op scratch[3];
	Dwarf_Op *ops;
	size_t count;

	if (dwarf_frame_register(frame, (int)reg, scratch, &ops, &count) != 0)
		return (struct pf_rule){ .kind = PF_RULE_UNDEFINED };
	absorb_operations(draft, ops, count);
	/* libdw calls unmentioned registers undefined, RBX among them; readers keep their values.
	 */
	if (count == 0)
		return (struct pf_rule){ .kind = reg == PF_RIP ? PF_RULE_UNDEFINED : PF_RULE_SAME };
	if (count == 1 && ops[0].atom == DW_OP_regx && ops[0].number < PF_REG_COUNT)
		return (struct pf_rule){ PF_RULE_REGISTER, (int32_t)ops[0].number, NULL };
	if (count == 2 && ops[0].atom == DW_OP_call_frame_cfa && ops[1].atom == DW_OP_plus_uconst &&
	    fits_offset(ops[1].number))
		return (struct pf_rule){ PF_RULE_SAVED, (int32_t)ops[1].number, NULL };

	bool is_value = ops[count - 1].atom == DW_OP_stack_value;

	return (struct pf_rule){ is_value ? PF_RULE_EXPRESSION : PF_RULE_SAVED_AT, 0,
				 copy_expression(&draft->expressions[reg], ops, count - is_value) };
}

static bool is_plain(const struct pf_row *row)
{
	const struct pf_rule *rip = &row->rules[PF_RIP];
	const struct pf_rule *rbp = &row->rules[PF_RBP];

	return (pf_row_is_based_on(row, PF_RSP) || pf_row_is_based_on(row, PF_RBP)) &&
	       !row->is_signal && rip->kind == PF_RULE_SAVED && rip->value == -8 &&
	       (rbp->kind == PF_RULE_SAME || (rbp->kind == PF_RULE_SAVED && rbp->value != 0));
}

static bool read_frame(Dwarf_Frame *frame, struct draft *draft)
{
	struct pf_row *row = &draft->row;

	*row = (struct pf_row){ 0 };
	if (dwarf_frame_info(frame, NULL, NULL, &row->is_signal) != PF_RIP ||
	    !read_cfa(frame, draft))
		return false;
	absorb(draft, row->is_signal);
	for (enum pf_reg reg = 0; reg < PF_REG_COUNT; reg++) {
		if (reg == PF_RSP)
			continue;
		row->rules[reg] = read_rule(frame, reg, draft);
		if (row->rules[reg].kind != PF_RULE_SAME)
			row->changed |= PF_REG_BIT(reg);
	}
	row->is_plain = is_plain(row);
	row->rbp_offset = row->rules[PF_RBP].value;
	return true;
}

static bool read_row(Dwarf_CFI *cfi, uint64_t vaddr, struct draft *draft)
{
	Dwarf_Frame *frame = NULL;
	bool found =
		cfi && dwarf_cfi_addrframe(cfi, vaddr, &frame) == 0 && read_frame(frame, draft);

	free(frame);
	return found;
}

static bool keep_expression(struct pf_memo *rows, const struct pf_expression **expression)
{
	if (!*expression)
		return true;
	*expression = pf_memo_keep(rows, *expression, sizeof(**expression));
	return *expression;
}

static const struct pf_row *intern(struct pf_memo *rows, struct pf_row *row)
{
	const struct pf_row *known = pf_memo_find(rows, row->key);

	if (known)
		return known;
	for (size_t reg = 0; reg < PF_REG_COUNT; reg++)
		if (!keep_expression(rows, &row->rules[reg].expression))
			return NULL;
	if (!keep_expression(rows, &row->cfa_expression))
		return NULL;
	return pf_memo_add(rows, row, sizeof(*row));
}

static void absorb_locator(struct draft *draft, struct pf_locator locator)
{
	absorb(draft,
	       (uint64_t)(uint32_t)locator.offset << 32 | locator.base << 1 | locator.is_loaded);
}

static void locate_register(struct draft *draft, enum pf_reg reg, struct pf_locator locator)
{
	const Dwarf_Op by_register = { .atom = (uint8_t)(DW_OP_breg0 + locator.base),
				       .number = (Dwarf_Word)locator.offset };
	struct pf_rule *rule = &draft->row.rules[reg];

	absorb_locator(draft, locator);
	if (locator.base == PF_BASE_CFA)
		*rule = (struct pf_rule){ PF_RULE_SAVED, locator.offset, NULL };
	else if (locator.is_loaded || locator.offset)
		*rule = (struct pf_rule){
			locator.is_loaded ? PF_RULE_SAVED_AT : PF_RULE_EXPRESSION, 0,
			copy_expression(&draft->expressions[reg], &by_register, 1)
		};
	else if (locator.base != reg)
		*rule = (struct pf_rule){ PF_RULE_REGISTER, (int32_t)locator.base, NULL };
	if (rule->kind != PF_RULE_SAME)
		draft->row.changed |= PF_REG_BIT(reg);
}

const struct pf_row *pf_row_of_plain_frame(struct pf_object *object, struct pf_plain_frame frame)
{
	struct draft draft;

	if (frame.is_root)
		return &root_row;
	draft.row = (struct pf_row){
		.cfa_kind = frame.cfa.is_loaded ? PF_CFA_LOADED : PF_CFA_OFFSET,
		.cfa_reg = frame.cfa.base,
		.cfa_offset = frame.cfa.offset,
		.is_assumed = true,
	};
	absorb_locator(&draft, frame.cfa);
	locate_register(&draft, PF_RIP, frame.rip);
	locate_register(&draft, PF_RBP, frame.rbp);
	draft.row.is_plain = is_plain(&draft.row);
	draft.row.rbp_offset = draft.row.rules[PF_RBP].value;
	return intern(&object->rows, &draft.row);
}

const struct pf_row *pf_stated_row(const struct pf_function *function, uint64_t vaddr)
{
	struct pf_object *object = function->object;
	struct pf_plain_frame frame;
	struct draft draft;

	if (function->source == PF_FROM_INSTRUCTIONS || !pf_function_covers(function, vaddr))
		return NULL;
	if (function->source == PF_FROM_SFRAME)
		return pf_sframe_find(&object->sframe, vaddr, &frame)
			       ? pf_row_of_plain_frame(object, frame)
			       : NULL;
	pthread_mutex_lock(&object->elf_lock);

	bool in_eh_frame = read_row(object->eh_frame, vaddr, &draft);
	bool in_debug_frame = !in_eh_frame && read_row(object->debug_frame, vaddr, &draft);

	pthread_mutex_unlock(&object->elf_lock);

	const struct pf_row *outermost =
		in_debug_frame ? pf_outermost_go_row(function, vaddr) : NULL;

	if (outermost)
		return outermost;
	if (in_eh_frame || in_debug_frame)
		return intern(&object->rows, &draft.row);
	if (function->is_bare_thunk)
		return &frame_pointer_row;
	return function->is_stub ? &stub_row : NULL;
}
