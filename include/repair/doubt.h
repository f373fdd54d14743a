/* Which functions a sample may or may not have among its callers, and how likely each is. */
#ifndef PF_REPAIR_DOUBT_H
#define PF_REPAIR_DOUBT_H

#include "repair/choices.h"
#include "repair/judgement.h"

/* `written` is one of the choices. */
void pf_list_doubts(const struct pf_answer *answer, const struct pf_choices *choices,
		    const struct pf_choice *written, struct pf_doubts *ret);

#endif
