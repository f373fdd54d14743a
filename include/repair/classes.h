/* Sums an inference's trials by their chains of functions, and gives each its probability. */
#ifndef PF_REPAIR_CLASSES_H
#define PF_REPAIR_CLASSES_H

#include "repair/inference.h"

void pf_rank_classes(struct pf_inference *inference);

#endif
