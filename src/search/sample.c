#include "search/sample.h"

#include "search/chain.h"

bool pf_late_sample_has_stack(const struct pf_late_sample *sample)
{
	if (pf_late_sample_has_chain(sample))
		return sample->observation->chain_count;
	return pf_capture_can_unwind(&sample->observation->capture);
}

uint64_t pf_late_sample_stack_ip(const struct pf_late_sample *sample)
{
	return pf_late_sample_has_chain(sample) ? pf_chain_entry(sample->observation, 0)
						: sample->observation->capture.regs.value[PF_RIP];
}

bool pf_late_sample_has_own_ip(const struct pf_late_sample *sample)
{
	return pf_regime_needs_realigning(sample->lateness->regime) ||
	       pf_late_sample_stack_ip(sample) != sample->observation->ip;
}

bool pf_late_sample_is_late(const struct pf_late_sample *sample)
{
	/* IBS without a valid IP of its own reports the interrupt's. */
	if (pf_source_is_ibs(sample->lateness->source) ||
	    sample->lateness->regime == PF_REGIME_FIXED_IBS)
		return sample->observation->exact_ip;
	return !pf_late_sample_has_own_ip(sample);
}

bool pf_late_sample_read(struct pf_late_sample *sample)
{
	const struct pf_observation *observation = sample->observation;

	if (!pf_leaf_find(observation->space, observation->ip, &sample->leaf))
		return false;
	if (pf_late_sample_has_chain(sample))
		pf_backtrace_of_chain(observation, &sample->unwound);
	else
		pf_unwind(observation->space, &observation->capture, &sample->unwound);
	return true;
}
