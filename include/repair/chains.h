/* The verdicts on a chain of frame pointers that need no model. The sample must have been read. */
#ifndef PF_REPAIR_CHAINS_H
#define PF_REPAIR_CHAINS_H

#include "repair/judgement.h"
#include "search/sample.h"

/* Without --realign. */
void pf_judge_chain_as_recorded(const struct pf_late_sample *sample, struct pf_judgement *ret);

void pf_judge_deduced_chain(const struct pf_late_sample *sample, struct pf_judgement *ret);

/* Whatever the verdict, a realigned chain starts at the sample and holds no garbage. */
void pf_trim_chain(const struct pf_late_sample *sample, struct pf_judgement *judgement);

/* Nor is a chain right that has lost callers to code without frame pointers. */
void pf_note_lost_callers(const struct pf_late_sample *sample, struct pf_judgement *judgement);

#endif
