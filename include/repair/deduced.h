/* From a deduction to a verdict. */
#ifndef PF_REPAIR_DEDUCED_H
#define PF_REPAIR_DEDUCED_H

#include "repair/judgement.h"
#include "search/inquiry.h"

void pf_judge_deduced(struct pf_inquiry *inquiry, struct pf_judgement *ret);

#endif
