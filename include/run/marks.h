/* What a run leaves in a sample's misc field, so that a later one says the same of it. */
#ifndef PF_RUN_MARKS_H
#define PF_RUN_MARKS_H

#include "deduce/observation.h"
#include "perfdata/record.h"

/* Sets the observation's mark and its stated chance. */
void pf_marks_read(const struct pf_record *record, struct pf_observation *observation);

/* PF_MISC_ bits. */
void pf_marks_add(struct pf_record *record, uint16_t bits);

/* Needs the observation that was read from the record. What an earlier run left stays. */
void pf_marks_write(struct pf_record *record, const struct pf_observation *observation,
		    enum pf_mark mark, double chance);

#endif
