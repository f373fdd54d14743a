#include "unwind/unwind.h"

#include "code/point.h"
#include "unwind/jit.h"
#include "unwind/roots.h"

#define MAX_STACK_SIZE (UINT64_C(1) << 30)

struct walk {
	const struct pf_space *space;
	const struct pf_capture *capture;
	enum pf_popped popped;
	bool is_hasty;
	struct pf_registers regs;
	struct pf_backtrace *backtrace;
};

/* Recovers RIP, RSP and RBP alone, and forgets the rest. False where it takes the full rules. */
static bool step_plainly(const struct pf_row *row, const struct pf_capture *capture,
			 struct pf_registers *regs)
{
	uint64_t cfa = regs->value[row->cfa_reg] + (uint64_t)(int64_t)row->cfa_offset;

	if (!row->is_plain || !pf_has_reg(regs, row->cfa_reg) || cfa < regs->value[PF_RSP] ||
	    !pf_capture_read(capture, cfa - PF_WORD, &regs->value[PF_RIP]))
		return false;
	regs->known &= ~row->changed | PF_REG_BIT(PF_RIP);
	if (row->rbp_offset && pf_capture_read(capture, cfa + (uint64_t)(int64_t)row->rbp_offset,
					       &regs->value[PF_RBP]))
		regs->known |= PF_REG_BIT(PF_RBP);
	regs->value[PF_RSP] = cfa;
	return true;
}

static enum pf_step_result step(struct walk *w, const struct pf_region *region,
				const struct pf_frame *frame)
{
	const struct pf_point *callee = frame > w->backtrace->frames ? frame[-1].point : NULL;
	enum pf_step_result result;

	if (frame->point)
		return w->is_hasty && step_plainly(frame->point->row, w->capture, &w->regs)
			       ? PF_STEP_OK
			       : pf_step(frame->point->row, w->capture, w->popped, &w->regs);
	if (region && region->kind == PF_REGION_ANONYMOUS && (callee || !frame->is_return) &&
	    pf_step_over_trampoline(w->space, w->capture, frame->is_return ? callee : NULL,
				    &w->regs, &result))
		return result;
	return pf_step_by_rbp(w->capture, &w->regs);
}

static enum pf_unwind_end end_of(enum pf_step_result result, const struct pf_capture *capture,
				 const struct pf_registers *regs, uint64_t *ret_reach)
{
	if (result == PF_STEP_NO_REGISTER)
		return PF_END_REGISTER;
	if (result != PF_STEP_PAST_DUMP)
		return PF_END_BROKEN;
	*ret_reach = pf_has_reg(regs, PF_RSP) ? regs->value[PF_RSP] - capture->regs.value[PF_RSP]
					      : capture->dump_len + PF_WORD;
	return *ret_reach < MAX_STACK_SIZE ? PF_END_DUMP : PF_END_BROKEN;
}

/* As in split stacks, and in libraries that run a callback on a new one. */
static bool may_have_switched(const struct pf_frame *frame)
{
	const struct pf_call *call = frame->is_return ? pf_point_call(frame->point) : NULL;

	return call && pf_row_is_based_on(frame->point->row, PF_RBP) &&
	       call->state.depth == PF_DEPTH_UNKNOWN;
}

/* A signal handler may have a stack of its own. */
static bool is_on_interrupted_stack(const struct pf_capture *capture,
				    const struct pf_backtrace *backtrace)
{
	const struct pf_frame *last = &backtrace->frames[backtrace->count - 1];

	return backtrace->count > 1 && !last->is_return &&
	       last->sp - capture->regs.value[PF_RSP] > capture->dump_len + PF_MAX_FRAME_SIZE;
}

/* The last frame could not be left. */
static enum pf_unwind_end stop(enum pf_step_result result, const struct pf_capture *capture,
			       const struct pf_registers *regs, struct pf_backtrace *backtrace)
{
	const struct pf_frame *last = &backtrace->frames[backtrace->count - 1];

	if (pf_has_reg(regs, PF_RSP) && regs->value[PF_RSP] > last->sp)
		backtrace->slot = regs->value[PF_RSP] - PF_WORD;
	if (!last->point)
		return PF_END_NO_CFI;
	if (result == PF_STEP_ROOT)
		return last->point->row->has_callers_elsewhere ? PF_END_ELSEWHERE : PF_END_ROOT;
	if (is_on_interrupted_stack(capture, backtrace))
		return PF_END_ELSEWHERE;

	enum pf_unwind_end end = end_of(result, capture, regs, &backtrace->reach);

	return end == PF_END_BROKEN && may_have_switched(last) ? PF_END_ELSEWHERE : end;
}

/* A row that the instructions gave is believed only if it finds what can be a return address. */
static bool is_believed(const struct pf_point *point, const struct pf_region *region, uint64_t next)
{
	if (!point || point->function->source != PF_FROM_INSTRUCTIONS)
		return region;

	struct pf_point *caller = region && region->object
					  ? pf_point_at(region->object, next - 1 - region->bias)
					  : NULL;

	return caller ? pf_point_call(caller) || caller->row->is_signal ||
				pf_row_is_root(caller->row) || pf_is_context_root(region, next)
		      : region && (!region->object ||
				   !pf_function_at(region->object, next - region->bias));
}

static enum pf_unwind_end walk(struct walk *w, bool is_return)
{
	struct pf_registers *regs = &w->regs;
	struct pf_backtrace *ret = w->backtrace;
	const struct pf_region *region = pf_space_find(w->space, regs->value[PF_RIP]);

	for (;;) {
		uint64_t pc = regs->value[PF_RIP];
		uint64_t sp = regs->value[PF_RSP];
		struct pf_point *point =
			region && region->object
				? pf_point_at(region->object, pc - is_return - region->bias)
				: NULL;

		ret->frames[ret->count++] = (struct pf_frame){ pc, sp, is_return, point };
		if (region && region->kind != PF_REGION_ANONYMOUS && !region->object)
			return PF_END_MISSING;
		ret->is_context = region && is_return && pf_point_is_at_edge(point) &&
				  pf_is_context_root(region, pc);
		if (ret->is_context ||
		    (region && !point && pf_is_process_root(region, pc - is_return)))
			return PF_END_ROOT;
		if (ret->count == PF_MAX_FRAMES)
			return PF_END_DUMP;

		enum pf_step_result result = step(w, region, &ret->frames[ret->count - 1]);

		if (result != PF_STEP_OK)
			return stop(result, w->capture, regs, ret);

		uint64_t next = regs->value[PF_RIP];

		if (next == pc && regs->value[PF_RSP] == sp)
			return PF_END_BROKEN;
		if (!region || next < region->start || next >= region->end)
			region = pf_space_find(w->space, next);
		ret->stray = region ? 0 : next;
		if (!is_believed(point, region, next))
			return point && point->function->source != PF_FROM_INSTRUCTIONS
				       ? PF_END_BROKEN
				       : PF_END_NO_CFI;
		is_return = !point || !point->row->is_signal;
	}
}

/* Hardly any row needs more than RSP and RBP, so the others are followed only on a failure. */
static void unwind(struct walk w, bool is_return)
{
	const struct pf_registers first = w.regs;
	struct pf_backtrace *ret = w.backtrace;

	for (;; w.is_hasty = false, w.regs = first) {
		ret->count = 0;
		ret->reach = ret->slot = ret->stray = 0;
		ret->is_context = false;
		ret->end = walk(&w, is_return);
		ret->has_rbp = pf_has_reg(&w.regs, PF_RBP);
		if (!w.is_hasty || (ret->end != PF_END_REGISTER && ret->end != PF_END_NO_CFI))
			break;
	}
}

bool pf_backtrace_outruns_dump(const struct pf_space *space, const struct pf_backtrace *backtrace)
{
	const struct pf_frame *last = &backtrace->frames[backtrace->count - 1];

	if (backtrace->end != PF_END_NO_CFI || !backtrace->slot)
		return backtrace->end == PF_END_DUMP;

	const struct pf_region *region = pf_space_find(space, last->pc - last->is_return);

	return region && region->kind == PF_REGION_ANONYMOUS;
}

void pf_unwind(const struct pf_space *space, const struct pf_capture *capture,
	       struct pf_backtrace *ret)
{
	unwind((struct walk){ space, capture, PF_POPPED_IS_LOST, true, capture->regs, ret }, false);
}

void pf_unwind_with_popped(const struct pf_space *space, const struct pf_capture *capture,
			   struct pf_backtrace *ret)
{
	unwind((struct walk){ space, capture, PF_POPPED_IS_LIVE, false, capture->regs, ret },
	       false);
}

void pf_unwind_from(const struct pf_space *space, const struct pf_capture *capture,
		    const struct pf_registers *regs, struct pf_backtrace *ret)
{
	unwind((struct walk){ space, capture, PF_POPPED_IS_LOST, true, *regs, ret }, true);
}
