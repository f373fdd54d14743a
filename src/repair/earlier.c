#include "repair/earlier.h"

#include "repair/unchanged.h"

#define STILL_PLAUSIBLE 1e-4
#define AS_GOOD_AS_SURE 0.99

bool pf_earlier_has_written(const struct pf_late_sample *sample, struct pf_judgement *ret)
{
	static const enum pf_reason reasons[] = {
		[PF_MARK_NONE] = PF_REASON_ALREADY_RESOLVED,
		[PF_MARK_REPAIRED] = PF_REASON_ALREADY_REPAIRED,
		[PF_MARK_BROKEN] = PF_REASON_ALREADY_BROKEN,
	};
	const struct pf_observation *observation = sample->observation;

	if (observation->mark == PF_MARK_NONE &&
	    (!observation->chain_count || pf_late_sample_has_stack(sample)))
		return false;
	ret->reason = reasons[observation->mark];
	/* Marks that state no chance do not say how likely a guess was. */
	ret->chance_before = ret->chance_after =
		observation->has_stated_chance ? observation->stated_chance
					       : (float)(observation->mark != PF_MARK_BROKEN);
	ret->was_guessed = observation->mark == PF_MARK_BROKEN && ret->chance_after > 0;
	return true;
}

/* A run that left one step's sample unmarked had found that it unwinds as deduced. */
static bool needs_no_step(const struct pf_scope *scope, const struct pf_late_sample *sample)
{
	struct pf_deduction before;

	if (sample->lateness->regime > PF_REGIME_LATE_STACK || !sample->observation->exact_ip)
		return false;
	pf_deduce_before(scope, sample->observation, &sample->leaf, &before);
	return before.fit >= PF_FIT_POSSIBLE &&
	       pf_deduction_is_first_caller(&before, &sample->unwound) &&
	       sample->unwound.end != PF_END_REGISTER;
}

bool pf_earlier_has_settled(const struct pf_scope *scope, const struct pf_late_sample *sample,
			    struct pf_policy *policy, struct pf_judgement *ret)
{
	/* Only a run that had every binary in use marks a program's dumps broken, so all is done.
	 */
	bool is_finished = sample->lateness->regime != PF_REGIME_LATE_CHAIN &&
			   pf_notes_count(policy->notes, scope, PF_REMARK_FINISHED);
	bool was_passed =
		pf_notes_count(policy->notes, sample->leaf.function->object, PF_REMARK_PASSED);

	if (is_finished && sample->unwound.end == PF_END_BROKEN) {
		*ret = (struct pf_judgement){ .reason = PF_REASON_NO_EXPLANATION };
		return true;
	}
	if (is_finished || (was_passed && needs_no_step(scope, sample))) {
		pf_judge_sound(&sample->unwound, ret);
		return true;
	}
	/* That run took it for sound, unless it has stated a doubt. */
	if (was_passed && !(sample->observation->has_stated_chance &&
			    sample->observation->stated_chance < PF_KEEP_RECORDED))
		policy->keep_recorded = STILL_PLAUSIBLE;
	policy->leaves_doubtful |= was_passed;
	return false;
}

bool pf_later_needs_statement(const struct pf_late_sample *sample,
			      const struct pf_judgement *judgement)
{
	if (sample->lateness->regime < PF_REGIME_LONG_SKID ||
	    judgement->reason == PF_REASON_MISSING_OBJECT || judgement->stops_early ||
	    (pf_late_sample_has_chain(sample) && !judgement->inferred))
		return false;
	/* Without --realign, a later run does not weigh these at all. */
	return judgement->chance_after < AS_GOOD_AS_SURE || pf_late_sample_has_own_ip(sample);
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
