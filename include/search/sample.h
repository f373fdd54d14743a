/* One sample, with what every way to an answer needs of it. */
#ifndef PF_SEARCH_SAMPLE_H
#define PF_SEARCH_SAMPLE_H

#include "deduce/chain.h"
#include "search/lateness.h"
#include "unwind/unwind.h"

struct pf_late_sample {
	const struct pf_observation *observation;
	const struct pf_lateness *lateness; /* of its event */
	/* Set by pf_late_sample_read(). */
	struct pf_leaf leaf;
	struct pf_backtrace unwound;
	/* Of a chain, even if the leaf cannot be read. `unwound` holds frames past its count, to
	 * the extent. */
	struct pf_chain_extent extent;
	bool has_start; /* false after a long skid */
	struct pf_chain_start start;
};

static inline bool pf_late_sample_has_chain(const struct pf_late_sample *sample)
{
	return sample->lateness->regime == PF_REGIME_LATE_CHAIN;
}

/* Whether it has a dump with its RIP and RSP, or the chain that its regime calls for. */
bool pf_late_sample_has_stack(const struct pf_late_sample *sample);

/* The IP that the stack starts with. */
uint64_t pf_late_sample_stack_ip(const struct pf_late_sample *sample);

/* Whether its stack is of a later moment than its IP; and then, whether it says so itself. */
bool pf_late_sample_is_late(const struct pf_late_sample *sample);
bool pf_late_sample_has_own_ip(const struct pf_late_sample *sample);

/* Finds the leaf, and unwinds the stack as it is. False if there is no CFI for the leaf. */
bool pf_late_sample_read(struct pf_late_sample *sample);

#endif
