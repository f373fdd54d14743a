/* From weighed stacks to a verdict. */
#ifndef PF_REPAIR_DECIDE_H
#define PF_REPAIR_DECIDE_H

#include "repair/balance.h"
#include "repair/engine.h"

struct pf_policy {
	double min_confidence;
	enum pf_broken_policy broken;
	/* An earlier run went over this object, and left the sample as it is. */
	bool was_passed;
	const struct pf_balance *balance;
	const struct pf_memo *shares; /* see repair/audit.h */
};

void pf_decide(const struct pf_inference *inference, const struct pf_ballot *ballot,
	       const struct pf_policy *policy, struct pf_judgement *ret);

void pf_list_hypotheses(const struct pf_inference *inference, struct pf_hypotheses *ret);

/* The verdict on a sample that stays as it is, by how its unwinding ends. Needs ret->confidence. */
void pf_judge_sound(const struct pf_backtrace *recorded, struct pf_judgement *ret);

/* Unchecked, for want of the code in this region. */
void pf_judge_unreadable(const struct pf_region *region, struct pf_judgement *ret);

#endif
