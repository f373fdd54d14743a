/*
 * What one decode of a function tells: the state of its frame at each instruction, its calls, and
 * its jumps to other functions.
 *
 * The state comes from the instructions; CFI fills in only where they cannot tell. That shows up
 * CFI that is stale in an epilogue, and gives a size to a frame whose CFI is based on RBP.
 */
#ifndef PF_CODE_SUMMARY_H
#define PF_CODE_SUMMARY_H

#include "code/cfi.h"
#include "code/function.h"
#include "code/instruction.h"
#include "code/thunk.h"

/* Larger functions count as undecodable. */
#define PF_MAX_FUNCTION_SIZE (UINT32_C(1) << 21)

#define PF_DEPTH_UNKNOWN (-1)
#define PF_ENTRY_DEPTH 8
#define PF_RBP_CALLERS 0
#define PF_RBP_OTHER (-1)
/* It is the frame pointer, and the CFA is pushed a little below it. */
#define PF_RBP_REALIGNED (-2)

struct pf_frame_state {
	int32_t depth; /* CFA - RSP, which is the frame's size; or PF_DEPTH_UNKNOWN */
	int32_t rbp;   /* CFA - RBP if positive, else one of the PF_RBP_ values */
};

/* Go points RBP below RSP for a call of duffzero or duffcopy, which so get a frame. */
static inline bool pf_frames_callee(struct pf_frame_state state)
{
	return state.depth > 0 && state.rbp == state.depth + 16;
}

/* The state from this offset on. */
struct pf_state_change {
	uint32_t offset;
	struct pf_frame_state state;
};

struct pf_call {
	struct pf_function *function;
	struct pf_target target;
	struct pf_frame_state state; /* the caller's, before the call and after its return */
	uint32_t return_offset;
	uint32_t index : 31; /* among the function's calls */
	uint32_t returns : 1;
};

/* A jump out of the function: a tail call, or to or from a cold part. */
struct pf_departure {
	struct pf_target target;
	uint32_t offset;
	struct pf_frame_state state; /* on arrival */
};

struct pf_summary {
	uint32_t decoded_size; /* less than the function's size if an instruction did not decode */
	uint32_t change_count;
	uint32_t call_count;
	uint32_t departure_count;
	int32_t deepest;  /* of its frames; INT32_MAX if the size of one is unknown */
	int32_t rbp_slot; /* CFA - the address where RBP is pushed, or 0 */
	/* The offset past an instruction that loads RSP unnoticed by the CFI, or 0. */
	uint32_t switch_end;
	enum pf_thunk thunk; /* if that is all that the function is */
	bool is_variable;    /* some instruction moves RSP by an unknown amount */
	bool has_loop;
	bool has_return;
	bool has_tail_call;
	/* All three are in address order. */
	const struct pf_state_change *changes;
	const struct pf_call *calls;
	const struct pf_departure *departures;
	const uint8_t *starts; /* a bit for each offset at which an instruction starts */
};

const struct pf_summary *pf_summarise(struct pf_function *function);

/* Never NULL, but empty if the function does not decode. */
static inline const struct pf_summary *pf_function_summary(struct pf_function *function)
{
	const struct pf_summary *known =
		atomic_load_explicit(&function->summary, memory_order_acquire);

	return known ? known : pf_summarise(function);
}

/* Cheap: it decodes no function that is too large to be one. */
static inline enum pf_thunk pf_function_thunk(struct pf_function *function)
{
	return function->size <= PF_MAX_THUNK_SIZE ? pf_function_summary(function)->thunk
						   : PF_THUNK_NONE;
}

static inline bool pf_insn_starts_at(const struct pf_summary *summary, uint64_t offset)
{
	return offset < summary->decoded_size && (summary->starts[offset / 8] >> (offset % 8) & 1);
}

/* How many instructions start at `from` or later, but before `to`. Both are offsets. */
uint32_t pf_insns_between(const struct pf_summary *summary, uint64_t from, uint64_t to);

/* Whether its frame has that size at some instruction. */
bool pf_may_have_depth(struct pf_function *function, uint64_t depth);

/* Before the instruction that holds vaddr; NULL if the function does not decode that far. */
const struct pf_frame_state *pf_state_at(struct pf_function *function, uint64_t vaddr);

static inline bool pf_is_local_call(const struct pf_function *function, const struct pf_insn *insn)
{
	return insn->transfer == PF_TRANSFER_CALL && insn->target.kind == PF_TARGET_DIRECT &&
	       insn->target.vaddr != function->start &&
	       pf_function_covers(function, insn->target.vaddr);
}

/* As pf_insn_at(), but a thunk's call and ret are jumps. */
bool pf_function_insn_at(struct pf_function *function, uint64_t vaddr, struct pf_insn *ret);

/* The call whose last byte is at the point, or NULL. */
const struct pf_call *pf_point_call(struct pf_point *point);

static inline uint64_t pf_call_return_vaddr(const struct pf_call *call)
{
	return call->function->start + call->return_offset;
}

/* Whether it names that very function, without a stub or a jump between. */
static inline bool pf_call_is_to(const struct pf_call *call, const struct pf_function *callee)
{
	return call->target.vaddr == callee->start && call->target.kind == PF_TARGET_DIRECT &&
	       call->function->object == callee->object;
}

#endif
