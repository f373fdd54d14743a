#include "unwind/jit.h"

#include "code/bindings.h"
#include "code/point.h"

#define INTERPRETER "_PyEval_EvalFrameDefault"
#define TRAMPOLINE_DEPTH (2 * (uint64_t)PF_WORD)

enum pf_step_result pf_step_by_rbp(const struct pf_capture *capture, struct pf_registers *regs)
{
	uint64_t rbp = regs->value[PF_RBP];

	if (!pf_has_reg(regs, PF_RBP) || rbp - regs->value[PF_RSP] > PF_MAX_FRAME_SIZE)
		return PF_STEP_NONSENSE;
	regs->value[PF_RSP] = rbp + 2 * (uint64_t)PF_WORD;
	return pf_capture_read(capture, rbp, &regs->value[PF_RBP]) &&
			       pf_capture_read(capture, rbp + PF_WORD, &regs->value[PF_RIP])
		       ? PF_STEP_OK
		       : PF_STEP_PAST_DUMP;
}

static bool returns_into_cpython(const struct pf_space *space, const struct pf_capture *capture,
				 uint64_t slot)
{
	uint64_t word;
	const struct pf_region *region =
		pf_capture_read(capture, slot, &word) ? pf_space_find(space, word) : NULL;
	struct pf_point *point =
		region && region->object && pf_object_export(region->object, INTERPRETER)
			? pf_point_at(region->object, word - 1 - region->bias)
			: NULL;

	return point && pf_point_call(point);
}

/* 0 if it is no trampoline's frame. A leaf may be at either end of the call. */
static uint64_t trampoline_depth(const struct pf_space *space, const struct pf_capture *capture,
				 const struct pf_point *callee, uint64_t sp)
{
	if (callee)
		return callee->function->start ==
				       pf_object_export(callee->function->object, INTERPRETER)
			       ? TRAMPOLINE_DEPTH
			       : 0;
	if (returns_into_cpython(space, capture, sp + PF_WORD))
		return TRAMPOLINE_DEPTH;
	return returns_into_cpython(space, capture, sp) ? PF_WORD : 0;
}

bool pf_step_over_trampoline(const struct pf_space *space, const struct pf_capture *capture,
			     const struct pf_point *callee, struct pf_registers *regs,
			     enum pf_step_result *ret)
{
	uint64_t sp = regs->value[PF_RSP];
	uint64_t depth = trampoline_depth(space, capture, callee, sp);

	if (!depth || (pf_has_reg(regs, PF_RBP) && regs->value[PF_RBP] == sp))
		return false;
	regs->value[PF_RSP] += depth;
	*ret = pf_capture_read(capture, sp + depth - PF_WORD, &regs->value[PF_RIP])
		       ? PF_STEP_OK
		       : PF_STEP_PAST_DUMP;
	return true;
}
