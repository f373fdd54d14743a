/*
 * The model's probability for its best stack is too high where callers may be missing from the
 * search. A logistic regression corrects it, from the model's own log odds, how many frames
 * returned, how often the lost functions show new callers, the count of the stack's rarest call,
 * and how well the dump is explained.
 */
#ifndef PF_REPAIR_CONFIDENCE_H
#define PF_REPAIR_CONFIDENCE_H

#include "repair/inference.h"

/* Needs at least one class, and a long skid. */
void pf_calibrate(struct pf_inference *inference);

#endif
