#include "repair/judge.h"

#include "learn/precedents.h"
#include "repair/chains.h"
#include "repair/deduced.h"
#include "repair/earlier.h"
#include "repair/unchanged.h"
#include "search/ask.h"

/* A stack that agrees with itself is right if it starts in the sampled function. */
static void judge_self_consistent(const struct pf_late_sample *sample, enum pf_reason reason,
				  struct pf_judgement *ret)
{
	struct pf_leaf leaf;

	ret->reason = reason;
	ret->starts_elsewhere = pf_starts_elsewhere(sample);
	ret->chance_before = ret->chance_after =
		!ret->starts_elsewhere &&
		pf_leaf_find(sample->observation->space, sample->observation->ip, &leaf);
}

/* True if the sample's own fields say that it is not to be changed. */
static bool is_left_alone(struct pf_late_sample *sample, struct pf_judgement *ret)
{
	const struct pf_capture *capture = &sample->observation->capture;

	if (!pf_late_sample_has_stack(sample)) {
		ret->reason = capture->dump_len >= PF_WORD && capture->regs.known
				      ? PF_REASON_MISSING_REGISTER
				      : PF_REASON_NO_STACK;
	} else if (!pf_late_sample_is_late(sample)) {
		judge_self_consistent(sample, PF_REASON_SOUND, ret);
	} else if (!pf_late_sample_has_own_ip(sample) || sample->lateness->realigns) {
		return false;
	} else if (pf_late_sample_has_chain(sample)) {
		pf_late_sample_read(sample);
		pf_judge_chain_as_recorded(sample, ret);
	} else {
		judge_self_consistent(sample, PF_REASON_FIXED_IBS, ret);
	}
	return true;
}

/* All of it is laid out below the dump. */
static void lay_out_below(const struct pf_observation *observation, const struct pf_precedent *lent,
			  struct pf_stack *ret)
{
	*ret = (struct pf_stack){ .count = lent->count,
				  .caller = observation->capture.regs,
				  .is_lent = true };
	for (size_t i = 0; i < lent->count; i++)
		ret->frames[i] = (struct pf_stack_frame){
			i ? lent->callers[i - 1].pc : observation->ip,
			observation->capture.regs.value[PF_RSP] - lent->callers[i].below_root,
		};
	pf_set_reg(&ret->caller, PF_RIP, lent->callers[lent->count - 1].pc);
}

/* For a sample whose own stack says nothing. False if there is none to lend. */
static bool lend_stack(const struct pf_policy *policy, const struct pf_late_sample *sample,
		       struct pf_judgement *ret)
{
	const struct pf_observation *observation = sample->observation;
	const struct pf_leaf *leaf = &sample->leaf;
	bool has_chain = pf_late_sample_has_chain(sample);
	double chance = 0;
	const struct pf_precedent *lent =
		pf_precedents_draw(&policy->notes->precedents, observation,
				   leaf->function->start + leaf->region->bias, &chance);

	if (!lent || policy->broken != PF_BROKEN_GUESS ||
	    (!has_chain && lent->count > PF_MAX_LOST + 1))
		return false;
	*ret = (struct pf_judgement){ .reason = has_chain ? PF_REASON_AMBIGUOUS
							  : PF_REASON_OTHER_STACK,
				      .inferred = true,
				      .confidence = chance,
				      .chance_after = chance,
				      .mark = PF_MARK_BROKEN,
				      .stack = { .count = 1, .frames[0].pc = observation->ip },
				      .lent = has_chain ? lent : NULL };
	if (!has_chain)
		lay_out_below(observation, lent, &ret->stack);
	return true;
}

/* Nothing is known to be wrong with it, so it is changed only for a whole other stack. */
static void judge_misfit(const struct pf_policy *policy, const struct pf_context *context,
			 struct pf_judgement *ret)
{
	ret->reason = PF_REASON_NO_EXPLANATION;
	if (context->answer.has_posterior)
		pf_decide(policy, context, ret);
	if ((ret->mark == PF_MARK_NONE || ret->stack.is_cut) &&
	    pf_reason_verdict(ret->reason) != PF_UNCHECKED) {
		ret->reason = PF_REASON_NO_EXPLANATION;
		ret->mark = PF_MARK_NONE;
		ret->chance_before = ret->chance_after = 0;
	}
}

static void judge_unmarked(const struct pf_policy *policy, struct pf_context *context,
			   struct pf_judgement *ret)
{
	const struct pf_asker asker = { &context->model, policy->posteriors,
					&policy->review->tilts };
	const struct pf_answer *answer = &context->answer;
	struct pf_late_sample *sample = &context->sample;
	struct pf_policy own = *policy;

	if (is_left_alone(sample, ret))
		return;
	if (!pf_late_sample_read(sample)) {
		pf_judge_unreadable(sample->leaf.region, ret);
		return;
	}
	if (pf_earlier_has_settled(context->model.scope, sample, &own, ret))
		return;
	pf_answer_for(&asker, sample, &context->answer);
	switch (answer->kind) {
	case PF_ANSWER_AS_RECORDED:
		ret->confidence = answer->chance;
		ret->inferred = answer->chance < 1;
		pf_judge_sound(&sample->unwound, ret);
		break;
	case PF_ANSWER_DEDUCED:
		pf_judge_deduced(sample, &answer->deduction, ret);
		break;
	case PF_ANSWER_DEDUCED_CHAIN:
		pf_judge_deduced_chain(sample, ret);
		break;
	case PF_ANSWER_INFERRED:
		pf_decide(&own, context, ret);
		break;
	case PF_ANSWER_SWITCHED:
		if (!lend_stack(&own, sample, ret))
			ret->reason = PF_REASON_OTHER_STACK;
		break;
	case PF_ANSWER_MISFIT:
		judge_misfit(&own, context, ret);
		break;
	case PF_ANSWER_UNREADABLE:
		pf_judge_unreadable(answer->obstacle, ret);
		break;
	case PF_ANSWER_UNDECODABLE:
		ret->reason = PF_REASON_UNDECODABLE;
		break;
	case PF_ANSWER_NO_REGISTER:
		ret->reason = PF_REASON_MISSING_REGISTER;
		break;
	case PF_ANSWER_NO_FRAME_POINTER:
		if (pf_kind_is_skid(answer->query.kind) && lend_stack(&own, sample, ret))
			break;
		ret->reason = PF_REASON_NO_FRAME_POINTER;
		pf_judge_without_frame_pointers(answer->obstacle, ret);
		break;
	}
	if (ret->reason == PF_REASON_NO_EXPLANATION && ret->mark == PF_MARK_NONE &&
	    own.broken != PF_BROKEN_KEEP && !sample->observation->chain_count)
		pf_cut_stray_into_data(sample->observation->space, &sample->unwound, ret);
	ret->needs_statement = pf_later_needs_statement(sample, ret);
}

/* They are the interrupt's, so perf would show them under a sample that never entered them. */
static void drop_kernel_frames(struct pf_judgement *judgement)
{
	if (judgement->mark == PF_MARK_NONE &&
	    pf_reason_verdict(judgement->reason) == PF_CONSISTENT) {
		judgement->reason = PF_REASON_KERNEL_FRAMES;
		judgement->mark = PF_MARK_REPAIRED;
	}
	judgement->drops_kernel_frames = judgement->mark != PF_MARK_NONE;
	judgement->chance_before = 0;
}

void pf_judge(const struct pf_policy *policy, struct pf_context *context, struct pf_judgement *ret)
{
	const struct pf_late_sample *sample = &context->sample;
	bool has_chain = pf_late_sample_has_chain(sample) && pf_late_sample_has_stack(sample);

	if (pf_earlier_has_written(sample, ret))
		return;
	judge_unmarked(policy, context, ret);
	has_chain &= !ret->lent;
	if (has_chain && sample->lateness->realigns &&
	    (policy->broken != PF_BROKEN_KEEP || pf_reason_verdict(ret->reason) != PF_BROKEN))
		pf_trim_chain(sample, ret);
	if (sample->observation->has_kernel_frames && sample->lateness->realigns)
		drop_kernel_frames(ret);
	if (has_chain)
		pf_note_lost_callers(sample, ret);
	pf_earlier_restate(sample->observation, ret);
}
