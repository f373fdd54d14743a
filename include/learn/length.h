/* A function's samples say how often it is called only if each call takes about as long. */
#ifndef PF_LEARN_LENGTH_H
#define PF_LEARN_LENGTH_H

#include "code/summary.h"

/* Neither it nor what it calls has a loop. False if that would take long to tell. */
bool pf_has_fixed_length(struct pf_function *function);

#endif
