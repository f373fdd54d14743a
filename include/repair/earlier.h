/*
 * What a run may do after an earlier one. It learns from the stacks that the first one wrote, which
 * is other counts, so it must not take a small change of odds for a reason to write.
 */
#ifndef PF_REPAIR_EARLIER_H
#define PF_REPAIR_EARLIER_H

#include "repair/policy.h"

/* True if the earlier run has marked or resolved the sample itself, which is then judged. */
bool pf_earlier_has_written(const struct pf_late_sample *sample, struct pf_judgement *ret);

/* True if it has settled the sample by leaving it; else *policy may become warier. After
 * pf_late_sample_read(). */
bool pf_earlier_has_settled(const struct pf_scope *scope, const struct pf_late_sample *sample,
			    struct pf_policy *policy, struct pf_judgement *ret);

/*
 * A later run learns from the repaired stacks, and so cannot weigh a long skid as this one did.
 * What is left unmarked, but not sure, therefore has its chance stated in the file.
 */
bool pf_later_needs_statement(const struct pf_late_sample *sample,
			      const struct pf_judgement *judgement);

/* Puts such a statement in the place of a judgement that leaves the sample as it is. */
void pf_earlier_restate(const struct pf_observation *observation, struct pf_judgement *judgement);

#endif
