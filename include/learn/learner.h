/*
 * Makes the model from training sets: bounded sets of samples, which are gone through in rounds, on
 * any thread and in any order. The first round counts what the samples show by themselves, and each
 * later one what is inferred of them. Training sets add up. Between rounds the model does not
 * change, and no call that begins or ends one may overlap with another.
 */
#ifndef PF_LEARN_LEARNER_H
#define PF_LEARN_LEARNER_H

#include "learn/train.h"

#define PF_SCOPES_REMEMBERED 16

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
	size_t wanted; /* the most samples that this round needs */
	atomic_size_t set_size;
	/* Any of these may be one and the same. */
	struct pf_counts *shown;  /* by the first round */
	struct pf_counts *counts; /* the same, with what the latest has inferred */
	struct pf_counts *open;	  /* what this round adds to */
};

/* One thread's model, sample and answer, which it uses again and again. */
struct pf_context {
	struct pf_model model;
	struct {
		uint64_t stamp;
		const struct pf_scope *scope;
	} scopes[PF_SCOPES_REMEMBERED];
	struct pf_late_sample sample;
	struct pf_answer answer;
};

/* Deinit it whether or not this succeeds. */
struct pf_error *pf_learner_init(struct pf_learner *learner, const struct pf_parameters *parameters,
				 bool realigns);
void pf_learner_deinit(struct pf_learner *learner);

/* Events are numbered from 0 in the order added. */
struct pf_error *pf_learner_add_event(struct pf_learner *learner,
				      const struct pf_event_traits *traits);

/* NULL if memory is short. */
struct pf_context *pf_context_create(void);
void pf_context_destroy(struct pf_context *context);

/* Gives the context a sample, and the model, which is to be released. False if memory is short. */
bool pf_learner_open(struct pf_learner *learner, const struct pf_observation *observation,
		     struct pf_context *context);

struct pf_error *pf_learner_begin_training(struct pf_learner *learner);
struct pf_error *pf_learner_train(struct pf_learner *learner, struct pf_context *context);

/* *ret_again says whether another round follows. */
struct pf_error *pf_learner_end_round(struct pf_learner *learner, bool *ret_again);

#endif
