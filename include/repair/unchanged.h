/* The verdicts on a sample that stays as it is. */
#ifndef PF_REPAIR_UNCHANGED_H
#define PF_REPAIR_UNCHANGED_H

#include "repair/judgement.h"
#include "unwind/unwind.h"

/* By how its unwinding ends. Needs ret->confidence. */
void pf_judge_sound(const struct pf_backtrace *unwound, struct pf_judgement *ret);

/* Unchecked, for want of the code in this region. */
void pf_judge_unreadable(const struct pf_region *region, struct pf_judgement *ret);

#endif
