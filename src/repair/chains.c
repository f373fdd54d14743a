#include "repair/chains.h"

#include "repair/unchanged.h"

static size_t garbage_of(const struct pf_late_sample *sample)
{
	return sample->observation->chain_count - sample->extent.real;
}

void pf_judge_chain_as_recorded(const struct pf_late_sample *sample, struct pf_judgement *ret)
{
	const struct pf_frame *first = sample->unwound.frames;
	bool is_framed = sample->has_start
				 ? sample->start.state && pf_has_frame_pointer(*sample->start.state)
				 : pf_frame_has_frame_pointer(first);

	ret->starts_elsewhere = pf_starts_elsewhere(sample);
	/* Nothing mends an IBS chain that does not say where the interrupt fell. */
	if (!sample->has_start && first->pc == sample->observation->ip) {
		ret->reason = PF_REASON_LATE_CHAIN;
		ret->chance_before = ret->chance_after = is_framed;
	} else if (ret->starts_elsewhere || sample->start.has_returned || garbage_of(sample) ||
		   sample->observation->has_kernel_frames ||
		   (sample->leaf.function && !is_framed && sample->unwound.count > 1)) {
		ret->reason = PF_REASON_WRONG_CHAIN;
	} else if (!sample->leaf.function) {
		pf_judge_unreadable(sample->leaf.region, ret);
	} else {
		ret->reason = sample->has_start ? PF_REASON_SOUND : PF_REASON_LATE_CHAIN;
		ret->chance_before = ret->chance_after = 1;
	}
}

static void start_at_sample(const struct pf_late_sample *sample, struct pf_judgement *ret)
{
	ret->stack = (struct pf_stack){ .count = 1,
					.frames[0].pc = sample->observation->ip,
					.kept_entry = !sample->start.has_returned };
}

void pf_judge_deduced_chain(const struct pf_late_sample *sample, struct pf_judgement *ret)
{
	/* A caller that has no frame hides its own. */
	ret->chance_after = !sample->start.has_returned || !sample->start.state ||
			    pf_has_frame_pointer(*sample->start.state) ||
			    sample->unwound.count == 1;
	if (!sample->start.has_returned && !pf_starts_elsewhere(sample)) {
		ret->reason = PF_REASON_SOUND;
		ret->chance_before = 1;
		return;
	}
	ret->reason = sample->start.has_returned ? PF_REASON_RET : PF_REASON_CALL;
	ret->mark = PF_MARK_REPAIRED;
	start_at_sample(sample, ret);
}

/* Readers take each label of assembly for a function. */
static bool may_start_at_label(const struct pf_late_sample *sample)
{
	const struct pf_function *function = sample->leaf.function;

	return sample->unwound.frames[0].pc != sample->observation->ip &&
	       (function ? function->source == PF_FROM_INSTRUCTIONS
			 : sample->leaf.region && sample->leaf.region->object);
}

void pf_trim_chain(const struct pf_late_sample *sample, struct pf_judgement *judgement)
{
	bool starts_elsewhere = pf_starts_elsewhere(sample);
	enum pf_verdict verdict = pf_reason_verdict(judgement->reason);

	/* After a long skid, a later run that can read more may do better. */
	if (!sample->has_start && verdict == PF_UNCHECKED &&
	    judgement->reason != PF_REASON_NO_FRAME_POINTER)
		return;
	judgement->garbage = judgement->stack.is_cut ? 0 : garbage_of(sample);
	if (judgement->stack.count ||
	    !(judgement->garbage || starts_elsewhere || may_start_at_label(sample)))
		return;
	start_at_sample(sample, judgement);
	judgement->chance_before = 0;
	judgement->mark = verdict == PF_BROKEN ? PF_MARK_BROKEN : PF_MARK_REPAIRED;
	if (verdict != PF_BROKEN)
		judgement->reason = !sample->has_start || !starts_elsewhere ? PF_REASON_GARBAGE
				    : sample->start.has_returned	    ? PF_REASON_RET
									    : PF_REASON_CALL;
}

void pf_note_lost_callers(const struct pf_late_sample *sample, struct pf_judgement *judgement)
{
	const struct pf_chain_extent *extent = &sample->extent;

	if (!extent->frameless || judgement->reason == PF_REASON_MISSING_OBJECT)
		return;
	if (pf_reason_verdict(judgement->reason) == PF_CONSISTENT)
		judgement->reason = PF_REASON_NO_FRAME_POINTER;
	judgement->doubts.are_known &= !extent->has_gap;
	judgement->stops_early = !extent->has_gap && judgement->chance_after > 0;
	pf_judge_without_frame_pointers(extent->frameless, judgement);
}
