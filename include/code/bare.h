/*
 * Finds the functions in code that has no CFI.
 *
 * One surely starts at a symbol, at the entry point and where a call goes. Another is taken to
 * start after a jump, return or padded call that no branch passes over, unless what follows frees a
 * frame that it has not made or jumps back into what went before, as the cases of a switch do.
 */
#ifndef PF_CODE_BARE_H
#define PF_CODE_BARE_H

#include "code/object.h"
#include "code/pairs.h"

/* Both hold pairs of a start and an end. */
void pf_find_bare_functions(struct pf_object *object, struct pf_pairs gaps,
			    struct pf_pair_list *ret);

#endif
