#include "code/point.h"

#include <string.h>

#include "base/bytes.h"
#include "code/object_private.h"
#include "code/shapes.h"

#define FRAME_POINTER_DEPTH 16
#define MAX_SAVED_CONTEXT 4096

/* The ABI marks a thread's first frame by clearing RBP, which any other would have to save. */
static bool has_cleared_rbp(const struct pf_function *function, const struct pf_summary *summary,
			    uint64_t vaddr)
{
	static const uint8_t clear[] = { 0x31, 0xed };
	size_t len;
	const uint8_t *code =
		pf_object_bytes(function->object, function->start, vaddr - function->start, &len);

	return !summary->rbp_slot && !function->object->has_go && code &&
	       memmem(code, len, clear, sizeof(clear));
}

/*
 * After a switch of stacks only the way out tells the frame: straight on to a ret, or to a jump to
 * the return address that was popped. Returns 0 if the code does anything else.
 */
static int32_t depth_by_exit(const struct pf_function *function, uint64_t vaddr,
			     int32_t *ret_rbp_offset)
{
	int64_t rbp_at = -1; /* above RSP at vaddr */
	int64_t depth = 0;
	struct pf_insn insn;
	enum pf_reg base;
	int64_t offset;

	for (;; vaddr += insn.len) {
		if (!pf_function_covers(function, vaddr) || depth < 0 ||
		    depth > MAX_SAVED_CONTEXT || !pf_insn_at(function->object, vaddr, &insn))
			return 0;
		if (insn.transfer != PF_TRANSFER_NONE)
			break;
		if ((insn.effect == PF_EFFECT_POP_RBP || insn.effect == PF_EFFECT_RBP_OTHER) &&
		    pf_insn_stack_access(function->object, vaddr, PF_ACCESS_LOAD, &base, &offset) &&
		    base == PF_RSP)
			rbp_at = depth + offset;
		else if (insn.effect == PF_EFFECT_PUSH_POP || insn.effect == PF_EFFECT_RSP_ADD)
			depth += insn.amount;
		else if (insn.effect != PF_EFFECT_NONE)
			return 0;
		depth += insn.effect == PF_EFFECT_POP_RBP ? PF_ENTRY_DEPTH : 0;
	}
	if (insn.transfer == PF_TRANSFER_RETURN)
		depth += PF_ENTRY_DEPTH;
	else if (insn.transfer != PF_TRANSFER_JUMP || insn.target.kind != PF_TARGET_INDIRECT)
		return 0;
	*ret_rbp_offset = rbp_at >= 0 && rbp_at < depth ? (int32_t)(rbp_at - depth) : 0;
	return (int32_t)depth;
}

/* False where the instructions do not tell. */
static bool measure_frame(struct pf_function *function, uint64_t vaddr, struct pf_plain_frame *ret)
{
	const struct pf_summary *summary = pf_function_summary(function);
	const struct pf_frame_state *found = pf_state_at(function, vaddr);

	if (!found)
		return false;

	struct pf_frame_state state = *found;
	/* Go saves RBP with a mov, and then points it at the copy. */
	int32_t rbp_slot = summary->rbp_slot || state.rbp != FRAME_POINTER_DEPTH
				   ? summary->rbp_slot
				   : FRAME_POINTER_DEPTH;
	int32_t rbp_offset = state.rbp == PF_RBP_CALLERS ? 0 : -rbp_slot;

	if (state.depth <= 0 && state.rbp <= 0 &&
	    pf_insn_starts_at(summary, vaddr - function->start))
		state.depth = depth_by_exit(function, vaddr, &rbp_offset);
	*ret = state.depth > 0 ? pf_usual_frame(PF_RSP, state.depth, rbp_offset)
			       : pf_usual_frame(PF_RBP, state.rbp, rbp_offset);
	ret->is_root = pf_function_covers(function, function->object->entry) ||
		       (state.rbp == PF_RBP_OTHER && has_cleared_rbp(function, summary, vaddr));
	return ret->is_root || ret->cfa.offset > 0;
}

static const struct pf_row *find_row(struct pf_function *function, uint64_t vaddr)
{
	struct pf_plain_frame frame;

	if (function->source != PF_FROM_INSTRUCTIONS)
		return pf_stated_row(function, vaddr);

	const struct pf_row *outermost = pf_outermost_go_row(function, vaddr);

	if (outermost || !measure_frame(function, vaddr, &frame))
		return outermost;
	return pf_row_of_plain_frame(function->object, frame);
}

static uint64_t direct_callee_at(const struct pf_object *object, uint64_t last_byte)
{
	const uint8_t call_opcode = 0xe8;
	size_t len;
	const uint8_t *code =
		pf_object_bytes(object, last_byte - sizeof(int32_t), PF_DIRECT_CALL_LEN, &len);

	return len == PF_DIRECT_CALL_LEN && code[0] == call_opcode
		       ? last_byte + 1 + (uint64_t)(int32_t)pf_load_u32(code + 1)
		       : 0;
}

struct pf_point *pf_point_at(struct pf_object *object, uint64_t vaddr)
{
	struct pf_point *point = pf_memo_find(&object->points, PF_KEY(vaddr, 0));
	struct pf_function *function = point ? NULL : pf_function_at(object, vaddr);

	if (function) {
		const struct pf_point found = { .key = PF_KEY(vaddr, 0),
						.function = function,
						.row = find_row(function, vaddr),
						.direct_callee = direct_callee_at(object, vaddr) };

		point = pf_memo_add(&object->points, &found, sizeof(found));
	}
	return point && point->row ? point : NULL;
}

const struct pf_row *pf_row_at(struct pf_object *object, uint64_t vaddr)
{
	const struct pf_point *point = pf_point_at(object, vaddr);

	return point ? point->row : NULL;
}
