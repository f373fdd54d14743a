#include "search/sample.h"

#include "base/array.h"

/* Those of a chain that are further from the leaf do not matter to a skid. */
#define MAX_ENTRIES 32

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
	if (pf_late_sample_has_chain(sample))
		return true;
	/* IBS without a valid IP of its own reports the interrupt's. */
	if (pf_source_is_ibs(sample->lateness->source) ||
	    sample->lateness->regime == PF_REGIME_FIXED_IBS)
		return sample->observation->exact_ip;
	return !pf_late_sample_has_own_ip(sample);
}

static void read_chain(struct pf_late_sample *sample)
{
	const struct pf_observation *observation = sample->observation;
	struct pf_backtrace *unwound = &sample->unwound;

	sample->extent = pf_chain_extent(observation, unwound->frames);
	sample->start = (struct pf_chain_start){ 0 };
	sample->has_start =
		!(pf_source_is_ibs(sample->lateness->source) && observation->exact_ip) &&
		pf_deduce_chain_start(observation, &sample->leaf, &sample->start);
	unwound->end = PF_END_ROOT;
	unwound->is_context = false;
	unwound->count = 1;
	while (unwound->count < PF_MIN(sample->extent.real, MAX_ENTRIES) &&
	       (unwound->frames[unwound->count].point ||
		pf_space_find(observation->space, unwound->frames[unwound->count].pc)))
		unwound->count++;
}

bool pf_late_sample_read(struct pf_late_sample *sample)
{
	const struct pf_observation *observation = sample->observation;
	bool is_readable = pf_leaf_find(observation->space, observation->ip, &sample->leaf);

	if (pf_late_sample_has_chain(sample))
		read_chain(sample);
	else if (is_readable)
		pf_unwind(observation->space, &observation->capture, &sample->unwound);
	return is_readable;
}
