#include "unwind/expression.h"

#include <dwarf.h>

struct machine {
	const struct pf_capture *capture;
	const struct pf_registers *regs;
	const uint64_t *cfa;
	uint64_t stack[PF_EXPRESSION_MAX]; /* no operation pushes more than one */
	size_t depth;
};

static bool push(struct machine *m, uint64_t value)
{
	m->stack[m->depth++] = value;
	return true;
}

static bool push_register(struct machine *m, uint64_t reg, uint64_t offset)
{
	return reg < PF_REG_COUNT && pf_has_reg(m->regs, (enum pf_reg)reg) &&
	       push(m, m->regs->value[reg] + offset);
}

static bool combine(uint8_t atom, uint64_t a, uint64_t b, uint64_t *ret)
{
	switch (atom) {
	case DW_OP_plus:
		*ret = a + b;
		return true;
	case DW_OP_minus:
		*ret = a - b;
		return true;
	case DW_OP_mul:
		*ret = a * b;
		return true;
	case DW_OP_and:
		*ret = a & b;
		return true;
	case DW_OP_or:
		*ret = a | b;
		return true;
	case DW_OP_shl:
		*ret = b < 64 ? a << b : 0;
		return true;
	case DW_OP_shr:
		*ret = b < 64 ? a >> b : 0;
		return true;
	case DW_OP_ge:
		*ret = (int64_t)a >= (int64_t)b;
		return true;
	case DW_OP_lt:
		*ret = (int64_t)a < (int64_t)b;
		return true;
	default:
		return false;
	}
}

static bool operate_on_stack(struct machine *m, const struct pf_operation *op)
{
	uint64_t *top = &m->stack[m->depth - 1];

	switch (op->atom) {
	case DW_OP_deref:
		return pf_capture_read(m->capture, *top, top);
	case DW_OP_plus_uconst:
		*top += op->number;
		return true;
	case DW_OP_dup:
		return push(m, *top);
	case DW_OP_drop:
		m->depth--;
		return true;
	default:
		return m->depth-- >= 2 && combine(op->atom, top[-1], top[0], &top[-1]);
	}
}

static bool operate(struct machine *m, const struct pf_operation *op)
{
	if (op->atom >= DW_OP_lit0 && op->atom <= DW_OP_lit31)
		return push(m, op->atom - DW_OP_lit0);
	if (op->atom >= DW_OP_const1u && op->atom <= DW_OP_consts)
		return push(m, op->number);
	if (op->atom >= DW_OP_breg0 && op->atom <= DW_OP_breg31)
		return push_register(m, op->atom - DW_OP_breg0, op->number);
	if (op->atom == DW_OP_bregx)
		return push_register(m, op->number, op->number2);
	if (op->atom == DW_OP_call_frame_cfa)
		return m->cfa && push(m, *m->cfa);
	return m->depth > 0 && operate_on_stack(m, op);
}

bool pf_evaluate(const struct pf_expression *expression, const struct pf_capture *capture,
		 const struct pf_registers *regs, const uint64_t *cfa, uint64_t *ret)
{
	struct machine m = { .capture = capture, .regs = regs, .cfa = cfa };

	for (size_t i = 0; i < expression->count; i++)
		if (!operate(&m, &expression->operations[i]))
			return false;
	if (m.depth == 0)
		return false;
	*ret = m.stack[m.depth - 1];
	return true;
}
