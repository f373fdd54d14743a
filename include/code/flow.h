/*
 * A function's control-flow graph, which only a skid's paths need. A block ends at any instruction
 * that transfers control or writes RSP or RBP, so the frame is the same throughout.
 */
#ifndef PF_CODE_FLOW_H
#define PF_CODE_FLOW_H

#include "code/summary.h"

/* So that a word has a bit for each of its instructions. */
#define PF_MAX_BLOCK_INSNS 32

/* A large program has millions, so the fields are no wider than the largest function needs. */
struct pf_flow_block {
	uint32_t offset; /* in a hub, that of its first case */
	uint32_t first_edge : 24;
	uint32_t transfer : 8;	 /* enum pf_transfer, of the last instruction */
	uint32_t call : 24;	 /* the number of calls in earlier blocks */
	uint32_t insn_count : 8; /* 0 in a hub, which stands for a jump table */
	uint16_t edge_count;
	int16_t to_only_predecessor; /* in blocks; 0 if it is far away, or there may be several */
};

struct pf_flow {
	const struct pf_summary *summary;
	uint32_t code_block_count; /* in address order; the hubs follow */
	uint32_t block_count;
	uint32_t edge_count;
	const struct pf_flow_block *blocks;
	/* A block, or block_count + a departure. A fall-through comes first. */
	const uint32_t *edges;
	const uint32_t *block_of_call; /* its only edge, if the call returns, is to the next */
};

/* Never NULL, but without blocks if the function does not decode. */
const struct pf_flow *pf_function_flow(struct pf_function *function);

static inline const struct pf_frame_state *pf_block_state(struct pf_function *function,
							  const struct pf_flow_block *block)
{
	return pf_state_at(function, function->start + block->offset);
}

/* An instruction, by its place in the graph. */
struct pf_position {
	struct pf_function *function;
	const struct pf_flow_block *block; /* NULL if the function does not decode that far */
	uint32_t index;			   /* in the block */
};

struct pf_position pf_position_at(struct pf_function *function, uint64_t vaddr);

/* Where the call returns to; without a block if it does not. */
struct pf_position pf_position_after(const struct pf_call *call);

#endif
