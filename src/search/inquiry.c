#include "search/inquiry.h"

#include <stdlib.h>

#include "base/array.h"
#include "model/forecast.h"
#include "search/chain.h"
#include "search/queries.h"
#include "unwind/step.h"

#define FRAMES_IN_DOUBT 6

struct pf_inquiry *pf_inquiry_create(void)
{
	struct pf_inquiry *inquiry = calloc(1, sizeof(*inquiry));

	if (inquiry && (inquiry->model.scratch = pf_path_scratch_create()))
		return inquiry;
	free(inquiry);
	return NULL;
}

void pf_inquiry_destroy(struct pf_inquiry *inquiry)
{
	if (inquiry)
		pf_path_scratch_destroy(inquiry->model.scratch);
	free(inquiry);
}

bool pf_inquiry_has_stack(const struct pf_inquiry *inquiry)
{
	if (inquiry->lateness->regime == PF_REGIME_LATE_CHAIN)
		return inquiry->observation->chain_count;
	return pf_capture_can_unwind(&inquiry->observation->capture);
}

uint64_t pf_inquiry_stack_ip(const struct pf_inquiry *inquiry)
{
	return inquiry->lateness->regime == PF_REGIME_LATE_CHAIN
		       ? pf_chain_entry(inquiry->observation, 0)
		       : inquiry->observation->capture.regs.value[PF_RIP];
}

bool pf_inquiry_has_own_ip(const struct pf_inquiry *inquiry)
{
	return pf_regime_needs_realigning(inquiry->lateness->regime) ||
	       pf_inquiry_stack_ip(inquiry) != inquiry->observation->ip;
}

bool pf_inquiry_is_late(const struct pf_inquiry *inquiry)
{
	/* IBS without a valid IP of its own reports the interrupt's. */
	if (pf_source_is_ibs(inquiry->lateness->source) ||
	    inquiry->lateness->regime == PF_REGIME_FIXED_IBS)
		return inquiry->observation->exact_ip;
	return !pf_inquiry_has_own_ip(inquiry);
}

bool pf_inquiry_begin(struct pf_inquiry *inquiry)
{
	const struct pf_observation *observation = inquiry->observation;

	if (!pf_leaf_find(observation->space, observation->ip, &inquiry->leaf))
		return false;
	if (inquiry->lateness->regime == PF_REGIME_LATE_CHAIN)
		pf_backtrace_of_chain(observation, &inquiry->unwound);
	else
		pf_unwind(observation->space, &observation->capture, &inquiry->unwound);
	return true;
}

static enum pf_answer after_return(struct pf_inquiry *inquiry)
{
	const struct pf_observation *observation = inquiry->observation;

	if (pf_deduce_signal_return(observation, &inquiry->deduction))
		return PF_ANSWER_DEDUCED;
	if (inquiry->lateness->regime == PF_REGIME_LATE_STACK)
		pf_ask_of_late_dump(inquiry, observation->capture.regs.value[PF_RSP] -
						     (uint64_t)inquiry->leaf.insn.amount);
	else
		pf_ask_after_return(inquiry);
	return PF_ANSWER_INFERRED;
}

/* Whether a dump taken some instructions later cannot have changed the deduced callers. */
static bool is_beyond_doubt(struct pf_inquiry *inquiry)
{
	const struct pf_observation *observation = inquiry->observation;
	struct pf_backtrace *callers = &inquiry->deduced;

	if (inquiry->deduction.fit != PF_FIT_CERTAIN)
		return inquiry->deduction.fit == PF_FIT_UNTESTED;
	pf_unwind_from(observation->space, &observation->capture, &inquiry->deduction.caller,
		       callers);
	for (size_t i = 1; i < PF_MIN(callers->count, FRAMES_IN_DOUBT); i++)
		if (callers->frames[i - 1].point && callers->frames[i].is_return &&
		    pf_fit_of_return(inquiry->model.scope, observation->space,
				     callers->frames[i].pc,
				     callers->frames[i - 1].point->function) < PF_FIT_UNTESTED)
			return false;
	return callers->end != PF_END_BROKEN;
}

static enum pf_answer with_late_dump(struct pf_inquiry *inquiry)
{
	const struct pf_posterior *posterior = &inquiry->posterior;

	if (is_beyond_doubt(inquiry))
		return PF_ANSWER_DEDUCED;
	pf_ask_of_late_dump(inquiry, inquiry->deduction.caller.value[PF_RSP]);
	return inquiry->deduction.fit < PF_FIT_UNTESTED ||
			       (posterior->count && posterior->classes[0].likeliest->stack.call)
		       ? PF_ANSWER_INFERRED
		       : PF_ANSWER_DEDUCED;
}

/*
 * Neither before nor after the instruction does the stack lead to a call. This one sample may have
 * skidded further; or the code plays tricks with its stack, and nothing is known to be wrong.
 */
static enum pf_answer misfit(struct pf_inquiry *inquiry, bool has_time)
{
	if (inquiry->unwound.count == 1 &&
	    pf_ask_after_skid(inquiry, has_time) == PF_ANSWER_UNDECODABLE)
		return PF_ANSWER_UNDECODABLE;
	return PF_ANSWER_MISFIT;
}

static bool switches_stack(const struct pf_leaf *leaf)
{
	return leaf->insn.effect == PF_EFFECT_RSP_OTHER &&
	       leaf->vaddr + leaf->insn.len ==
		       leaf->function->start + pf_function_flow(leaf->function)->switch_end;
}

static enum pf_answer after_one_step(struct pf_inquiry *inquiry, bool has_time)
{
	const struct pf_observation *observation = inquiry->observation;
	const struct pf_leaf *leaf = &inquiry->leaf;
	struct pf_deduction *after = &inquiry->deduction;
	struct pf_deduction before;

	if (leaf->insn.len == 0)
		return PF_ANSWER_UNDECODABLE;
	if (leaf->insn.transfer == PF_TRANSFER_RETURN)
		return after_return(inquiry);
	pf_deduce_after(inquiry->model.scope, observation, leaf, after);
	/* With its register at hand, the row must want a slot below RSP. */
	if (after->fit == PF_FIT_NO_REGISTER)
		return pf_has_reg(&observation->capture.regs, leaf->row->cfa_reg) &&
				       leaf->row->cfa_kind != PF_CFA_OFFSET
			       ? misfit(inquiry, has_time)
			       : PF_ANSWER_NO_REGISTER;
	if (switches_stack(leaf) && !after->is_root && !after->is_stale)
		return PF_ANSWER_SWITCHED;
	if (inquiry->lateness->regime == PF_REGIME_LATE_STACK)
		return with_late_dump(inquiry);
	if (after->fit < PF_FIT_UNTESTED) {
		pf_deduce_before(inquiry->model.scope, observation, leaf, &before);
		if (before.fit > after->fit)
			*after = before;
	}
	return after->fit >= PF_FIT_OTHER_CALL ? PF_ANSWER_DEDUCED : misfit(inquiry, has_time);
}

enum pf_answer pf_inquire(struct pf_inquiry *inquiry, bool has_time)
{
	inquiry->chance = 1;
	if (inquiry->lateness->regime == PF_REGIME_LATE_CHAIN)
		return pf_ask_of_chain(inquiry);
	if (pf_inquiry_has_own_ip(inquiry))
		return pf_ask_with_own_ip(inquiry, has_time);
	if (inquiry->lateness->regime == PF_REGIME_LONG_SKID)
		return pf_ask_after_skid(inquiry, has_time);
	if (inquiry->observation->exact_ip)
		return after_one_step(inquiry, has_time);
	/* Without EXACT_IP, PEBS reports the next instruction, so only the CFI can be at fault. */
	pf_deduce_before(inquiry->model.scope, inquiry->observation, &inquiry->leaf,
			 &inquiry->deduction);
	return inquiry->deduction.fit >= PF_FIT_UNTESTED ? PF_ANSWER_DEDUCED
							 : PF_ANSWER_AS_RECORDED;
}
