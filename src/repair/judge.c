#include "repair/judge.h"

#include "learn/precedents.h"
#include "repair/deduced.h"
#include "repair/earlier.h"
#include "repair/unchanged.h"
#include "search/ask.h"

/* A stack that agrees with itself is right if it starts in the sampled function. */
static void judge_self_consistent(const struct pf_late_sample *sample, enum pf_reason reason,
				  struct pf_judgement *ret)
{
	const struct pf_observation *observation = sample->observation;
	uint64_t start = pf_late_sample_stack_ip(sample);
	const struct pf_region *region = pf_space_find(observation->space, start);
	const struct pf_function *function =
		region && region->object ? pf_function_at(region->object, start - region->bias)
					 : NULL;

	ret->reason = reason;
	ret->starts_elsewhere =
		function ? !pf_function_covers(function, observation->ip - region->bias)
			 : region != pf_space_find(observation->space, observation->ip);
	ret->chance_before = ret->chance_after = function && !ret->starts_elsewhere;
}

static void judge_without_frame_pointers(const struct pf_region *region, struct pf_judgement *ret)
{
	ret->lacks_frame_pointers = true;
	ret->missing = region ? region->binary : NULL;
	ret->chance_before = ret->chance_after = 0;
}

/* True if the sample's own fields say that it is not to be changed. */
static bool is_left_alone(const struct pf_policy *policy, const struct pf_scope *scope,
			  const struct pf_late_sample *sample, struct pf_judgement *ret)
{
	const struct pf_observation *observation = sample->observation;
	bool is_chain = pf_late_sample_has_chain(sample);
	bool is_kept = !sample->lateness->realigns;

	if (!pf_late_sample_has_stack(sample)) {
		bool has_some =
			observation->capture.dump_len >= PF_WORD && observation->capture.regs.known;

		ret->reason = has_some	 ? PF_REASON_MISSING_REGISTER
			      : is_chain ? PF_REASON_LATE_CHAIN
					 : PF_REASON_NO_STACK;
	} else if (is_chain && pf_notes_count(policy->notes, scope, PF_REMARK_FRAMELESS) >
				       pf_notes_count(policy->notes, scope, PF_REMARK_FRAMED)) {
		ret->reason = is_kept ? PF_REASON_LATE_CHAIN : PF_REASON_NO_FRAME_POINTER;
		judge_without_frame_pointers(pf_space_find(observation->space, observation->ip),
					     ret);
	} else if (!pf_late_sample_is_late(sample)) {
		judge_self_consistent(sample, PF_REASON_SOUND, ret);
	} else if (pf_late_sample_has_own_ip(sample) && is_kept) {
		judge_self_consistent(sample, is_chain ? PF_REASON_LATE_CHAIN : PF_REASON_FIXED_IBS,
				      ret);
	} else {
		return false;
	}
	return true;
}

static void judge_switched(const struct pf_policy *policy, const struct pf_late_sample *sample,
			   struct pf_judgement *ret)
{
	ret->reason = PF_REASON_OTHER_STACK;
	if (policy->broken != PF_BROKEN_GUESS)
		return;
	ret->confidence = ret->chance_after = pf_precedents_draw(
		&policy->notes->precedents, sample->observation, &sample->leaf, &ret->stack);
	ret->inferred = true;
	ret->mark = ret->stack.count ? PF_MARK_BROKEN : PF_MARK_NONE;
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
	const struct pf_asker asker = { &context->model, policy->posteriors };
	const struct pf_answer *answer = &context->answer;
	struct pf_late_sample *sample = &context->sample;
	struct pf_policy own = *policy;

	if (is_left_alone(policy, context->model.scope, sample, ret))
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
	case PF_ANSWER_INFERRED:
		pf_decide(&own, context, ret);
		break;
	case PF_ANSWER_SWITCHED:
		judge_switched(&own, sample, ret);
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
		ret->reason = PF_REASON_NO_FRAME_POINTER;
		judge_without_frame_pointers(answer->obstacle, ret);
		break;
	}
	if (ret->reason == PF_REASON_NO_EXPLANATION && ret->mark == PF_MARK_NONE &&
	    own.broken != PF_BROKEN_KEEP && !sample->observation->chain_count)
		pf_cut_stray_into_data(sample->observation->space, &sample->unwound, ret);
	ret->needs_statement = pf_later_needs_statement(sample, ret);
}

void pf_judge(const struct pf_policy *policy, struct pf_context *context, struct pf_judgement *ret)
{
	if (pf_earlier_has_written(&context->sample, ret))
		return;
	judge_unmarked(policy, context, ret);
	pf_earlier_restate(context->sample.observation, ret);
}
