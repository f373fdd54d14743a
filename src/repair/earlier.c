#include "repair/earlier.h"

#include "repair/unchanged.h"

#define STILL_PLAUSIBLE 1e-4
#define AS_GOOD_AS_SURE 0.99

bool pf_earlier_has_written(const struct pf_inquiry *inquiry, struct pf_judgement *ret)
{
	static const enum pf_reason reasons[] = {
		[PF_MARK_NONE] = PF_REASON_ALREADY_RESOLVED,
		[PF_MARK_REPAIRED] = PF_REASON_ALREADY_REPAIRED,
		[PF_MARK_BROKEN] = PF_REASON_ALREADY_BROKEN,
	};
	const struct pf_observation *observation = inquiry->observation;

	if (observation->mark == PF_MARK_NONE &&
	    (!observation->chain_count || pf_inquiry_has_stack(inquiry)))
		return false;
	ret->reason = reasons[observation->mark];
	/* Marks that state no chance do not say how likely a guess was. */
	ret->chance_before = ret->chance_after = observation->has_stated_chance
							 ? observation->stated_chance
							 : observation->mark != PF_MARK_BROKEN;
	ret->was_guessed = observation->mark == PF_MARK_BROKEN && ret->chance_after > 0;
	return true;
}

/* A run that left one step's sample unmarked had found that it unwinds as deduced. */
static bool needs_no_step(const struct pf_inquiry *inquiry)
{
	struct pf_deduction before;

	if (inquiry->lateness->regime > PF_REGIME_LATE_STACK || !inquiry->observation->exact_ip)
		return false;
	pf_deduce_before(inquiry->model.scope, inquiry->observation, &inquiry->leaf, &before);
	return before.fit >= PF_FIT_POSSIBLE &&
	       pf_deduction_is_first_caller(&before, &inquiry->unwound) &&
	       inquiry->unwound.end != PF_END_REGISTER;
}

bool pf_earlier_has_settled(const struct pf_inquiry *inquiry, struct pf_policy *policy,
			    struct pf_judgement *ret)
{
	/* Only a run that had every binary in use marks a program's dumps broken, so all is done.
	 */
	bool is_finished = inquiry->lateness->regime != PF_REGIME_LATE_CHAIN &&
			   pf_notes_count(policy->notes, inquiry->model.scope, PF_REMARK_FINISHED);
	bool was_passed =
		pf_notes_count(policy->notes, inquiry->leaf.function->object, PF_REMARK_PASSED);

	if (is_finished && inquiry->unwound.end == PF_END_BROKEN) {
		*ret = (struct pf_judgement){ .reason = PF_REASON_NO_EXPLANATION };
		return true;
	}
	if (is_finished || (was_passed && needs_no_step(inquiry))) {
		pf_judge_sound(&inquiry->unwound, ret);
		return true;
	}
	if (was_passed) {
		policy->keep_recorded = STILL_PLAUSIBLE;
		policy->leaves_doubtful = true;
	}
	return false;
}

bool pf_later_needs_statement(const struct pf_inquiry *inquiry,
			      const struct pf_judgement *judgement)
{
	if (inquiry->lateness->regime < PF_REGIME_LONG_SKID ||
	    judgement->reason == PF_REASON_MISSING_OBJECT || judgement->stops_early)
		return false;
	/* Without --realign, a later run does not weigh these at all. */
	return judgement->chance_after < AS_GOOD_AS_SURE || pf_inquiry_has_own_ip(inquiry);
}

void pf_earlier_restate(const struct pf_observation *observation, struct pf_judgement *judgement)
{
	if (!observation->has_stated_chance || judgement->mark != PF_MARK_NONE)
		return;
	*judgement = (struct pf_judgement){
		.reason = observation->stated_chance >= PF_KEEP_RECORDED ? PF_REASON_SOUND
									 : PF_REASON_ALREADY_BROKEN,
		.confidence = 1,
		.chance_before = observation->stated_chance,
		.chance_after = observation->stated_chance,
	};
}
