/*
 * The traces that instructions leave in the registers, the flags and the stack. After
 * "lea 8(%rsp),%rdi", RDI is RSP + 8 until either is written. A capture that lacks the traces of an
 * instruction's predecessors was not taken at that instruction.
 */
#ifndef PF_CODE_TRACES_H
#define PF_CODE_TRACES_H

#include "code/flow.h"

#define PF_NO_REG PF_REG_COUNT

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
	uint8_t bits;	   /* the operands' width */
	uint8_t histories; /* for the caller's use */
};

/* But for `histories`. */
bool pf_trace_equals(const struct pf_trace *a, const struct pf_trace *b);

#define PF_MAX_TRACES 48

struct pf_traces {
	size_t count;
	struct pf_trace items[PF_MAX_TRACES];
};

#define PF_MAX_HISTORY_BLOCKS 40

/* A block, then those that ran before it, the latest first. */
struct pf_history {
	size_t count;
	const struct pf_flow_block *blocks[PF_MAX_HISTORY_BLOCKS];
};

/* Those that hold somewhere in the history's block. */
void pf_find_traces(const struct pf_function *function, const struct pf_history *history,
		    struct pf_traces *ret);

#endif
