/* What one sample of a lesson adds to the evidence, to its event's regime and to the notes. */
#ifndef PF_LEARN_STUDY_H
#define PF_LEARN_STUDY_H

#include "learn/notes.h"
#include "learn/regime.h"
#include "search/inquiry.h"

struct pf_study {
	bool is_first_round; /* which looks only at what needs no model */
	bool has_time;
	struct pf_evidence *evidence;
	struct pf_event_regime *event;
	struct pf_notes *notes;
};

struct pf_error *pf_study_sample(const struct pf_study *study, struct pf_inquiry *inquiry);

/* Gives the inquiry a posterior if the sample's judgement would; else false. */
bool pf_study_posterior(struct pf_inquiry *inquiry, bool has_time);

#endif
