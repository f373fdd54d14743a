#include "repair/decide.h"

#include "base/array.h"
#include "repair/audit.h"
#include "repair/build.h"
#include "repair/parameters.h"

/* A second run learns from other samples than the first, so it needs a wide margin to differ. */
#define STILL_PLAUSIBLE 1e-4

static enum pf_reason reason_for(const struct pf_inference *inference, const struct pf_stack *stack)
{
	if (inference->clues->leaf_returned && stack->count == 2)
		return PF_REASON_RET;
	if (stack->count > 1)
		return PF_REASON_SKID_RETURNED;
	return stack->net_calls > 0 ? PF_REASON_SKID_CALLED : PF_REASON_SKID_IN_FRAME;
}

/* A later run may be given it, and then do better than a guess. */
static bool is_awaited(const struct pf_region *region)
{
	return region->kind != PF_REGION_ANONYMOUS && !region->object && !region->is_foreign;
}

/* One that no sample of the lesson touches is no likelier a lost caller than any cold code. */
static const struct pf_region *missing_file(const struct pf_inference *inference)
{
	const struct pf_space *space = inference->observation->space;

	for (size_t i = 0; i < space->count; i++)
		if (space->regions[i].kind == PF_REGION_FILE && is_awaited(&space->regions[i]) &&
		    pf_evidence_is_marked(inference->model->evidence, space->regions[i].binary))
			return &space->regions[i];
	return NULL;
}

/* Whether a call of the stack is taken to lead somewhere for want of anything better. */
static bool has_guessed_call(const struct pf_inference *inference, const struct pf_class *class)
{
	const struct pf_call *calls[PF_MAX_LOST + 1];
	size_t count = pf_bridge_calls(inference->climb, class->likeliest->bridge, calls);
	struct pf_function *callee = inference->leaf->function;

	calls[count] = inference->anchors.items[class->likeliest->anchor].call;
	for (size_t i = 0; count > 0 && i <= count; callee = calls[i++]->function)
		if (!calls[i] ||
		    (pf_link_share(inference->model->scope, calls[i], callee) == 0 &&
		     pf_evidence_count(inference->model->evidence, calls[i], callee) < 1))
			return true;
	return false;
}

/* Code that cannot be read, which the best stack leans on; or a missing file that it steps over. */
static const struct pf_region *unreadable_on_the_way(const struct pf_inference *inference)
{
	const struct pf_class *best = inference->class_count ? &inference->classes[0] : NULL;
	int last = best ? best->likeliest->anchor : inference->anchors.best;

	for (int i = 0; i <= last; i++) {
		const struct pf_anchor *anchor = &inference->anchors.items[i];

		if (anchor->kind == PF_ANCHOR_OPAQUE && (i == last || is_awaited(anchor->region)))
			return anchor->region;
	}

	const struct pf_region *missing = missing_file(inference);

	return missing && best && has_guessed_call(inference, best) ? missing : NULL;
}

/* Code that cannot be read, without which it is not known that the sample is beyond repair. */
static const struct pf_region *unreadable_anywhere(const struct pf_inference *inference)
{
	const struct pf_backtrace *recorded = inference->recorded->backtrace;
	const struct pf_space *space = inference->observation->space;

	if (recorded->count > 1 && !recorded->frames[1].point) {
		struct pf_anchor anchor;

		if (pf_anchor_from_word(space, recorded->frames[1].pc, &anchor) &&
		    anchor.kind == PF_ANCHOR_OPAQUE && !inference->clues->leaf_returned)
			return anchor.region;
	}
	return missing_file(inference);
}

void pf_judge_unreadable(const struct pf_region *region, struct pf_judgement *ret)
{
	ret->reason = pf_reason_unreadable(region);
	ret->missing = region ? region->binary : NULL;
}

void pf_judge_sound(const struct pf_backtrace *recorded, struct pf_judgement *ret)
{
	ret->reason = recorded->is_context ? PF_REASON_CONTEXT_STACK : PF_REASON_SOUND;
	ret->stops_early = !pf_backtrace_is_complete(recorded);
	ret->chance_before = ret->chance_after = ret->stops_early ? 0 : ret->confidence;
	if (recorded->end == PF_END_DUMP && recorded->reach) {
		ret->reason = PF_REASON_DUMP_TOO_SMALL;
		ret->dump_wanted = recorded->reach;
	}
}

/* Sets the reason if the audit finds the model wrong about what this class would change. */
static bool is_distrusted(const struct pf_inference *inference, const struct pf_policy *policy,
			  const struct pf_class *class, struct pf_judgement *ret)
{
	const struct pf_point *recorded_leaf = inference->recorded->backtrace->frames[0].point;
	struct pf_chain captured;
	struct pf_chain repaired;

	/* What is left must be a stack that the sampled function could have had. */
	if (!inference->recorded->is_nearly_coherent || !recorded_leaf ||
	    recorded_leaf->function != inference->leaf->function)
		return false;
	pf_chain_of_capture(inference, &captured);
	pf_chain_of_class(inference, class, &repaired);
	ret->distrusted =
		pf_audit_objection(policy->shares, inference->observation->event, &captured,
				   &repaired, inference->recorded->is_coherent);
	if (ret->distrusted)
		ret->reason = PF_REASON_DISTRUSTED;
	return ret->distrusted;
}

static void judge_broken(const struct pf_inference *inference, const struct pf_ballot *ballot,
			 const struct pf_policy *policy, struct pf_judgement *ret)
{
	ret->reason =
		ret->confidence > 1 - PF_CERTAIN ? PF_REASON_AMBIGUOUS : PF_REASON_NO_EXPLANATION;
	ret->chance_before = ret->chance_after = ballot->recorded;
	if (policy->broken == PF_BROKEN_CUT) {
		pf_build_cut(inference, PF_MAX(PF_CERTAIN, policy->min_confidence), &ret->stack);
		ret->mark = PF_MARK_BROKEN;
		ret->chance_after = 0;
		return;
	}
	if (policy->broken == PF_BROKEN_KEEP || !ballot->count)
		return;

	const struct pf_option *chosen =
		pf_balance_choose(policy->balance, inference->observation->event, ballot);

	ret->mark = PF_MARK_BROKEN;
	if (chosen->is_recorded)
		return;
	pf_build_stack(inference, chosen->class, &ret->stack);
	ret->chance_after = chosen->class->probability;
}

void pf_decide(const struct pf_inference *inference, const struct pf_ballot *ballot,
	       const struct pf_policy *policy, struct pf_judgement *ret)
{
	const struct pf_class *best = ballot->count ? ballot->options[0].class : NULL;

	ret->inferred = true;
	ret->confidence = best ? best->probability : 0;
	if (ballot->recorded >= (policy->was_passed ? STILL_PLAUSIBLE : PF_KEEP_RECORDED) ||
	    (best && ballot->options[0].is_recorded &&
	     ballot->recorded >= policy->min_confidence)) {
		ret->confidence = PF_MIN(ballot->recorded, 1);
		pf_judge_sound(inference->recorded->backtrace, ret);
		return;
	}

	const struct pf_region *unreadable = unreadable_on_the_way(inference);
	/* What an earlier run left for the same reason as this one would, stays left. */
	bool was_left = policy->was_passed &&
			(policy->broken == PF_BROKEN_KEEP || unreadable_anywhere(inference));

	if (!unreadable && best && is_distrusted(inference, policy, best, ret))
		return;
	if (!unreadable && !was_left && best && ret->confidence >= policy->min_confidence) {
		pf_build_stack(inference, best, &ret->stack);
		ret->reason = reason_for(inference, &ret->stack);
		ret->mark = PF_MARK_REPAIRED;
		ret->chance_before = ballot->recorded;
		ret->chance_after = ret->confidence;
		return;
	}
	/* A caller that no later run can read either is the best guess that there will be. */
	if (unreadable && !is_awaited(unreadable) && policy->broken == PF_BROKEN_GUESS)
		unreadable = NULL;
	if (!unreadable)
		unreadable = unreadable_anywhere(inference);
	if (unreadable)
		pf_judge_unreadable(unreadable, ret);
	else
		judge_broken(inference, ballot, policy, ret);
}

void pf_list_hypotheses(const struct pf_inference *inference, struct pf_hypotheses *ret)
{
	struct pf_chain callers;

	ret->count = PF_MIN(inference->class_count, PF_HYPOTHESES_SHOWN);
	for (size_t i = 0; i < ret->count; i++) {
		struct pf_hypothesis *hypothesis = &ret->items[i];

		pf_chain_of_class(inference, &inference->classes[i], &callers);
		*hypothesis = (struct pf_hypothesis){
			.probability = inference->classes[i].probability,
			.lost = callers.lost,
			.count = PF_MIN(callers.count + 1, PF_HYPOTHESIS_FRAMES),
			.pcs[0] = inference->observation->ip,
		};
		for (size_t at = 1; at < hypothesis->count; at++)
			hypothesis->pcs[at] = callers.items[at - 1].pc;
	}
}
