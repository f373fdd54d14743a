/*
 * The CFI row for an address, in a compact form that is cached, so that libdw is asked once for
 * each address. Equal rows of one object are the same pointer.
 */
#ifndef PF_CODE_CFI_H
#define PF_CODE_CFI_H

#include "base/memo.h"
#include "code/function.h"
#include "code/plain_frame.h"

#define PF_EXPRESSION_MAX 16

struct pf_operation {
	uint8_t atom; /* DW_OP_ */
	uint64_t number;
	uint64_t number2;
};

struct pf_expression {
	size_t count; /* 0 if it is too long to keep */
	struct pf_operation operations[PF_EXPRESSION_MAX];
};

enum pf_rule_kind {
	PF_RULE_SAME,
	PF_RULE_UNDEFINED,
	PF_RULE_SAVED,	    /* *(cfa + value) */
	PF_RULE_REGISTER,   /* register number `value` */
	PF_RULE_SAVED_AT,   /* *expression */
	PF_RULE_EXPRESSION, /* expression */
};

struct pf_rule {
	enum pf_rule_kind kind;
	int32_t value;
	const struct pf_expression *expression;
};

enum pf_cfa_kind {
	PF_CFA_OFFSET,	   /* reg + offset */
	PF_CFA_LOADED,	   /* *(reg + offset), in a realigned frame or a signal frame */
	PF_CFA_EXPRESSION, /* as in a PLT */
};

struct pf_row {
	struct pf_key key;
	enum pf_cfa_kind cfa_kind;
	enum pf_reg cfa_reg; /* for an expression, the first that it names */
	int32_t cfa_offset;
	uint32_t changed; /* PF_REG_BIT() of each rule but SAME; never RSP, which becomes the CFA */
	bool is_signal;
	bool is_assumed;	    /* no CFI states it */
	bool has_callers_elsewhere; /* it looks like a root, but they are on another stack */
	/* The CFA is RSP or RBP + offset, with the return address just below, and RBP the same or
	 * saved. */
	bool is_plain;
	int32_t rbp_offset; /* in a plain row: from the CFA, or 0 if RBP is the same */
	const struct pf_expression *cfa_expression;
	struct pf_rule rules[PF_REG_COUNT];
};

struct pf_point {
	struct pf_key key;
	struct pf_function *function;
	const struct pf_row *row;
	uint64_t direct_callee;		      /* if the bytes up to here make a direct call; or 0 */
	_Atomic(const struct pf_call *) call; /* read it through pf_point_call() */
};

/* By the function's tables, read anew; NULL if it has none. Other layers ask code/point.h. */
const struct pf_row *pf_stated_row(const struct pf_function *function, uint64_t vaddr);

/* NULL unless the function is one of those that code/go.h describes. */
const struct pf_row *pf_outermost_go_row(const struct pf_function *function, uint64_t vaddr);

const struct pf_row *pf_row_of_plain_frame(struct pf_object *object, struct pf_plain_frame frame);

static inline uint64_t pf_point_vaddr(const struct pf_point *point)
{
	return point->key.a;
}

/* Whether the next byte may be the start of a function, which is cheaper to tell than to look up.
 */
static inline bool pf_point_is_at_edge(const struct pf_point *point)
{
	uint64_t offset = point ? pf_point_vaddr(point) - point->function->start : 0;

	return offset == 0 || offset + 1 == point->function->size;
}

static inline bool pf_row_is_based_on(const struct pf_row *row, enum pf_reg reg)
{
	return row->cfa_kind == PF_CFA_OFFSET && row->cfa_reg == reg;
}

static inline bool pf_row_is_root(const struct pf_row *row)
{
	return row->rules[PF_RIP].kind == PF_RULE_UNDEFINED;
}

#endif
