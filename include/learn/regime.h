/* Which regime an event is in, and how long its skid is: from its header, then from its samples. */
#ifndef PF_LEARN_REGIME_H
#define PF_LEARN_REGIME_H

#include <stdatomic.h>

#include "base/error.h"
#include "deduce/leaf.h"
#include "search/lateness.h"

struct pf_trials {
	atomic_uint_fast64_t count;
	atomic_uint_fast64_t misfits;
	atomic_uint_fast64_t misfit_insns; /* how many different ones */
	/* A bit for a hash of each function in which one has both fitted and not. */
	atomic_uint_fast64_t wavering_insns;
	atomic_uint_fast64_t wavering_stretches;
};

/* Workers add to the counts at once; the rest changes only between rounds. */
struct pf_event_regime {
	struct pf_event_traits traits;
	struct pf_lateness lateness;
	bool may_realign;
	bool has_measured_skid;	 /* or else the mixture is the one it started with */
	struct pf_trials all;	 /* of the one-step deduction */
	struct pf_trials movers; /* those whose instruction moves RSP down */
	struct pf_trials framed; /* whether RSP is where the frame that RBP points to has it */
	struct pf_trials one_ip; /* whether the user registers hold the sampled IP */
	struct pf_memo outcomes; /* of those trials, at each instruction and stretch */
	struct pf_memo skids;	 /* the likelihoods of this round's samples */
	atomic_size_t skid_count;
};

void pf_regime_init(struct pf_event_regime *event, const struct pf_event_traits *traits,
		    bool may_realign);
void pf_regime_deinit(struct pf_event_regime *event);

static inline void pf_trials_add(struct pf_trials *trials, bool fits)
{
	trials->count++;
	trials->misfits += !fits;
}

enum pf_trial_kind {
	PF_TRIAL_DEDUCTION,
	PF_TRIAL_FRAME,
};

struct pf_error *pf_regime_add_trial(struct pf_event_regime *event, const struct pf_leaf *leaf,
				     enum pf_trial_kind kind, bool fits);

/* A sample's likelihood in each lane, up to a factor. */
void pf_regime_add_skid(struct pf_event_regime *event, pf_lanes likelihoods);

void pf_regime_settle(struct pf_event_regime *event);

#endif
