/*
 * Each frame is laid out by running its CFI row backwards: from the CFA and the caller's registers
 * to the registers and stack slots from which the row gives them.
 */
#include "rewrite/rebuild.h"

#include <dwarf.h>
#include <string.h>

#include "base/array.h"
#include "code/point.h"
#include "unwind/expression.h"
#include "unwind/step.h"
#include "unwind/unwind.h"

/* Room for every register that a frame of unknown size may have saved. */
#define NOMINAL_DEPTH 128
/* Where a realigned frame's base is put, below the CFA. */
#define REALIGNED_BASE 32
#define MAX_STEPS_BACK 24
#define MAX_STUB_DEPTH 32

struct layout {
	const struct pf_space *space;
	const struct pf_capture *recorded;
	struct pf_stack stack;
	const struct pf_region *region; /* the leaf's */
	struct pf_function *function;
	uint8_t *dump;
	struct pf_capture *capture;
	bool is_complete; /* by the last check */
};

static const struct pf_point *point_of_return(const struct pf_space *space, uint64_t pc)
{
	const struct pf_region *region = pf_space_find(space, pc - 1);

	return region && region->object ? pf_point_at(region->object, pc - 1 - region->bias) : NULL;
}

/*
 * "*(RSP + offset + index * scale) + addend", as in assembly that realigns RSP. With the index at
 * 0, the CFA is found through the slot at RSP + cfa_offset.
 */
static bool is_loaded_by_rsp(const struct pf_row *row, uint64_t *ret_addend)
{
	*ret_addend = 0;
	if (row->cfa_reg != PF_RSP || row->cfa_offset < 0 || row->cfa_kind == PF_CFA_OFFSET)
		return false;
	if (row->cfa_kind == PF_CFA_LOADED)
		return true;

	const struct pf_operation *end =
		row->cfa_expression->operations + row->cfa_expression->count;

	if (row->cfa_expression->count < 3 || end[-2].atom != DW_OP_deref ||
	    end[-1].atom != DW_OP_plus_uconst)
		return false;
	*ret_addend = end[-1].number;
	return true;
}

static void clear_indexes(const struct pf_expression *expression, struct pf_registers *regs)
{
	for (size_t i = 1; expression && i < expression->count; i++) {
		unsigned reg = expression->operations[i].atom - (unsigned)DW_OP_breg0;

		if (reg < PF_RIP && reg != PF_RSP)
			pf_set_reg(regs, (enum pf_reg)reg, 0);
	}
}

/* CFA - RSP. The row is obeyed even where it is stale, since the reader will obey it. */
static uint64_t depth_at(const struct pf_point *point, uint64_t pc, const struct pf_capture *any)
{
	const struct pf_row *row = point->row;
	uint64_t addend;

	if (is_loaded_by_rsp(row, &addend))
		return (uint64_t)row->cfa_offset + NOMINAL_DEPTH;
	if (pf_row_is_based_on(row, PF_RSP))
		return (uint64_t)PF_MAX(row->cfa_offset, 0);
	if (row->cfa_kind == PF_CFA_EXPRESSION) {
		struct pf_registers regs = { .known = PF_REG_BIT(PF_RSP) };
		uint64_t depth;

		pf_set_reg(&regs, PF_RIP, pc);
		if (pf_evaluate(row->cfa_expression, any, &regs, NULL, &depth) &&
		    depth <= MAX_STUB_DEPTH)
			return depth;
	}

	const struct pf_frame_state *state = pf_state_at(point->function, pf_point_vaddr(point));

	if (!state || state->depth == PF_DEPTH_UNKNOWN || row->cfa_kind == PF_CFA_LOADED)
		return NOMINAL_DEPTH;
	return (uint64_t)PF_MAX(state->depth,
				pf_row_is_based_on(row, PF_RBP) ? row->cfa_offset : 0);
}

static void store(const struct layout *l, uint64_t address, uint64_t value)
{
	uint64_t offset = address - l->capture->regs.value[PF_RSP];

	if (offset < l->capture->dump_len && l->capture->dump_len - offset >= PF_WORD)
		pf_store_u64(l->dump + offset, value);
}

/* `regs` are the caller's, and become the frame's own but for RSP and RIP. */
static void lay_out_frame(const struct layout *l, const struct pf_row *row, uint64_t cfa,
			  uint64_t sp, struct pf_registers *regs)
{
	struct pf_registers caller = *regs;
	uint64_t offset = (uint64_t)(int64_t)row->cfa_offset;
	uint64_t addend;

	if (is_loaded_by_rsp(row, &addend)) {
		store(l, sp + offset, cfa - addend);
		clear_indexes(row->cfa_expression, regs);
	} else if (row->cfa_kind == PF_CFA_OFFSET) {
		pf_set_reg(regs, row->cfa_reg, cfa - offset);
	} else if (row->cfa_kind == PF_CFA_LOADED) {
		pf_set_reg(regs, row->cfa_reg, cfa - REALIGNED_BASE);
		store(l, cfa - REALIGNED_BASE + offset, cfa);
	}
	for (enum pf_reg reg = 0; reg < PF_REG_COUNT; reg++) {
		const struct pf_rule *rule = &row->rules[reg];
		uint64_t slot = cfa + (uint64_t)(int64_t)rule->value;

		if (!pf_has_reg(&caller, reg))
			continue;
		if (rule->kind == PF_RULE_REGISTER)
			pf_set_reg(regs, (enum pf_reg)rule->value, caller.value[reg]);
		else if (rule->kind == PF_RULE_SAVED ||
			 (rule->kind == PF_RULE_SAVED_AT &&
			  pf_evaluate(rule->expression, l->capture, regs, &cfa, &slot) &&
			  slot < cfa))
			store(l, slot, caller.value[reg]);
	}
}

/* The dump has no address of its own: moving RSP shifts its bytes. Lost frames start out zero. */
static void shift_dump(const struct layout *l, uint64_t sp)
{
	const struct pf_capture *recorded = l->recorded;
	const struct pf_stack *stack = &l->stack;
	uint64_t old_sp = recorded->regs.value[PF_RSP];
	uint64_t old_end = old_sp + recorded->dump_len;
	uint64_t len = sp < old_end ? PF_MIN(old_end - sp, recorded->dump_room) : 0;
	uint64_t from = PF_MAX(sp, old_sp);

	if (stack->count > 1)
		from = PF_MAX(from, stack->frames[stack->count - 2].cfa);
	if (stack->is_cut || stack->is_lent || from - sp > len)
		from = sp + len;
	*l->capture =
		(struct pf_capture){ recorded->regs, l->dump, (uint32_t)len, recorded->dump_room };
	l->capture->regs.value[PF_RSP] = sp;
	memset(l->dump, 0, from - sp);
	if (from < sp + len)
		memcpy(l->dump + (from - sp), recorded->dump + (from - old_sp), sp + len - from);
	memset(l->dump + len, 0, recorded->dump_room - len);
}

/* A cut has no frame to hold on to, so it starts at the recorded RSP. */
static void place_cut(struct layout *l, uint64_t leaf_depth)
{
	struct pf_stack *stack = &l->stack;

	stack->caller = (struct pf_registers){ .known = PF_REG_BIT(PF_REG_COUNT) - 1 };
	stack->frames[0].cfa = l->recorded->regs.value[PF_RSP] + leaf_depth;
	for (size_t i = 1; i < stack->count; i++) {
		const struct pf_point *point = point_of_return(l->space, stack->frames[i].pc);

		stack->frames[i].cfa =
			stack->frames[i - 1].cfa +
			(point ? depth_at(point, stack->frames[i].pc, l->recorded) : 0);
	}
}

static bool lay_out(struct layout *l, uint64_t vaddr)
{
	const struct pf_point *leaf = pf_point_at(l->region->object, vaddr);
	uint64_t ip = vaddr + l->region->bias;
	struct pf_stack *stack = &l->stack;

	if (!leaf)
		return false;

	uint64_t depth = depth_at(leaf, ip, l->recorded);

	if (stack->is_cut)
		place_cut(l, depth);

	uint64_t sp = stack->frames[0].cfa - depth;
	struct pf_registers regs = stack->caller;

	shift_dump(l, sp);
	for (size_t i = stack->count; i-- > 0;) {
		const struct pf_point *point =
			i ? point_of_return(l->space, stack->frames[i].pc) : leaf;

		if (!point)
			return false;
		lay_out_frame(l, point->row, stack->frames[i].cfa,
			      i ? stack->frames[i - 1].cfa : sp, &regs);
		pf_set_reg(&regs, PF_RIP, i ? stack->frames[i].pc : ip);
	}
	pf_set_reg(&regs, PF_RSP, sp);
	/* Other registers stay as recorded, unless the leaf's row reads them. */
	for (enum pf_reg reg = 0; reg < PF_REG_COUNT; reg++) {
		bool is_saved = (leaf->row->changed & PF_REG_BIT(reg)) && reg != PF_RIP &&
				reg != leaf->row->cfa_reg;

		if (pf_has_reg(&regs, reg) && pf_has_reg(&l->recorded->regs, reg) && !is_saved &&
		    (!stack->is_cut || regs.value[reg] || reg == PF_RBP))
			l->capture->regs.value[reg] = regs.value[reg];
	}
	return l->capture->dump_len >= PF_WORD;
}

enum outcome {
	WRONG,
	MAY_LACK_RBP, /* right as far as it goes */
	RIGHT,
};

static enum outcome check(struct layout *l)
{
	const struct pf_stack *stack = &l->stack;
	bool has_caller = !stack->is_cut && pf_has_reg(&stack->caller, PF_RIP);
	struct pf_backtrace result;

	pf_unwind(l->space, l->capture, &result);
	l->is_complete = pf_backtrace_is_complete(&result);
	for (size_t i = 1; i < stack->count + has_caller; i++) {
		uint64_t pc = i < stack->count ? stack->frames[i].pc : stack->caller.value[PF_RIP];

		if (i == result.count)
			return l->is_complete ? RIGHT : WRONG;
		if (result.frames[i].pc != pc)
			return WRONG;
	}
	if (stack->is_cut)
		return result.count == stack->count ? RIGHT : WRONG;
	if (l->is_complete && result.end != PF_END_ELSEWHERE)
		return RIGHT;
	return result.has_rbp && result.end == PF_END_MISSING ? RIGHT : MAY_LACK_RBP;
}

static enum outcome try_at(struct layout *l, uint64_t vaddr)
{
	return lay_out(l, vaddr) ? check(l) : WRONG;
}

static bool previous_instruction(const struct layout *l, uint64_t *vaddr)
{
	const struct pf_summary *summary = pf_function_summary(l->function);
	uint64_t offset = *vaddr - l->function->start;

	for (uint64_t back = 1; back <= PF_MIN(offset, PF_INSN_MAX_LEN); back++) {
		if (pf_insn_starts_at(summary, offset - back)) {
			*vaddr -= back;
			return true;
		}
	}
	return false;
}

/*
 * After RBP is popped, CFI looks for it below RSP, where no dump can hold it. The reader is then
 * given the nearest earlier instruction at which it is still on the stack, or else the function's
 * entry.
 */
static bool lay_out_near(struct layout *l, uint64_t sampled)
{
	uint64_t vaddr = sampled;
	enum outcome as_sampled = try_at(l, sampled);

	l->function = pf_function_at(l->region->object, sampled);
	if (as_sampled == RIGHT || !l->function)
		return as_sampled == RIGHT;
	for (int i = 0; i < MAX_STEPS_BACK && previous_instruction(l, &vaddr); i++)
		if (try_at(l, vaddr) == RIGHT)
			return true;
	return try_at(l, l->function->start) > as_sampled || try_at(l, sampled) != WRONG;
}

enum pf_rebuilt pf_rebuild(const struct pf_space *space, const struct pf_capture *recorded,
			   const struct pf_stack *stack, uint8_t *ret_dump, struct pf_capture *ret)
{
	struct layout l = { .space = space,
			    .recorded = recorded,
			    .stack = *stack,
			    .region = pf_space_find(space, stack->frames[0].pc),
			    .dump = ret_dump,
			    .capture = ret };

	if (!l.region || !l.region->object ||
	    recorded->regs.value[PF_RSP] > UINT64_MAX - 2 * (uint64_t)PF_DUMP_MAX ||
	    !lay_out_near(&l, stack->frames[0].pc - l.region->bias))
		return PF_REBUILT_NOT;
	return l.is_complete ? PF_REBUILT_COMPLETE : PF_REBUILT_SHORT;
}
