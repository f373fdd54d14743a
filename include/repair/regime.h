/* Which regime an event is in, and how long its skid is: from its header, then from its samples. */
#ifndef PF_REPAIR_REGIME_H
#define PF_REPAIR_REGIME_H

#include <stdatomic.h>

#include "code/function.h"
#include "repair/engine.h"
#include "repair/skid.h"

struct pf_trials {
	atomic_uint_fast64_t count;
	atomic_uint_fast64_t misfits;
	atomic_uint_fast64_t misfit_places; /* a bit for a hash of each function that had one */
};

/* Workers add to the counts at once; the rest changes only between rounds. */
struct pf_event_regime {
	struct pf_event_traits traits;
	enum pf_regime regime;
	pf_lanes mixture;
	struct pf_trials all;	 /* of the one-step deduction */
	struct pf_trials movers; /* those whose instruction moves RSP down */
	struct pf_trials framed; /* whether RSP is where the frame that RBP points to has it */
	atomic_bool has_two_ips;
	atomic_uint_fast64_t lane_shares[PF_LANES];
};

void pf_regime_init(struct pf_event_regime *event, const struct pf_event_traits *traits);

static inline bool pf_source_is_ibs(enum pf_source source)
{
	return source == PF_SOURCE_IBS_OP || source == PF_SOURCE_IBS_FETCH;
}

void pf_trials_add(struct pf_trials *trials, const struct pf_function *leaf, bool fits);

/* The weight of a sample's stacks in each lane. */
void pf_regime_add_skid(struct pf_event_regime *event, pf_lanes weights);

void pf_regime_settle(struct pf_event_regime *event);

#endif
