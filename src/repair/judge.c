#include "repair/judge.h"

#include "learn/precedents.h"
#include "repair/deduced.h"
#include "repair/earlier.h"
#include "repair/unchanged.h"

/* A stack that agrees with itself is right if it starts in the sampled function. */
static void judge_self_consistent(const struct pf_inquiry *inquiry, enum pf_reason reason,
				  struct pf_judgement *ret)
{
	const struct pf_observation *observation = inquiry->observation;
	uint64_t start = pf_inquiry_stack_ip(inquiry);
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
static bool is_left_alone(const struct pf_policy *policy, const struct pf_inquiry *inquiry,
			  struct pf_judgement *ret)
{
	const struct pf_observation *observation = inquiry->observation;
	const struct pf_scope *scope = inquiry->model.scope;
	bool is_chain = inquiry->lateness->regime == PF_REGIME_LATE_CHAIN;
	bool is_kept = !inquiry->lateness->realigns;

	if (!pf_inquiry_has_stack(inquiry)) {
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
	} else if (!pf_inquiry_is_late(inquiry)) {
		judge_self_consistent(inquiry, PF_REASON_SOUND, ret);
	} else if (pf_inquiry_has_own_ip(inquiry) && is_kept) {
		judge_self_consistent(inquiry,
				      is_chain ? PF_REASON_LATE_CHAIN : PF_REASON_FIXED_IBS, ret);
	} else {
		return false;
	}
	return true;
}

static void judge_switched(const struct pf_policy *policy, const struct pf_inquiry *inquiry,
			   struct pf_judgement *ret)
{
	ret->reason = PF_REASON_OTHER_STACK;
	if (policy->broken != PF_BROKEN_GUESS)
		return;
	ret->confidence = ret->chance_after = pf_precedents_draw(
		&policy->notes->precedents, inquiry->observation, &inquiry->leaf, &ret->stack);
	ret->inferred = true;
	ret->mark = ret->stack.count ? PF_MARK_BROKEN : PF_MARK_NONE;
}

/* Nothing is known to be wrong with it, so it is changed only for a whole other stack. */
static void judge_misfit(const struct pf_policy *policy, struct pf_inquiry *inquiry,
			 struct pf_judgement *ret)
{
	ret->reason = PF_REASON_NO_EXPLANATION;
	if (inquiry->has_posterior)
		pf_decide(policy, inquiry, ret);
	if ((ret->mark == PF_MARK_NONE || ret->stack.is_cut) &&
	    pf_reason_verdict(ret->reason) != PF_UNCHECKED) {
		ret->reason = PF_REASON_NO_EXPLANATION;
		ret->mark = PF_MARK_NONE;
		ret->chance_before = ret->chance_after = 0;
	}
}

static void judge_unmarked(const struct pf_policy *policy, struct pf_inquiry *inquiry,
			   struct pf_judgement *ret)
{
	struct pf_policy own = *policy;

	if (is_left_alone(policy, inquiry, ret))
		return;
	if (!pf_inquiry_begin(inquiry)) {
		pf_judge_unreadable(inquiry->leaf.region, ret);
		return;
	}
	if (pf_earlier_has_settled(inquiry, &own, ret))
		return;
	switch (pf_inquire(inquiry, true)) {
	case PF_ANSWER_AS_RECORDED:
		ret->confidence = inquiry->chance;
		ret->inferred = inquiry->chance < 1;
		pf_judge_sound(&inquiry->unwound, ret);
		break;
	case PF_ANSWER_DEDUCED:
		pf_judge_deduced(inquiry, ret);
		break;
	case PF_ANSWER_INFERRED:
		pf_decide(&own, inquiry, ret);
		break;
	case PF_ANSWER_SWITCHED:
		judge_switched(&own, inquiry, ret);
		break;
	case PF_ANSWER_MISFIT:
		judge_misfit(&own, inquiry, ret);
		break;
	case PF_ANSWER_UNREADABLE:
		pf_judge_unreadable(inquiry->obstacle, ret);
		break;
	case PF_ANSWER_UNDECODABLE:
		ret->reason = PF_REASON_UNDECODABLE;
		break;
	case PF_ANSWER_NO_REGISTER:
		ret->reason = PF_REASON_MISSING_REGISTER;
		break;
	case PF_ANSWER_NO_FRAME_POINTER:
		ret->reason = PF_REASON_NO_FRAME_POINTER;
		judge_without_frame_pointers(inquiry->obstacle, ret);
		break;
	}
	if (ret->reason == PF_REASON_NO_EXPLANATION && ret->mark == PF_MARK_NONE &&
	    own.broken != PF_BROKEN_KEEP && !inquiry->observation->chain_count)
		pf_cut_stray_into_data(inquiry->observation->space, &inquiry->unwound, ret);
	ret->needs_statement = pf_later_needs_statement(inquiry, ret);
}

void pf_judge(const struct pf_policy *policy, struct pf_inquiry *inquiry, struct pf_judgement *ret)
{
	if (pf_earlier_has_written(inquiry, ret))
		return;
	judge_unmarked(policy, inquiry, ret);
	pf_earlier_restate(inquiry->observation, ret);
}
