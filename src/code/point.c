#include "code/point.h"

#include <string.h>

#include "code/object_private.h"

#define FRAME_POINTER_DEPTH 16

/* The ABI marks a thread's first frame by clearing RBP, which any other would have to save. */
static bool has_cleared_rbp(const struct pf_function *function, const struct pf_flow *flow,
			    uint64_t vaddr)
{
	static const uint8_t clear[] = { 0x31, 0xed };
	size_t len;
	const uint8_t *code =
		pf_object_bytes(function->object, function->start, vaddr - function->start, &len);

	return !flow->rbp_slot && !function->object->has_go && code &&
	       memmem(code, len, clear, sizeof(clear));
}

/* Its CFA's offset is not positive where the instructions do not tell. */
static struct pf_plain_frame measure_frame(struct pf_function *function, uint64_t vaddr)
{
	const struct pf_flow *flow = pf_function_flow(function);
	const struct pf_flow_block *block = pf_block_at(function, vaddr);

	if (!block)
		return (struct pf_plain_frame){ 0 };

	struct pf_frame_state state = block->state;
	/* Go saves RBP with a mov, and then points it at the copy. */
	int32_t rbp_slot = flow->rbp_slot || state.rbp != FRAME_POINTER_DEPTH ? flow->rbp_slot
									      : FRAME_POINTER_DEPTH;

	return (struct pf_plain_frame){
		.is_root = pf_function_covers(function, function->object->entry) ||
			   (state.rbp == PF_RBP_OTHER && has_cleared_rbp(function, flow, vaddr)),
		.cfa_reg = state.depth > 0 ? PF_RSP : PF_RBP,
		.cfa_offset = state.depth > 0 ? state.depth : state.rbp,
		.rbp_offset = state.rbp == PF_RBP_CALLERS ? 0 : -rbp_slot,
	};
}

static const struct pf_row *find_row(struct pf_function *function, uint64_t vaddr)
{
	return function->source == PF_FROM_INSTRUCTIONS
		       ? pf_row_of_plain_frame(function, vaddr, measure_frame(function, vaddr))
		       : pf_stated_row(function, vaddr);
}

struct pf_point *pf_point_at(struct pf_object *object, uint64_t vaddr)
{
	struct pf_point *point = pf_memo_find(&object->points, PF_KEY(vaddr, 0));
	struct pf_function *function = point ? NULL : pf_function_at(object, vaddr);

	if (function)
		point = pf_point_keep(function, vaddr, find_row(function, vaddr));
	return point && point->row ? point : NULL;
}

const struct pf_row *pf_row_at(struct pf_object *object, uint64_t vaddr)
{
	const struct pf_point *point = pf_point_at(object, vaddr);

	return point ? point->row : NULL;
}
