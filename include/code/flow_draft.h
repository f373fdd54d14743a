/* A flow while it is built, for the files of code/ alone. */
#ifndef PF_CODE_FLOW_DRAFT_H
#define PF_CODE_FLOW_DRAFT_H

#include "base/array.h"
#include "code/flow.h"

struct pf_draft_insn {
	struct pf_insn insn;
	uint32_t offset;
	uint32_t block;
	bool is_jumped_to;
};

struct pf_jump_table {
	uint64_t vaddr;
	size_t first_target;
	size_t target_count;
};

struct pf_jump_tables {
	struct pf_jump_table *items; /* sorted by address */
	size_t count;
	uint32_t *targets; /* instructions; those of one table are distinct */
	size_t target_count;
	size_t target_capacity;
};

struct pf_flow_draft {
	struct pf_function *function;
	struct pf_flow flow; /* the counts; its pointers are set last */
	struct pf_draft_insn *insns;
	size_t insn_count;
	struct pf_jump_tables tables;
	struct pf_flow_block *blocks;
	uint32_t *first_insns; /* of each block of code */
	uint32_t *edges;
	size_t edge_capacity;
	struct pf_call *calls;
	struct pf_departure *departures;
	uint8_t *starts;
	uint32_t *insn_of_offset; /* set only where one starts */
};

/* The instruction that starts at vaddr, or NULL. */
static inline struct pf_draft_insn *pf_draft_insn_at(const struct pf_flow_draft *draft,
						     uint64_t vaddr)
{
	uint64_t offset = vaddr - draft->function->start;

	return offset < draft->flow.decoded_size && draft->starts[offset / 8] >> offset % 8 & 1
		       ? &draft->insns[draft->insn_of_offset[offset]]
		       : NULL;
}

static inline const struct pf_draft_insn *pf_draft_last_insn(const struct pf_flow_draft *draft,
							     uint32_t block)
{
	return &draft->insns[draft->first_insns[block] + draft->blocks[block].insn_count - 1];
}

/* The steps, in order. Each returns false if out of memory. */
bool pf_draft_find_tables(struct pf_flow_draft *draft);
bool pf_draft_build_graph(struct pf_flow_draft *draft);
bool pf_draft_track_frame(struct pf_flow_draft *draft);

#endif
