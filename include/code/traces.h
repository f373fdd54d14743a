/*
 * The traces that instructions leave in the registers, the flags and the stack. After
 * "lea 8(%rsp),%rdi", RDI is RSP + 8 until either is written. A capture that lacks the traces of an
 * instruction's predecessors was not taken at that instruction.
 */
#ifndef PF_CODE_TRACES_H
#define PF_CODE_TRACES_H

#include "base/memo.h"
#include "code/flow.h"

#define PF_NO_REG PF_REG_COUNT
/* Later instructions of a block have no traces. */
#define PF_TRACED_POSITIONS 32

/* base + index * scale + offset, or what is at that address. With RIP, the offset is a vaddr. */
struct pf_term {
	int32_t offset;
	uint8_t base;
	uint8_t index;
	uint8_t scale;
	bool is_loaded;
};

enum pf_trace_kind {
	PF_TRACE_EQUAL,	    /* left == right */
	PF_TRACE_NARROW,    /* left fits in `bits` */
	PF_TRACE_POINTER,   /* left is an address that can be read */
	PF_TRACE_COMPARE,   /* the flags are those of left - right */
	PF_TRACE_TEST,	    /* the flags are those of left & right */
	PF_TRACE_RESULT,    /* ZF, SF and PF are those of left */
	PF_TRACE_CONDITION, /* the flags meet condition code number `bits` */
};

struct pf_trace {
	struct pf_term left;
	struct pf_term right;
	uint32_t positions; /* a bit for each instruction of the block before which it holds */
	uint8_t kind;
	uint8_t bits; /* the operands' width */
};

#define PF_MAX_TRACES 48

struct pf_traces {
	struct pf_key key;
	size_t count;
	struct pf_trace items[PF_MAX_TRACES];
};

/* From the block's own instructions, and those of blocks that always run just before it. */
void pf_find_traces(struct pf_function *function, const struct pf_flow_block *block,
		    struct pf_traces *ret);

#endif
