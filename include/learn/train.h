/* What one sample of a training set adds to the counts, to its event's regime and to the notes. */
#ifndef PF_LEARN_TRAIN_H
#define PF_LEARN_TRAIN_H

#include "learn/notes.h"
#include "learn/regime.h"
#include "search/answer.h"

struct pf_trainee {
	struct pf_counts *counts;
	struct pf_event_regime *event;
	struct pf_notes *notes;
};

/* What it shows by itself, which needs no model. `room` is for its anchors. */
struct pf_error *pf_count_shown(const struct pf_trainee *trainee, struct pf_model *model,
				struct pf_late_sample *sample, struct pf_query *room);

/* Answers a sample if its judgement would need a posterior. False if it has none. */
bool pf_infer_sample(const struct pf_asker *asker, struct pf_late_sample *sample,
		     struct pf_answer *ret);

void pf_count_inferred(const struct pf_trainee *trainee, const struct pf_model *model,
		       const struct pf_answer *answer);

#endif
