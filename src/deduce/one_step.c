#include "deduce/one_step.h"

#include "code/point.h"
#include "unwind/step.h"

/* The kernel's ucontext for x86-64. */
#define UCONTEXT_FLAGS 7
#define UCONTEXT_RIP 168
#define UCONTEXT_SELECTORS 184
#define USER_CODE_SELECTOR 0x33

static void apply_row(const struct pf_scope *scope, const struct pf_observation *observation,
		      struct pf_function *function, const struct pf_row *row,
		      struct pf_deduction *deduction)
{
	switch (pf_step(row, &observation->capture, PF_POPPED_IS_LIVE, &deduction->caller)) {
	case PF_STEP_OK:
		deduction->fit = row->is_signal ? PF_FIT_UNTESTED
						: pf_fit_of_return(scope, observation->space,
								   deduction->caller.value[PF_RIP],
								   function);
		break;
	case PF_STEP_ROOT:
		deduction->is_root = true;
		deduction->fit = PF_FIT_UNTESTED;
		break;
	case PF_STEP_PAST_DUMP:
		deduction->fit = PF_FIT_UNTESTED;
		break;
	case PF_STEP_NO_REGISTER:
		deduction->fit = PF_FIT_NO_REGISTER;
		break;
	case PF_STEP_NONSENSE:
		deduction->fit = PF_FIT_NOT_CODE;
		break;
	}
}

/* The row as the instructions have it. False if they agree with the CFI, or cannot tell. */
static bool correct_row(struct pf_function *function, const struct pf_row *row,
			struct pf_frame_state state, struct pf_row *ret)
{
	bool is_stale = pf_row_is_based_on(row, PF_RSP)
				? state.depth != row->cfa_offset
				: pf_row_is_based_on(row, PF_RBP) && state.rbp != row->cfa_offset;

	if (!is_stale || state.depth == PF_DEPTH_UNKNOWN ||
	    row->rules[PF_RIP].kind != PF_RULE_SAVED)
		return false;

	int32_t rbp_slot = pf_function_summary(function)->rbp_slot;

	*ret = *row;
	ret->cfa_reg = PF_RSP;
	ret->cfa_offset = state.depth;
	if (state.rbp == PF_RBP_CALLERS) {
		ret->changed &= ~PF_REG_BIT(PF_RBP);
	} else if (rbp_slot) {
		ret->rules[PF_RBP] = (struct pf_rule){ PF_RULE_SAVED, -rbp_slot, NULL };
		ret->changed |= PF_REG_BIT(PF_RBP);
	}
	return true;
}

/* Whatever the row finds there: at a ret, the return address is on top. */
static bool is_surely_stale(const struct pf_leaf *leaf, const struct pf_row *row, uint64_t vaddr)
{
	struct pf_insn insn = leaf->insn;

	if (leaf->function->is_bare_thunk)
		return true;
	return row->cfa_offset != PF_ENTRY_DEPTH &&
	       (vaddr == leaf->vaddr || pf_function_insn_at(leaf->function, vaddr, &insn)) &&
	       insn.transfer == PF_TRANSFER_RETURN;
}

static void deduce_at(const struct pf_scope *scope, const struct pf_observation *observation,
		      const struct pf_leaf *leaf, uint64_t vaddr, struct pf_registers regs,
		      struct pf_deduction *ret)
{
	bool is_leaf = vaddr == leaf->vaddr;
	const struct pf_row *row = is_leaf ? leaf->row : pf_row_at(leaf->function->object, vaddr);
	struct pf_row corrected;

	pf_set_reg(&regs, PF_RIP, vaddr + leaf->region->bias);
	*ret = (struct pf_deduction){ .fit = PF_FIT_NO_REGISTER, .caller = regs };
	if (!row)
		return;
	apply_row(scope, observation, leaf->function, row, ret);

	bool is_stale = is_surely_stale(leaf, row, vaddr);

	/* A stale row based on RBP finds the caller's caller, but one on RSP seldom finds a call.
	 */
	if (!is_stale && ret->fit == PF_FIT_CERTAIN && pf_row_is_based_on(row, PF_RSP))
		return;

	const struct pf_frame_state *state = pf_state_at(leaf->function, vaddr);

	if (!state || !correct_row(leaf->function, row, *state, &corrected))
		return;

	struct pf_deduction by_code = { .caller = regs, .is_stale = true };

	apply_row(scope, observation, leaf->function, &corrected, &by_code);
	if (is_stale || (by_code.fit >= ret->fit && by_code.fit >= PF_FIT_UNTESTED))
		*ret = by_code;
}

bool pf_leaf_moves_frame(const struct pf_leaf *leaf)
{
	const struct pf_insn *insn = &leaf->insn;

	if (insn->transfer != PF_TRANSFER_NONE)
		return pf_leaf_net_calls(leaf) || insn->effect != PF_EFFECT_NONE;
	return insn->effect != PF_EFFECT_NONE ||
	       (leaf->row->cfa_reg != PF_RSP && leaf->row->cfa_reg != PF_RBP);
}

void pf_deduce_before(const struct pf_scope *scope, const struct pf_observation *observation,
		      const struct pf_leaf *leaf, struct pf_deduction *ret)
{
	deduce_at(scope, observation, leaf, leaf->vaddr, observation->capture.regs, ret);
}

void pf_deduce_after(const struct pf_scope *scope, const struct pf_observation *observation,
		     const struct pf_leaf *leaf, struct pf_deduction *ret)
{
	struct pf_registers regs = observation->capture.regs;
	uint64_t next = leaf->vaddr + leaf->insn.len;

	if (leaf->insn.transfer == PF_TRANSFER_CALL) {
		regs.value[PF_RSP] += PF_WORD;
		next = leaf->vaddr;
	} else if (leaf->insn.transfer == PF_TRANSFER_JUMP) {
		regs.value[PF_RSP] -= (uint64_t)(int64_t)leaf->insn.amount;
		next = leaf->vaddr;
	} else if (!pf_leaf_moves_frame(leaf) || !pf_function_covers(leaf->function, next)) {
		next = leaf->vaddr;
	}
	deduce_at(scope, observation, leaf, next, regs, ret);
	ret->has_run = true;
}

/* The dynamic linker has a trampoline of its own, so that of the largest object is taken. */
static uint64_t find_signal_trampoline(const struct pf_space *space)
{
	uint64_t address = 0;
	size_t largest = 0;

	for (size_t i = 0; i < space->count; i++) {
		const struct pf_region *region = &space->regions[i];
		size_t count = 0;
		const struct pf_function *functions =
			region->object ? pf_object_functions(region->object, &count) : NULL;

		for (size_t at = 0; at < count && count > largest; at++) {
			if (!functions[at].is_signal_return)
				continue;
			/* Its CFI starts a byte early, since unwinders look up the byte before. */
			address = functions[at].start + 1 + region->bias;
			largest = count;
		}
	}
	return address;
}

bool pf_deduce_signal_return(const struct pf_observation *observation, struct pf_deduction *ret)
{
	const struct pf_capture *capture = &observation->capture;
	uint64_t context = capture->regs.value[PF_RSP];
	uint64_t flags;
	uint64_t selectors;
	uint64_t rip;

	if (!pf_capture_read(capture, context, &flags) || flags > UCONTEXT_FLAGS ||
	    !pf_capture_read(capture, context + UCONTEXT_SELECTORS, &selectors) ||
	    (selectors & 0xffff) != USER_CODE_SELECTOR ||
	    !pf_capture_read(capture, context + UCONTEXT_RIP, &rip) ||
	    !pf_space_find(observation->space, rip))
		return false;
	*ret = (struct pf_deduction){ .fit = PF_FIT_CERTAIN,
				      .caller = capture->regs,
				      .has_run = true };
	pf_set_reg(&ret->caller, PF_RIP, find_signal_trampoline(observation->space));
	return ret->caller.value[PF_RIP];
}
