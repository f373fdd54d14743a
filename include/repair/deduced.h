/* From a deduction to a verdict. */
#ifndef PF_REPAIR_DEDUCED_H
#define PF_REPAIR_DEDUCED_H

#include "repair/judgement.h"
#include "search/answer.h"

void pf_judge_deduced(const struct pf_late_sample *sample, const struct pf_deduction *deduction,
		      struct pf_judgement *ret);

#endif
