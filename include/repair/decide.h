/* From weighed stacks to a verdict. */
#ifndef PF_REPAIR_DECIDE_H
#define PF_REPAIR_DECIDE_H

#include "repair/engine.h"
#include "repair/inference.h"
#include "unwind/unwind.h"

struct pf_stakes {
	const struct pf_engine_options *options;
	const struct pf_backtrace *recorded;
	/* An earlier run went over this object, and left the sample as it is. */
	bool was_passed;
};

void pf_decide(const struct pf_inference *inference, const struct pf_stakes *stakes,
	       struct pf_judgement *ret);

void pf_list_hypotheses(const struct pf_inference *inference, struct pf_hypotheses *ret);

/* The verdict on a sample that stays as it is, by how its unwinding ends. */
void pf_judge_sound(const struct pf_backtrace *recorded, struct pf_judgement *ret);

/* Unchecked, for want of the code in this region. */
void pf_judge_unreadable(const struct pf_region *region, struct pf_judgement *ret);

#endif
