/* What a verdict depends on, beyond the sample and its answer. */
#ifndef PF_REPAIR_POLICY_H
#define PF_REPAIR_POLICY_H

#include "learn/learner.h"
#include "repair/balance.h"
#include "repair/judgement.h"

struct pf_policy {
	double min_confidence;
	enum pf_broken_policy broken;
	double keep_recorded; /* a recorded stack at least this likely is kept */
	bool leaves_doubtful; /* rather than repair what an earlier run may have left for a reason
			       */
	const struct pf_notes *notes;
	struct pf_review *review;
	const struct pf_memo *posteriors; /* see search/posterior_cache.h */
	struct pf_memo *shares;		  /* see repair/audit.h */
};

#endif
