/* The last step of a verdict: a stack that cannot be written is no repair. */
#ifndef PF_REPAIR_REWRITE_H
#define PF_REPAIR_REWRITE_H

#include "repair/judgement.h"

/* Unless the judgement has no stack to write. It then points to `ret`, or gives the reason. */
void pf_rewrite_stack(const struct pf_observation *observation, struct pf_judgement *judgement,
		      struct pf_rewritten *ret);

#endif
