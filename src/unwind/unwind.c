#include "unwind/unwind.h"

#include "code/object.h"
#include "code/point.h"
#include "code/shapes.h"
#include "unwind/step.h"

/* Larger than any frame: an RBP further above RSP than this is no frame pointer. */
#define MAX_FRAME_SIZE (UINT64_C(1) << 14)
#define MAX_STACK_SIZE (UINT64_C(1) << 30)

/* The trampoline is entered by a ret, and first loads RSP with the address of the next context. */
bool pf_is_context_root(const struct pf_region *region, uint64_t address)
{
	uint64_t vaddr = address - region->bias;
	const struct pf_function *function =
		region->object ? pf_function_at(region->object, vaddr) : NULL;
	struct pf_insn insn;

	if (!function || vaddr - function->start > 1)
		return false;
	for (int i = 0; i < 2 && pf_insn_at(region->object, vaddr, &insn); i++) {
		if (insn.effect != PF_EFFECT_NONE || insn.transfer != PF_TRANSFER_NONE)
			return insn.effect == PF_EFFECT_RSP_OTHER;
		vaddr += insn.len;
	}
	return false;
}

static enum pf_step_result step_by_rbp(const struct pf_capture *capture, struct pf_registers *regs)
{
	uint64_t rbp = regs->value[PF_RBP];

	if (!pf_has_reg(regs, PF_RBP) || rbp - regs->value[PF_RSP] > MAX_FRAME_SIZE)
		return PF_STEP_NONSENSE;
	regs->value[PF_RSP] = rbp + 2 * (uint64_t)PF_WORD;
	return pf_capture_read(capture, rbp, &regs->value[PF_RBP]) &&
			       pf_capture_read(capture, rbp + PF_WORD, &regs->value[PF_RIP])
		       ? PF_STEP_OK
		       : PF_STEP_PAST_DUMP;
}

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

static enum pf_step_result step(const struct pf_point *point, const struct pf_capture *capture,
				bool is_hasty, struct pf_registers *regs)
{
	if (!point)
		return step_by_rbp(capture, regs);
	if (is_hasty && step_plainly(point->row, capture, regs))
		return PF_STEP_OK;
	return pf_step(point->row, capture, PF_POPPED_IS_LOST, regs);
}

static enum pf_unwind_end end_of(enum pf_step_result result, const struct pf_capture *capture,
				 const struct pf_registers *regs, uint64_t *ret_reach)
{
	if (result == PF_STEP_ROOT)
		return PF_END_ROOT;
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
	       pf_call_state(call).depth == PF_DEPTH_UNKNOWN;
}

/* A signal handler may have a stack of its own. */
static bool is_on_interrupted_stack(const struct pf_capture *capture,
				    const struct pf_backtrace *backtrace)
{
	const struct pf_frame *last = &backtrace->frames[backtrace->count - 1];

	return backtrace->count > 1 && !last->is_return &&
	       last->sp - capture->regs.value[PF_RSP] > capture->dump_len + MAX_FRAME_SIZE;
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
	if (result != PF_STEP_ROOT && is_on_interrupted_stack(capture, backtrace))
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

static enum pf_unwind_end walk(const struct pf_space *space, const struct pf_capture *capture,
			       struct pf_registers *regs, bool is_return, bool is_hasty,
			       struct pf_backtrace *ret)
{
	const struct pf_region *region = pf_space_find(space, regs->value[PF_RIP]);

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
		if (ret->is_context)
			return PF_END_ROOT;
		if (ret->count == PF_MAX_FRAMES)
			return PF_END_DUMP;

		enum pf_step_result result = step(point, capture, is_hasty, regs);

		if (result != PF_STEP_OK)
			return stop(result, capture, regs, ret);

		uint64_t next = regs->value[PF_RIP];

		if (next == pc && regs->value[PF_RSP] == sp)
			return PF_END_BROKEN;
		if (!region || next < region->start || next >= region->end)
			region = pf_space_find(space, next);
		ret->stray = region ? 0 : next;
		if (!is_believed(point, region, next))
			return point && point->function->source != PF_FROM_INSTRUCTIONS
				       ? PF_END_BROKEN
				       : PF_END_NO_CFI;
		is_return = !point || !point->row->is_signal;
	}
}

/* Hardly any row needs more than RSP and RBP, so the others are followed only on a failure. */
static void unwind(const struct pf_space *space, const struct pf_capture *capture,
		   const struct pf_registers *first, bool is_return, struct pf_backtrace *ret)
{
	for (int pass = 0; pass < 2; pass++) {
		struct pf_registers regs = *first;

		ret->count = 0;
		ret->reach = ret->slot = ret->stray = 0;
		ret->is_context = false;
		ret->end = walk(space, capture, &regs, is_return, pass == 0, ret);
		ret->has_rbp = pf_has_reg(&regs, PF_RBP);
		if (ret->end != PF_END_REGISTER && ret->end != PF_END_NO_CFI)
			break;
	}
}

void pf_unwind(const struct pf_space *space, const struct pf_capture *capture,
	       struct pf_backtrace *ret)
{
	unwind(space, capture, &capture->regs, false, ret);
}

void pf_unwind_from(const struct pf_space *space, const struct pf_capture *capture,
		    const struct pf_registers *regs, struct pf_backtrace *ret)
{
	unwind(space, capture, regs, true, ret);
}

bool pf_backtrace_is_at_entry(const struct pf_space *space, const struct pf_backtrace *backtrace)
{
	const struct pf_frame *last = &backtrace->frames[backtrace->count - 1];
	const struct pf_region *region = pf_space_find(space, last->pc - last->is_return);

	return !last->point && region && region->object &&
	       pf_object_is_at_entry(region->object, last->pc - last->is_return - region->bias);
}
