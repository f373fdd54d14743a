/*
 * Makes the model from lessons: bounded sets of samples that are studied in rounds, on any thread
 * and in any order. Lessons add up. Between rounds the model does not change, and no call that
 * begins or ends one may overlap with another.
 */
#ifndef PF_LEARN_LEARNER_H
#define PF_LEARN_LEARNER_H

#include "learn/study.h"

struct pf_learner {
	const struct pf_parameters *parameters;
	bool realigns;
	struct pf_event_regime **events;
	size_t event_count;
	size_t event_capacity;
	struct pf_notes notes;
	struct pf_memo links;
	struct pf_derived derived;

	unsigned round;
	atomic_size_t lesson_size;
	struct pf_evidence stores[3];
	struct pf_evidence *earlier; /* from the lessons before this one */
	struct pf_evidence *sealed;  /* what the model uses */
	struct pf_evidence *open;    /* what this round adds to */
};

void pf_learner_init(struct pf_learner *learner, const struct pf_parameters *parameters,
		     bool realigns);
void pf_learner_deinit(struct pf_learner *learner);

/* Events are numbered from 0 in the order added. */
struct pf_error *pf_learner_add_event(struct pf_learner *learner,
				      const struct pf_event_traits *traits);

/* Gives the inquiry its sample and the model, which is to be released. False if memory is short. */
bool pf_learner_open(struct pf_learner *learner, const struct pf_observation *observation,
		     struct pf_inquiry *inquiry);

void pf_learner_begin_lesson(struct pf_learner *learner);
struct pf_error *pf_learner_study(struct pf_learner *learner, struct pf_inquiry *inquiry);

/* True if the lesson's samples are to be studied once more. */
bool pf_learner_end_round(struct pf_learner *learner);

#endif
