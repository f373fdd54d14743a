#include "learn/learner.h"

#include <stdlib.h>

#include "base/array.h"
#include "learn/gather.h"

#define TIGHT_SAMPLES_PER_BLOCK 50
#define SPARSE_SAMPLES_PER_BLOCK 2

void pf_learner_init(struct pf_learner *learner, const struct pf_parameters *parameters,
		     bool realigns)
{
	*learner = (struct pf_learner){
		.parameters = parameters,
		.realigns = realigns,
		.earlier = &learner->stores[0],
		.sealed = &learner->stores[1],
		.open = &learner->stores[2],
	};
	pf_memo_init(&learner->notes.remarks);
	pf_memo_init(&learner->notes.precedents);
	pf_memo_init(&learner->links);
	pf_derived_init(&learner->derived);
	for (size_t i = 0; i < PF_ARRAY_SIZE(learner->stores); i++)
		pf_evidence_init(&learner->stores[i]);
}

void pf_learner_deinit(struct pf_learner *learner)
{
	for (size_t i = 0; i < learner->event_count; i++) {
		pf_regime_deinit(learner->events[i]);
		free(learner->events[i]);
	}
	for (size_t i = 0; i < PF_ARRAY_SIZE(learner->stores); i++)
		pf_evidence_deinit(&learner->stores[i]);
	pf_derived_deinit(&learner->derived);
	pf_memo_deinit(&learner->links);
	pf_memo_deinit(&learner->notes.precedents);
	pf_memo_deinit(&learner->notes.remarks);
	free(learner->events);
}

struct pf_error *pf_learner_add_event(struct pf_learner *learner,
				      const struct pf_event_traits *traits)
{
	struct pf_event_regime *event = malloc(sizeof(*event));

	if (!event ||
	    !PF_RESERVE(learner->events, learner->event_capacity, learner->event_count + 1)) {
		free(event);
		return pf_error_no_memory();
	}
	pf_regime_init(event, traits, learner->realigns);
	learner->events[learner->event_count++] = event;
	return NULL;
}

bool pf_learner_open(struct pf_learner *learner, const struct pf_observation *observation,
		     struct pf_inquiry *inquiry)
{
	const struct pf_space *space = observation->space;
	size_t at = pf_hash_mix(0, space->stamp) % PF_SCOPES_REMEMBERED;

	if (inquiry->scopes[at].stamp != space->stamp || !inquiry->scopes[at].scope) {
		inquiry->scopes[at].stamp = space->stamp;
		inquiry->scopes[at].scope = pf_scope_of(&learner->links, space);
	}
	inquiry->model.parameters = learner->parameters;
	inquiry->model.evidence = learner->sealed;
	inquiry->model.scope = inquiry->scopes[at].scope;
	inquiry->model.derived = &learner->derived;
	inquiry->lateness = &learner->events[observation->event]->lateness;
	inquiry->observation = observation;
	inquiry->has_posterior = false;
	return inquiry->model.scope;
}

void pf_learner_begin_lesson(struct pf_learner *learner)
{
	learner->round = 0;
	learner->lesson_size = 0;
	pf_evidence_clear(learner->earlier);
	pf_evidence_merge(learner->earlier, learner->sealed);
}

struct pf_error *pf_learner_study(struct pf_learner *learner, struct pf_inquiry *inquiry)
{
	if (learner->round == 0)
		learner->lesson_size++;

	const struct pf_study study = {
		.is_first_round = learner->round == 0,
		.has_time = learner->lesson_size <= PF_SMALL_LESSON,
		.evidence = learner->open,
		.event = learner->events[inquiry->observation->event],
		.notes = &learner->notes,
	};

	return pf_study_sample(&study, inquiry);
}

/* Beyond the first. */
static unsigned rounds_for(const struct pf_learner *learner, const struct pf_lateness *lateness)
{
	if (lateness->regime == PF_REGIME_NONE ||
	    (pf_regime_needs_realigning(lateness->regime) && !lateness->realigns))
		return 0;
	if (lateness->regime == PF_REGIME_ONE_STEP)
		return 1;

	/* In a tight program, each guess leans on the others, and a round costs little. In a large
	 * one that is sampled sparsely, neither holds. */
	size_t per_block = learner->lesson_size / PF_MAX(learner->sealed->hits.count, 1);

	if (per_block >= TIGHT_SAMPLES_PER_BLOCK)
		return learner->lesson_size <= PF_SMALL_LESSON ? 4 : 3;
	return learner->lesson_size <= PF_SMALL_LESSON || per_block >= SPARSE_SAMPLES_PER_BLOCK ? 2
												: 1;
}

bool pf_learner_end_round(struct pf_learner *learner)
{
	struct pf_evidence *studied = learner->open;
	unsigned rounds = 0;

	pf_evidence_merge(studied, learner->earlier);
	pf_evidence_seal(studied, learner->parameters);
	pf_derived_clear(&learner->derived);
	pf_evidence_clear(learner->sealed);
	learner->open = learner->sealed;
	learner->sealed = studied;
	for (size_t i = 0; i < learner->event_count; i++) {
		pf_regime_settle(learner->events[i]);
		rounds = PF_MAX(rounds, rounds_for(learner, &learner->events[i]->lateness));
	}
	return learner->round++ < rounds;
}
