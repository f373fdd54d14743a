/* Whether a sample is looked into, and the verdict on its answer. */
#ifndef PF_REPAIR_JUDGE_H
#define PF_REPAIR_JUDGE_H

#include "repair/decide.h"

void pf_judge(const struct pf_policy *policy, struct pf_context *context, struct pf_judgement *ret);

#endif
