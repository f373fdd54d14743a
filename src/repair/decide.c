#include "repair/decide.h"

#include "base/array.h"
#include "repair/audit.h"
#include "repair/build.h"
#include "repair/doubt.h"
#include "repair/opinion.h"
#include "repair/unchanged.h"

/* The frames of a cut are at least this likely. */
#define CERTAIN 0.98F
/* Below this the true stack was surely not found, as when the skid switched stacks in a callee. */
#define LEAST_CHANCE_FOUND 0.05

static enum pf_reason reason_for(const struct pf_context *context, const struct pf_class *class,
				 const struct pf_stack *stack)
{
	if (context->answer.query.has_returned && stack->count == 2)
		return PF_REASON_RET;
	if (class->likeliest->stack.call || stack->net_calls < 0)
		return PF_REASON_SKID_RETURNED;
	if (stack->count > 1)
		return PF_REASON_SKIPPED_CALLER;
	return stack->net_calls > 0 ? PF_REASON_SKID_CALLED : PF_REASON_SKID_IN_FRAME;
}

/* A later run may be given it, and then do better than a guess. */
static bool is_awaited(const struct pf_region *region)
{
	return region->kind != PF_REGION_ANONYMOUS && !region->object && !region->is_foreign;
}

/*
 * One that no sample of the training set touches is no likelier a lost caller than any cold code. A
 * chain has no stale entries, so code that is not on it cannot be why it is in doubt.
 */
static const struct pf_region *missing_file(const struct pf_policy *policy,
					    const struct pf_context *context)
{
	const struct pf_space *space = context->sample.observation->space;

	if (pf_late_sample_has_chain(&context->sample) && context->answer.posterior.count)
		return NULL;
	for (size_t i = 0; i < space->count; i++)
		if (space->regions[i].kind == PF_REGION_FILE && is_awaited(&space->regions[i]) &&
		    pf_notes_count(policy->notes, space->regions[i].binary, PF_REMARK_TOUCHED))
			return &space->regions[i];
	return NULL;
}

/* Whether a call of the stack is taken to lead somewhere for want of anything better. */
static bool has_guessed_call(const struct pf_context *context, const struct pf_class *class)
{
	const struct pf_call *calls[PF_MAX_LOST + 1];
	size_t count = pf_hypothesis_calls(&context->answer.query, &class->likeliest->stack, calls);
	struct pf_function *callee = context->sample.leaf.function;

	for (size_t i = 0; count > 0 && i <= count; callee = calls[i++]->function)
		if (!calls[i] || (pf_link_share(context->model.scope, calls[i], callee) == 0 &&
				  !pf_counts_have_seen(context->model.counts, calls[i], callee)))
			return true;
	return false;
}

/* Code that cannot be read, which the best stack leans on; or a missing file that it steps over. */
static const struct pf_region *unreadable_on_the_way(const struct pf_policy *policy,
						     const struct pf_context *context)
{
	const struct pf_class *best =
		context->answer.posterior.count ? &context->answer.posterior.classes[0] : NULL;
	int last = best ? best->likeliest->stack.anchor : context->answer.query.anchors.best;

	for (int i = 0; i <= last; i++) {
		const struct pf_anchor *anchor = &context->answer.query.anchors.items[i];

		if (anchor->to.kind != PF_RETURN_TO_OPAQUE)
			continue;

		/* The vdso calls no other object, so only a skid can leave a live frame of it here.
		 */
		bool is_stale = context->answer.query.kind == PF_QUERY_RETURN &&
				anchor->to.region->kind == PF_REGION_VDSO;

		if (i == last || (is_awaited(anchor->to.region) && !is_stale))
			return anchor->to.region;
	}

	const struct pf_region *missing = missing_file(policy, context);

	return missing && best && has_guessed_call(context, best) ? missing : NULL;
}

/* Code that cannot be read, without which it is not known that the sample is beyond repair. */
static const struct pf_region *unreadable_anywhere(const struct pf_policy *policy,
						   const struct pf_context *context)
{
	const struct pf_backtrace *recorded = &context->sample.unwound;
	const struct pf_space *space = context->sample.observation->space;

	if (pf_late_sample_has_chain(&context->sample) && context->answer.posterior.count)
		return NULL;
	if (recorded->count > 1 && !recorded->frames[1].point) {
		struct pf_return found;

		if (pf_return_from_word(space, recorded->frames[1].pc, &found) &&
		    found.kind == PF_RETURN_TO_OPAQUE && !pf_follows_no_call(&found) &&
		    !context->answer.query.has_returned)
			return found.region;
	}
	return missing_file(policy, context);
}

/* Sets the reason if the audit finds the model wrong about what this class would change. */
static bool is_distrusted(const struct pf_context *context, const struct pf_policy *policy,
			  const struct pf_class *class, struct pf_judgement *ret)
{
	const struct pf_point *recorded_leaf = context->sample.unwound.frames[0].point;
	struct pf_callers recorded;
	struct pf_callers repaired;

	/* What is left must be a stack that the sampled function could have had. */
	if (!context->answer.query.recorded.is_nearly_coherent || !recorded_leaf ||
	    recorded_leaf->function != context->sample.leaf.function)
		return false;
	pf_callers_to_keep(&context->model, &context->answer.query, &recorded);
	pf_callers_of(&context->answer.query, &class->likeliest->stack, &repaired);
	ret->distrusted =
		pf_audit_objection(policy->shares, context->sample.observation->event, &recorded,
				   &repaired, context->answer.query.recorded.is_coherent);
	if (ret->distrusted)
		ret->reason = PF_REASON_DISTRUSTED;
	return ret->distrusted;
}

static double chance_found(const struct pf_posterior *posterior)
{
	double sum = 0;

	for (size_t i = 0; i < posterior->count; i++)
		sum += posterior->classes[i].probability;
	return sum;
}

static void judge_broken(const struct pf_context *context, const struct pf_choices *choices,
			 const struct pf_policy *policy, struct pf_judgement *ret)
{
	ret->reason =
		ret->confidence > 1 - CERTAIN ? PF_REASON_AMBIGUOUS : PF_REASON_NO_EXPLANATION;
	ret->chance_before = ret->chance_after = choices->recorded;
	if (policy->broken == PF_BROKEN_CUT) {
		pf_build_cut(&context->answer, PF_MAX(CERTAIN, policy->min_confidence),
			     &ret->stack);
		ret->mark = PF_MARK_BROKEN;
		ret->chance_after = 0;
		return;
	}
	if (policy->broken == PF_BROKEN_KEEP || !choices->count)
		return;

	const struct pf_choice *chosen =
		pf_balance_choose(policy->review, context->sample.observation->event, choices);

	ret->mark = PF_MARK_BROKEN;
	if (chosen->odds.is_recorded ||
	    (chance_found(&context->answer.posterior) < LEAST_CHANCE_FOUND &&
	     context->sample.unwound.end != PF_END_BROKEN))
		return;
	pf_build_stack(&context->answer.query, chosen->class, &ret->stack);
	pf_list_doubts(&context->answer, choices, chosen, &ret->doubts);
	ret->chance_after = chosen->class->probability;
}

static void list_choices(const struct pf_policy *policy, const struct pf_context *context,
			 struct pf_choices *ret)
{
	bool is_long = pf_kind_is_skid(context->answer.query.kind);
	double usual = is_long ? PF_LONG_SKID_CONFIDENCE : PF_ONE_STEP_CONFIDENCE;

	pf_choices_of(&context->answer, policy->min_confidence < 0 ? usual : policy->min_confidence,
		      ret);
}

/* Each as often as it is likely. The best alone would leave out a caller that is always second. */
static const struct pf_class *drawn_by_lot(const struct pf_choices *choices)
{
	const struct pf_choice *choice = choices->items;
	float lot = choice->odds.lot;

	while (choice + 1 < choices->items + choices->count && (lot -= choice->odds.share) > 0)
		choice++;
	return choice->class;
}

struct pf_error *pf_review_sample(const struct pf_policy *policy, const struct pf_context *context)
{
	uint32_t event = context->sample.observation->event;
	struct pf_callers captured;
	struct pf_callers repaired;
	struct pf_choices choices;

	list_choices(policy, context, &choices);

	struct pf_error *err =
		choices.count ? pf_review_add(policy->review, event, &choices) : NULL;

	/*
	 * Where only some samples are inferred, they are no fair draw of either moment. Nor does a
	 * chain show the interrupt's callers, as it may skip one.
	 */
	if (err || !choices.count || context->sample.lateness->regime < PF_REGIME_LONG_SKID ||
	    pf_late_sample_has_chain(&context->sample))
		return err;
	pf_callers_of_capture(&context->model, &context->answer.query, &captured);
	pf_callers_of(&context->answer.query, &drawn_by_lot(&choices)->likeliest->stack, &repaired);
	err = pf_audit_add(policy->shares, event, &captured, &repaired);
	return err ? err
		   : pf_opinion_add(policy->review, &context->model, &context->answer.query,
				    &choices);
}

static void decide_by(const struct pf_context *context, const struct pf_choices *choices,
		      const struct pf_policy *policy, struct pf_judgement *ret)
{
	const struct pf_class *best = choices->count ? choices->items[0].class : NULL;

	ret->inferred = true;
	ret->confidence = best ? best->probability : 0;
	if (choices->recorded >= policy->keep_recorded ||
	    (best && choices->items[0].odds.is_recorded &&
	     choices->recorded >= policy->min_confidence)) {
		ret->confidence = PF_MIN(choices->recorded, 1);
		pf_judge_sound(&context->sample.unwound, ret);
		return;
	}

	const struct pf_region *unreadable = unreadable_on_the_way(policy, context);
	/* What an earlier run left for the same reason as this one would, stays left. */
	bool was_left = policy->leaves_doubtful &&
			(policy->broken == PF_BROKEN_KEEP || unreadable_anywhere(policy, context));

	if (!unreadable && best && is_distrusted(context, policy, best, ret))
		return;
	if (!unreadable && !was_left && best && ret->confidence >= policy->min_confidence) {
		pf_build_stack(&context->answer.query, best, &ret->stack);
		pf_list_doubts(&context->answer, choices, choices->items, &ret->doubts);
		ret->reason = reason_for(context, best, &ret->stack);
		ret->mark = PF_MARK_REPAIRED;
		ret->chance_before = choices->recorded;
		ret->chance_after = ret->confidence;
		return;
	}
	/* A caller that no later run can read either is the best guess that there will be. */
	if (unreadable && !is_awaited(unreadable) && policy->broken == PF_BROKEN_GUESS)
		unreadable = ret->confidence >= policy->min_confidence
				     ? missing_file(policy, context)
				     : unreadable_anywhere(policy, context);
	else if (!unreadable)
		unreadable = unreadable_anywhere(policy, context);
	if (unreadable)
		pf_judge_unreadable(unreadable, ret);
	else
		judge_broken(context, choices, policy, ret);
}

void pf_decide(const struct pf_policy *policy, const struct pf_context *context,
	       struct pf_judgement *ret)
{
	struct pf_policy own = *policy;
	struct pf_choices choices;

	list_choices(policy, context, &choices);
	own.min_confidence = choices.min_confidence;
	decide_by(context, &choices, &own, ret);
	for (size_t i = 0; !ret->stack.count && i < choices.count; i++)
		if (choices.items[i].odds.is_recorded)
			pf_list_doubts(&context->answer, &choices, &choices.items[i], &ret->doubts);
}

void pf_list_hypotheses(const struct pf_answer *answer, struct pf_hypotheses *ret)
{
	struct pf_class classes[PF_MAX_CANDIDATES];
	struct pf_callers callers;

	memcpy(classes, answer->posterior.classes, answer->posterior.count * sizeof(classes[0]));
	pf_classes_sort(classes, answer->posterior.count);
	ret->count = PF_MIN(answer->posterior.count, PF_HYPOTHESES_SHOWN);
	for (size_t i = 0; i < ret->count; i++) {
		struct pf_weighed_stack *hypothesis = &ret->items[i];

		pf_callers_of(&answer->query, &classes[i].likeliest->stack, &callers);
		*hypothesis = (struct pf_weighed_stack){
			.probability = classes[i].probability,
			.lost = callers.lost,
			.count = PF_MIN(callers.count + 1, PF_HYPOTHESIS_FRAMES),
			.pcs[0] = answer->query.observation->ip,
		};
		memcpy(hypothesis->terms, classes[i].likeliest->score.terms,
		       sizeof(hypothesis->terms));
		for (size_t at = 1; at < hypothesis->count; at++)
			hypothesis->pcs[at] = callers.items[at - 1].pc;
	}
}
