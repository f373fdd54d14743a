#include "repair/deduced.h"

#include "base/array.h"
#include "repair/unchanged.h"
#include "unwind/step.h"

/* Why a stack that differs from the deduced one did so. */
static enum pf_reason reason_for(const struct pf_leaf *leaf, const struct pf_deduction *deduction,
				 bool is_same_frame)
{
	if (deduction->is_stale)
		return PF_REASON_STALE_CFI;
	if (!deduction->has_run)
		return PF_REASON_EPILOGUE;
	if (leaf->insn.transfer == PF_TRANSFER_CALL)
		return PF_REASON_CALL;
	if (leaf->insn.transfer == PF_TRANSFER_RETURN)
		return PF_REASON_RET;
	switch (leaf->insn.effect) {
	case PF_EFFECT_PUSH_POP:
	case PF_EFFECT_PUSH_RBP:
	case PF_EFFECT_POP_RBP:
		return PF_REASON_PUSH_POP;
	case PF_EFFECT_RSP_ADD:
	case PF_EFFECT_RSP_FROM_RBP:
	case PF_EFFECT_RSP_OTHER:
	case PF_EFFECT_ENTER:
		return PF_REASON_RSP_ARITHMETIC;
	case PF_EFFECT_LEAVE:
		return PF_REASON_FRAME_POINTER;
	default:
		return is_same_frame ? PF_REASON_EPILOGUE : PF_REASON_FRAME_POINTER;
	}
}

static bool unwinds_as_deduced(const struct pf_late_sample *sample,
			       const struct pf_deduction *deduction)
{
	const struct pf_backtrace *unwound = &sample->unwound;
	struct pf_backtrace deduced;

	if (!pf_has_reg(&deduction->caller, PF_RIP) || deduction->is_root)
		return unwound->count == 1 || !pf_has_reg(&deduction->caller, PF_RSP);
	if (sample->leaf.row->is_signal ||
	    (pf_deduction_is_first_caller(deduction, unwound) && unwound->end == PF_END_ROOT &&
	     !pf_leaf_moves_frame(&sample->leaf) && !deduction->is_stale))
		return true;
	pf_unwind_from(sample->observation->space, &sample->observation->capture,
		       &deduction->caller, &deduced);
	if (unwound->count != PF_MIN(deduced.count + 1, PF_MAX_FRAMES))
		return false;
	for (size_t i = 0; i + 1 < unwound->count; i++)
		if (unwound->frames[i + 1].pc != deduced.frames[i].pc)
			return false;
	return true;
}

void pf_judge_deduced(const struct pf_late_sample *sample, const struct pf_deduction *deduction,
		      struct pf_judgement *ret)
{
	const struct pf_backtrace *unwound = &sample->unwound;

	if (!unwinds_as_deduced(sample, deduction)) {
		ret->reason = reason_for(&sample->leaf, deduction,
					 pf_deduction_is_first_caller(deduction, unwound));
		ret->mark = PF_MARK_REPAIRED;
		ret->chance_after = 1;
		ret->stack = (struct pf_stack){
			.count = 1,
			.frames[0] = { sample->observation->ip, deduction->caller.value[PF_RSP] },
			.caller = deduction->caller,
			.net_calls = deduction->has_run ? pf_leaf_net_calls(&sample->leaf) : 0,
		};
	} else if (unwound->end == PF_END_MISSING && !unwound->has_rbp &&
		   pf_has_reg(&deduction->caller, PF_RBP)) {
		/* Whether the popped RBP is needed further up is for the missing object to say. */
		pf_judge_unreadable(pf_space_find(sample->observation->space,
						  unwound->frames[unwound->count - 1].pc),
				    ret);
	} else {
		pf_judge_sound(unwound, ret);
	}
}
