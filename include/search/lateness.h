/* How late an event's samples are, as far as that is known. */
#ifndef PF_SEARCH_LATENESS_H
#define PF_SEARCH_LATENESS_H

#include "deduce/observation.h"
#include "model/skid.h"

enum pf_regime {
	PF_REGIME_NONE,
	PF_REGIME_ONE_STEP,
	PF_REGIME_LATE_STACK, /* registers one step late, the dump later still */
	PF_REGIME_LONG_SKID,
	PF_REGIME_FIXED_IBS,  /* long skid, with the interrupt's IP in the user registers */
	PF_REGIME_LATE_CHAIN, /* the interrupt's chain of frame pointers, however late */
};

struct pf_lateness {
	enum pf_regime regime;
	enum pf_source source;
	pf_lanes mixture;
	bool realigns; /* a stack that is sound in itself is to be rebuilt for the sampled IP */
};

/* Its stacks are sound in themselves, but are the interrupt's. */
static inline bool pf_regime_needs_realigning(enum pf_regime regime)
{
	return regime >= PF_REGIME_FIXED_IBS;
}

#endif
