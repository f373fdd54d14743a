/*
 * A function's control-flow graph, with the state of its frame in each block.
 *
 * A block ends at any instruction that transfers control or writes RSP or RBP, so the frame is the
 * same before each of its instructions. The state comes from the instructions; CFI fills in only
 * where they cannot tell. That is what shows up CFI that is stale in an epilogue, and what gives a
 * size to a frame whose CFI is based on RBP.
 */
#ifndef PF_CODE_FLOW_H
#define PF_CODE_FLOW_H

#include "code/cfi.h"
#include "code/function.h"
#include "code/instruction.h"
#include "code/thunk.h"

/* Larger functions are not analysed, and count as undecodable. */
#define PF_MAX_FUNCTION_SIZE (UINT32_C(1) << 21)

/* So that a word has a bit for each of its instructions. */
#define PF_MAX_BLOCK_INSNS 32

#define PF_DEPTH_UNKNOWN (-1)
#define PF_ENTRY_DEPTH 8

#define PF_RBP_CALLERS 0
#define PF_RBP_OTHER (-1)
/* It is the frame pointer, and the CFA is pushed a little below it. */
#define PF_RBP_REALIGNED (-2)

struct pf_frame_state {
	int32_t depth; /* CFA - RSP, or PF_DEPTH_UNKNOWN */
	int32_t rbp;   /* CFA - RBP if positive, else one of the PF_RBP_ values */
};

/* A large program has millions, so the fields are no wider than the largest function needs. */
struct pf_flow_block {
	uint32_t offset;
	uint32_t first_edge : 24;
	uint32_t transfer : 8;	 /* enum pf_transfer, of the last instruction */
	uint32_t call : 24;	 /* the number of calls in earlier blocks */
	uint32_t insn_count : 8; /* 0 in a hub, which stands for a jump table */
	uint16_t edge_count;
	int16_t to_only_predecessor; /* in blocks; 0 if it is far away, or there may be several */
	struct pf_frame_state state;
};

/* `call` indexes these in a block that ends in one. Its only edge, if it returns, is to the next.
 */
struct pf_call {
	struct pf_function *function;
	struct pf_target target;
	uint32_t return_offset;
	uint32_t block;
};

/* A jump out of the function: a tail call, or to or from a cold part. */
struct pf_departure {
	struct pf_target target;
	uint32_t block;
	int32_t depth; /* on arrival */
};

struct pf_flow {
	uint32_t decoded_size; /* less than the function's size if an instruction did not decode */
	uint32_t code_block_count; /* in address order; the hubs follow */
	uint32_t block_count;
	uint32_t edge_count;
	uint32_t call_count;
	uint32_t departure_count;
	int32_t rbp_slot; /* CFA - the address where RBP is pushed, or 0 */
	/* The offset past an instruction that loads RSP unnoticed by the CFI, or 0. */
	uint32_t switch_end;
	enum pf_thunk thunk; /* if that is all that the function is */
	const struct pf_flow_block *blocks;
	/* A block, or block_count + a departure. A branch's fall-through comes first. */
	const uint32_t *edges;
	const struct pf_call *calls;
	const struct pf_departure *departures;
	const uint8_t *starts; /* a bit for each offset at which an instruction starts */
};

/* Never NULL, but empty if the function cannot be analysed. */
const struct pf_flow *pf_function_flow(struct pf_function *function);

/* Cheap: it decodes no function that is too large to be one. */
static inline enum pf_thunk pf_function_thunk(struct pf_function *function)
{
	return function->size <= PF_MAX_THUNK_SIZE ? pf_function_flow(function)->thunk
						   : PF_THUNK_NONE;
}

static inline bool pf_flow_starts_at(const struct pf_flow *flow, uint64_t offset)
{
	return offset < flow->decoded_size && (flow->starts[offset / 8] >> (offset % 8) & 1);
}

/* The block that holds vaddr, or NULL. */
const struct pf_flow_block *pf_block_at(struct pf_function *function, uint64_t vaddr);

/* How many instructions of the block come before vaddr. */
uint32_t pf_block_position(struct pf_function *function, const struct pf_flow_block *block,
			   uint64_t vaddr);

/* As pf_insn_at(), but a thunk's call and ret are jumps. */
bool pf_function_insn_at(struct pf_function *function, uint64_t vaddr, struct pf_insn *ret);

/* The call whose last byte is at the point, or NULL. */
const struct pf_call *pf_point_call(struct pf_point *point);

static inline uint64_t pf_call_return_vaddr(const struct pf_call *call)
{
	return call->function->start + call->return_offset;
}

/* The caller's frame, before the call and after its return. */
static inline struct pf_frame_state pf_call_state(const struct pf_call *call)
{
	return atomic_load_explicit(&call->function->flow, memory_order_acquire)
		->blocks[call->block]
		.state;
}

#endif
