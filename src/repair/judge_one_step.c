/* Samples whose registers are at most one instruction late: deduced where that can be done. */
#include "base/array.h"
#include "repair/decide.h"
#include "repair/judge.h"
#include "repair/one_step.h"
#include "unwind/step.h"

#define FRAMES_IN_DOUBT 6

static bool has_same_callers(const struct pf_backtrace *recorded,
			     const struct pf_backtrace *deduced)
{
	if (recorded->count != PF_MIN(deduced->count + 1, PF_MAX_FRAMES))
		return false;
	for (size_t i = 0; i + 1 < recorded->count; i++)
		if (recorded->frames[i + 1].pc != deduced->frames[i].pc)
			return false;
	return true;
}

static bool is_same_frame(const struct pf_backtrace *recorded, const struct pf_registers *caller)
{
	return recorded->count > 1 && recorded->frames[1].sp == caller->value[PF_RSP] &&
	       recorded->frames[1].pc == caller->value[PF_RIP];
}

static bool unwinds_as_deduced(struct pf_worker *worker, const struct pf_observation *observation,
			       const struct pf_deduction *deduction)
{
	const struct pf_backtrace *recorded = &worker->recorded;

	if (!pf_has_reg(&deduction->caller, PF_RIP) || deduction->is_root)
		return recorded->count == 1 || !pf_has_reg(&deduction->caller, PF_RSP);
	if (worker->leaf.row->is_signal ||
	    (is_same_frame(recorded, &deduction->caller) && recorded->end == PF_END_ROOT &&
	     !pf_leaf_moves_frame(&worker->leaf) && !deduction->is_stale))
		return true;
	pf_unwind_from(observation->space, &observation->capture, &deduction->caller,
		       &worker->deduced);
	return has_same_callers(recorded, &worker->deduced);
}

static void apply_deduction(struct pf_worker *worker, const struct pf_observation *observation,
			    const struct pf_deduction *deduction, struct pf_judgement *ret)
{
	const struct pf_backtrace *recorded = &worker->recorded;

	if (!unwinds_as_deduced(worker, observation, deduction)) {
		ret->reason = pf_deduction_reason(&worker->leaf, deduction,
						  is_same_frame(recorded, &deduction->caller));
		ret->mark = PF_MARK_REPAIRED;
		ret->chance_after = 1;
		ret->stack = (struct pf_stack){
			.count = 1,
			.frames[0] = { observation->ip, deduction->caller.value[PF_RSP] },
			.caller = deduction->caller,
			.net_calls = deduction->has_run ? pf_leaf_net_calls(&worker->leaf) : 0,
		};
	} else if (recorded->end == PF_END_MISSING && !recorded->has_rbp &&
		   pf_has_reg(&deduction->caller, PF_RBP)) {
		/* Whether the popped RBP is needed further up is for the missing object to say. */
		pf_judge_unreadable(
			pf_space_find(observation->space, recorded->frames[recorded->count - 1].pc),
			ret);
	} else {
		pf_judge_sound(recorded, ret);
	}
}

static void judge_return(struct pf_worker *worker, const struct pf_observation *observation,
			 bool is_stack_late, struct pf_judgement *ret)
{
	struct pf_deduction deduction;

	if (pf_deduce_signal_return(observation, &deduction)) {
		apply_deduction(worker, observation, &deduction, ret);
		return;
	}
	worker->clues.leaf_returned = true;
	worker->clues.return_address = pf_branch_target(observation);
	worker->clues.is_end_unseen = is_stack_late;
	if (is_stack_late)
		worker->clues.leaf_cfa = observation->capture.regs.value[PF_RSP] -
					 (uint64_t)worker->leaf.insn.amount;
	pf_judge_by_inference(worker, observation, is_stack_late ? PF_SKID_LONG : PF_SKID_ONE_STEP,
			      ret);
}

/* Whether a dump taken some instructions later cannot have changed the recorded callers. */
static bool is_beyond_doubt(const struct pf_worker *worker,
			    const struct pf_observation *observation,
			    const struct pf_deduction *deduction)
{
	const struct pf_backtrace *callers = &worker->deduced;

	if (deduction->fit != PF_FIT_CERTAIN)
		return deduction->fit == PF_FIT_UNTESTED;
	for (size_t i = 1; i < PF_MIN(callers->count, FRAMES_IN_DOUBT); i++)
		if (callers->frames[i - 1].point && callers->frames[i].is_return &&
		    pf_fit_of_return(worker->model.scope, observation->space, callers->frames[i].pc,
				     callers->frames[i - 1].point->function) < PF_FIT_UNTESTED)
			return false;
	return callers->end != PF_END_BROKEN;
}

static void judge_late_stack(struct pf_worker *worker, const struct pf_observation *observation,
			     const struct pf_deduction *deduction, struct pf_judgement *ret)
{
	if (deduction->fit == PF_FIT_CERTAIN)
		pf_unwind_from(observation->space, &observation->capture, &deduction->caller,
			       &worker->deduced);
	if (!is_beyond_doubt(worker, observation, deduction)) {
		worker->clues.leaf_cfa = deduction->caller.value[PF_RSP];
		worker->clues.is_end_unseen = true;
		pf_judge_by_inference(worker, observation, PF_SKID_LONG, ret);
		if (deduction->fit < PF_FIT_UNTESTED ||
		    (worker->inference.class_count &&
		     worker->inference.classes[0].likeliest->bridge.call))
			return;
		*ret = (struct pf_judgement){ .confidence = 1 };
		worker->ballot.count = 0;
	}
	apply_deduction(worker, observation, deduction, ret);
}

/*
 * Neither before nor after the instruction does the stack lead to a call. This one sample may have
 * skidded further; or the code plays tricks with its stack, and nothing is known to be wrong.
 */
static void judge_misfit(struct pf_worker *worker, const struct pf_observation *observation,
			 struct pf_judgement *ret)
{
	if (worker->recorded.count == 1)
		pf_judge_long_skid(worker, observation, ret);
	if ((ret->mark == PF_MARK_NONE || ret->stack.is_cut) &&
	    pf_reason_verdict(ret->reason) != PF_UNCHECKED) {
		ret->reason = PF_REASON_NO_EXPLANATION;
		ret->mark = PF_MARK_NONE;
		ret->chance_before = ret->chance_after = 0;
	}
}

static bool switches_stack(const struct pf_leaf *leaf)
{
	return leaf->insn.effect == PF_EFFECT_RSP_OTHER &&
	       leaf->vaddr + leaf->insn.len ==
		       leaf->function->start + pf_function_flow(leaf->function)->switch_end;
}

void pf_judge_one_step(struct pf_worker *worker, const struct pf_observation *observation,
		       struct pf_judgement *ret)
{
	const struct pf_leaf *leaf = &worker->leaf;
	bool is_stack_late = worker->event->regime == PF_REGIME_LATE_STACK;
	struct pf_deduction after;
	struct pf_deduction before;

	if (pf_worker_was_passed(worker)) {
		pf_deduce_before(worker->model.scope, observation, leaf, &before);
		if (before.fit >= PF_FIT_POSSIBLE &&
		    is_same_frame(&worker->recorded, &before.caller) &&
		    worker->recorded.end != PF_END_REGISTER) {
			pf_judge_sound(&worker->recorded, ret);
			return;
		}
	}
	if (leaf->insn.len == 0) {
		ret->reason = PF_REASON_UNDECODABLE;
		return;
	}
	if (leaf->insn.transfer == PF_TRANSFER_RETURN) {
		judge_return(worker, observation, is_stack_late, ret);
		return;
	}
	pf_deduce_after(worker->model.scope, observation, leaf, &after);
	if (after.fit == PF_FIT_NO_REGISTER) {
		/* With its register at hand, the row must want a slot below RSP. */
		if (pf_has_reg(&observation->capture.regs, leaf->row->cfa_reg) &&
		    leaf->row->cfa_kind != PF_CFA_OFFSET)
			judge_misfit(worker, observation, ret);
		else
			ret->reason = PF_REASON_MISSING_REGISTER;
		return;
	}
	if (switches_stack(leaf) && !after.is_root && !after.is_stale) {
		pf_judge_switched(worker, observation, ret);
		return;
	}
	if (is_stack_late) {
		judge_late_stack(worker, observation, &after, ret);
		return;
	}
	if (after.fit < PF_FIT_UNTESTED) {
		pf_deduce_before(worker->model.scope, observation, leaf, &before);
		if (before.fit > after.fit)
			after = before;
	}
	if (after.fit >= PF_FIT_OTHER_CALL)
		apply_deduction(worker, observation, &after, ret);
	else
		judge_misfit(worker, observation, ret);
}

void pf_judge_no_step(struct pf_worker *worker, const struct pf_observation *observation,
		      struct pf_judgement *ret)
{
	struct pf_deduction deduction;

	pf_deduce_before(worker->model.scope, observation, &worker->leaf, &deduction);
	if (deduction.fit >= PF_FIT_UNTESTED)
		apply_deduction(worker, observation, &deduction, ret);
	else
		pf_judge_sound(&worker->recorded, ret);
}
