/* A function's instructions, while its summary or its flow graph is made. For code/ alone. */
#ifndef PF_CODE_LISTING_H
#define PF_CODE_LISTING_H

#include "base/array.h"
#include "code/summary.h"

struct pf_listed {
	struct pf_insn insn;
	uint32_t offset;
	bool is_jumped_to;
	bool is_reached;
	bool is_queued;
	union {
		struct pf_frame_state state; /* before it, once it is reached */
		uint32_t block;
	};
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

struct pf_listing {
	struct pf_function *function;
	uint32_t decoded_size;
	enum pf_thunk thunk;
	bool is_variable; /* some instruction moves RSP by an unknown amount */
	bool has_loop;	  /* or any other jump backwards */
	bool has_return;
	bool has_indirect_jump;
	size_t count;
	struct pf_listed *insns;
	uint8_t *starts;	  /* a bit for each offset */
	uint32_t *insn_of_offset; /* set only where one starts */
	struct pf_jump_tables tables;
};

/* False if nothing decodes, or memory is short. Deinit it either way. */
bool pf_listing_init(struct pf_function *function, struct pf_listing *ret);
void pf_listing_deinit(struct pf_listing *listing);

/* The instruction that starts at vaddr, or NULL. */
static inline struct pf_listed *pf_listed_at(const struct pf_listing *listing, uint64_t vaddr)
{
	uint64_t offset = vaddr - listing->function->start;

	return offset < listing->decoded_size && listing->starts[offset / 8] >> offset % 8 & 1
		       ? &listing->insns[listing->insn_of_offset[offset]]
		       : NULL;
}

static inline bool pf_insn_is_jump(const struct pf_insn *insn)
{
	return insn->transfer == PF_TRANSFER_BRANCH || insn->transfer == PF_TRANSFER_JUMP;
}

static inline bool pf_insn_is_indirect_jump(const struct pf_insn *insn)
{
	return pf_insn_is_jump(insn) && insn->target.kind == PF_TARGET_INDIRECT;
}

static inline bool pf_insn_falls_through(const struct pf_insn *insn)
{
	return insn->transfer == PF_TRANSFER_NONE || insn->transfer == PF_TRANSFER_BRANCH ||
	       insn->transfer == PF_TRANSFER_CALL;
}

/* Control, or the frame, may be other than before the previous instruction. */
static inline bool pf_listed_starts_block(const struct pf_listed *at)
{
	return at->offset == 0 || at->is_jumped_to || at[-1].insn.transfer != PF_TRANSFER_NONE ||
	       at[-1].insn.effect != PF_EFFECT_NONE;
}

/* Of a jump within the function, even to its entry; else NULL. */
static inline struct pf_listed *pf_local_target(const struct pf_listing *listing,
						const struct pf_insn *insn)
{
	return pf_insn_is_jump(insn) && insn->target.kind == PF_TARGET_DIRECT
		       ? pf_listed_at(listing, insn->target.vaddr)
		       : NULL;
}

/* False if memory is short. */
bool pf_listing_find_tables(struct pf_listing *listing);

/* The table of an indirect jump; tables.count if it may use any, or be a tail call. */
size_t pf_listing_table_of(const struct pf_listing *listing, const struct pf_listed *jump);

/* Gives a state to each instruction but dead padding. False if memory is short. */
bool pf_listing_track_frame(struct pf_listing *listing);

struct pf_frame_state pf_state_after(const struct pf_listed *at);

#endif
