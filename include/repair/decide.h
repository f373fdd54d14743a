/* From a posterior to a verdict. */
#ifndef PF_REPAIR_DECIDE_H
#define PF_REPAIR_DECIDE_H

#include "repair/policy.h"

/* In the training's last round: adds the sample to the policy's review and shares. */
struct pf_error *pf_review_sample(const struct pf_policy *policy, const struct pf_context *context);

void pf_decide(const struct pf_policy *policy, const struct pf_context *context,
	       struct pf_judgement *ret);

void pf_list_hypotheses(const struct pf_answer *answer, struct pf_hypotheses *ret);

#endif
