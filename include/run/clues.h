/* What a sample's other fields say of the sampled instruction: the memory that it touched, and
 * where it went. */
#ifndef PF_RUN_CLUES_H
#define PF_RUN_CLUES_H

#include "deduce/observation.h"
#include "perfdata/sample.h"

/* Needs observation->ip. */
void pf_read_clues(const struct pf_record *record, const struct pf_sample *sample,
		   enum pf_source source, struct pf_observation *observation);

#endif
