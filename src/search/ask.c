#include "search/ask.h"

#include "base/array.h"
#include "search/queries.h"
#include "unwind/step.h"

#define FRAMES_IN_DOUBT 6

static enum pf_answer_kind after_return(const struct pf_asker *asker,
					const struct pf_late_sample *sample, struct pf_answer *ret)
{
	const struct pf_observation *observation = sample->observation;

	if (pf_deduce_signal_return(observation, &ret->deduction))
		return PF_ANSWER_DEDUCED;
	if (sample->lateness->regime == PF_REGIME_LATE_STACK)
		pf_ask_of_late_dump(asker, sample,
				    observation->capture.regs.value[PF_RSP] -
					    (uint64_t)sample->leaf.insn.amount,
				    ret);
	else
		pf_ask_after_return(asker, sample, ret);
	return PF_ANSWER_INFERRED;
}

/* Whether a dump taken some instructions later cannot have changed the deduced callers. */
static bool is_beyond_doubt(const struct pf_scope *scope, const struct pf_observation *observation,
			    const struct pf_deduction *deduction)
{
	struct pf_backtrace callers;

	if (deduction->fit != PF_FIT_CERTAIN)
		return deduction->fit == PF_FIT_UNTESTED;
	pf_unwind_from(observation->space, &observation->capture, &deduction->caller, &callers);
	for (size_t i = 1; i < PF_MIN(callers.count, FRAMES_IN_DOUBT); i++)
		if (callers.frames[i - 1].point && callers.frames[i].is_return &&
		    pf_fit_of_return(scope, observation->space, callers.frames[i].pc,
				     callers.frames[i - 1].point->function) < PF_FIT_UNTESTED)
			return false;
	return callers.end != PF_END_BROKEN;
}

static enum pf_answer_kind with_late_dump(const struct pf_asker *asker,
					  const struct pf_late_sample *sample,
					  struct pf_answer *ret)
{
	const struct pf_posterior *posterior = &ret->posterior;

	if (is_beyond_doubt(asker->model->scope, sample->observation, &ret->deduction))
		return PF_ANSWER_DEDUCED;
	pf_ask_of_late_dump(asker, sample, ret->deduction.caller.value[PF_RSP], ret);
	return ret->deduction.fit < PF_FIT_UNTESTED ||
			       (posterior->count && posterior->classes[0].likeliest->stack.call)
		       ? PF_ANSWER_INFERRED
		       : PF_ANSWER_DEDUCED;
}

/*
 * Neither before nor after the instruction does the stack lead to a call. This one sample may have
 * skidded further; or the code plays tricks with its stack, and nothing is known to be wrong.
 */
static enum pf_answer_kind misfit(const struct pf_asker *asker, const struct pf_late_sample *sample,
				  struct pf_answer *ret)
{
	if (sample->unwound.count == 1 &&
	    pf_ask_after_skid(asker, sample, ret) == PF_ANSWER_UNDECODABLE)
		return PF_ANSWER_UNDECODABLE;
	return PF_ANSWER_MISFIT;
}

static bool switches_stack(const struct pf_leaf *leaf)
{
	return leaf->insn.effect == PF_EFFECT_RSP_OTHER &&
	       leaf->vaddr + leaf->insn.len ==
		       leaf->function->start + pf_function_summary(leaf->function)->switch_end;
}

static enum pf_answer_kind after_one_step(const struct pf_asker *asker,
					  const struct pf_late_sample *sample,
					  struct pf_answer *ret)
{
	const struct pf_observation *observation = sample->observation;
	const struct pf_scope *scope = asker->model->scope;
	const struct pf_leaf *leaf = &sample->leaf;
	struct pf_deduction *after = &ret->deduction;
	struct pf_deduction before;

	if (leaf->insn.len == 0)
		return PF_ANSWER_UNDECODABLE;
	if (leaf->insn.transfer == PF_TRANSFER_RETURN)
		return after_return(asker, sample, ret);
	pf_deduce_after(scope, observation, leaf, after);
	/* With its register at hand, the row must want a slot below RSP. */
	if (after->fit == PF_FIT_NO_REGISTER)
		return pf_has_reg(&observation->capture.regs, leaf->row->cfa_reg) &&
				       leaf->row->cfa_kind != PF_CFA_OFFSET
			       ? misfit(asker, sample, ret)
			       : PF_ANSWER_NO_REGISTER;
	if (switches_stack(leaf) && !after->is_root && !after->is_stale)
		return PF_ANSWER_SWITCHED;
	if (sample->lateness->regime == PF_REGIME_LATE_STACK)
		return with_late_dump(asker, sample, ret);
	if (after->fit < PF_FIT_UNTESTED) {
		pf_deduce_before(scope, observation, leaf, &before);
		if (before.fit > after->fit)
			*after = before;
	}
	return after->fit >= PF_FIT_OTHER_CALL ? PF_ANSWER_DEDUCED : misfit(asker, sample, ret);
}

static enum pf_answer_kind of_chain(const struct pf_asker *asker,
				    const struct pf_late_sample *sample, struct pf_answer *ret)
{
	if (pf_row_is_root(sample->leaf.row) && sample->observation->chain_count == 1)
		return PF_ANSWER_AS_RECORDED;
	if (!sample->has_start)
		return pf_ask_of_chain(asker, sample, ret);
	if (sample->start.has_returned ||
	    (sample->start.state && pf_has_frame_pointer(*sample->start.state)))
		return PF_ANSWER_DEDUCED_CHAIN;
	return pf_ask_of_skipped_caller(asker, sample, sample->start.pc, ret);
}

static enum pf_answer_kind by_regime(const struct pf_asker *asker,
				     const struct pf_late_sample *sample, struct pf_answer *ret)
{
	if (pf_late_sample_has_chain(sample))
		return of_chain(asker, sample, ret);
	if (pf_late_sample_has_own_ip(sample))
		return pf_ask_with_own_ip(asker, sample, ret);
	if (sample->lateness->regime == PF_REGIME_LONG_SKID)
		return pf_ask_after_skid(asker, sample, ret);
	if (sample->observation->exact_ip)
		return after_one_step(asker, sample, ret);
	/* Without EXACT_IP, PEBS reports the next instruction, so only the CFI can be at fault. */
	pf_deduce_before(asker->model->scope, sample->observation, &sample->leaf, &ret->deduction);
	return ret->deduction.fit >= PF_FIT_UNTESTED ? PF_ANSWER_DEDUCED : PF_ANSWER_AS_RECORDED;
}

void pf_answer_for(const struct pf_asker *asker, const struct pf_late_sample *sample,
		   struct pf_answer *ret)
{
	ret->chance = 1;
	ret->has_posterior = false;
	ret->kind = by_regime(asker, sample, ret);
}
