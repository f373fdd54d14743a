#include "unwind/step.h"

#include "unwind/expression.h"

static bool is_past_dump(const struct pf_capture *capture, uint64_t address)
{
	return address >= capture->regs.value[PF_RSP];
}

static enum pf_step_result find_cfa(const struct pf_row *row, const struct pf_capture *capture,
				    const struct pf_registers *regs, uint64_t *ret)
{
	if (!pf_has_reg(regs, row->cfa_reg))
		return PF_STEP_NO_REGISTER;
	if (row->cfa_kind == PF_CFA_EXPRESSION)
		return pf_evaluate(row->cfa_expression, capture, regs, NULL, ret)
			       ? PF_STEP_OK
			       : PF_STEP_NO_REGISTER;
	*ret = regs->value[row->cfa_reg] + (uint64_t)(int64_t)row->cfa_offset;
	if (row->cfa_kind == PF_CFA_OFFSET || pf_capture_read(capture, *ret, ret))
		return PF_STEP_OK;
	return is_past_dump(capture, *ret) ? PF_STEP_PAST_DUMP : PF_STEP_NO_REGISTER;
}

static bool recover(const struct pf_row *row, enum pf_reg reg, const struct pf_capture *capture,
		    enum pf_popped popped, const struct pf_registers *regs, uint64_t cfa,
		    uint64_t *ret)
{
	const struct pf_rule *rule = &row->rules[reg];
	uint64_t slot = cfa + (uint64_t)(int64_t)rule->value;

	if (rule->kind == PF_RULE_REGISTER) {
		*ret = regs->value[rule->value];
		return pf_has_reg(regs, (enum pf_reg)rule->value);
	}
	if (rule->kind == PF_RULE_EXPRESSION)
		return pf_evaluate(rule->expression, capture, regs, &cfa, ret);
	if (rule->kind == PF_RULE_UNDEFINED ||
	    (rule->kind == PF_RULE_SAVED_AT &&
	     !pf_evaluate(rule->expression, capture, regs, &cfa, &slot)))
		return false;

	/* A realigned frame finds its slots through RBP, and goes on doing so after popping it. */
	bool is_popped = slot < regs->value[PF_RSP] ||
			 (rule->kind == PF_RULE_SAVED_AT && slot >= cfa && !row->is_signal);

	if (is_popped && popped == PF_POPPED_IS_LIVE && reg != PF_RIP) {
		*ret = regs->value[reg];
		return pf_has_reg(regs, reg);
	}
	return pf_capture_read(capture, slot, ret);
}

enum pf_step_result pf_step(const struct pf_row *row, const struct pf_capture *capture,
			    enum pf_popped popped, struct pf_registers *regs)
{
	uint64_t values[PF_REG_COUNT];
	uint32_t recovered = 0;
	uint64_t cfa;

	if (pf_row_is_root(row))
		return PF_STEP_ROOT;

	enum pf_step_result result = find_cfa(row, capture, regs, &cfa);

	if (result == PF_STEP_PAST_DUMP)
		regs->known &= ~(PF_REG_BIT(PF_RSP) | PF_REG_BIT(PF_RIP));
	if (result != PF_STEP_OK)
		return result;
	/* Only a signal handler may be on another stack than its caller. */
	if (cfa < regs->value[PF_RSP] && !row->is_signal)
		return PF_STEP_NONSENSE;
	for (uint32_t left = row->changed; left; left &= left - 1) {
		enum pf_reg reg = (enum pf_reg)__builtin_ctz(left);

		if (recover(row, reg, capture, popped, regs, cfa, &values[reg]))
			recovered |= PF_REG_BIT(reg);
	}
	for (uint32_t left = recovered; left; left &= left - 1)
		regs->value[__builtin_ctz(left)] = values[__builtin_ctz(left)];
	regs->known = (regs->known & ~row->changed) | recovered;
	regs->value[PF_RSP] = cfa;
	if (pf_has_reg(regs, PF_RIP))
		return PF_STEP_OK;
	return row->is_signal || is_past_dump(capture, cfa - PF_WORD) ? PF_STEP_PAST_DUMP
								      : PF_STEP_NONSENSE;
}
