/*
 * The model's probability for its best stack is too high where callers may be missing from the
 * search. A logistic regression corrects it, from the model's own log odds, whether any frame
 * returned, how often the lost functions show new callers, and the count of the stack's rarest
 * call.
 */
#ifndef PF_REPAIR_CONFIDENCE_H
#define PF_REPAIR_CONFIDENCE_H

#include "repair/inference.h"

/* Needs at least one class, and a long skid. */
void pf_calibrate(struct pf_inference *inference);

#endif
