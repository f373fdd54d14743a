#include "learn/learner.h"

#include <stdlib.h>

#include "base/array.h"
#include "learn/gather.h"
#include "model/workspace.h"

#define MAX_CARRIED 200000
#define MOST_INFERRED 2048
#define FEWEST_INFERRED 256
#define SKID_ROUNDS 3

/* Points one of the learner's counts elsewhere, and frees what none then points to. */
static void replace(struct pf_learner *learner, struct pf_counts **which, struct pf_counts *counts)
{
	struct pf_counts *old = *which;

	*which = counts;
	if (old != learner->counts && old != learner->shown && old != learner->open)
		pf_counts_destroy(old);
}

struct pf_error *pf_learner_init(struct pf_learner *learner, const struct pf_parameters *parameters,
				 bool realigns)
{
	*learner = (struct pf_learner){ .parameters = parameters, .realigns = realigns };
	pf_memo_init(&learner->notes.remarks);
	pf_memo_init(&learner->notes.precedents);
	pf_memo_init(&learner->links);
	pf_derived_init(&learner->derived);
	learner->counts = learner->shown = pf_counts_create(NULL);
	return learner->counts ? NULL : pf_error_no_memory();
}

void pf_learner_deinit(struct pf_learner *learner)
{
	for (size_t i = 0; i < learner->event_count; i++) {
		pf_regime_deinit(learner->events[i]);
		free(learner->events[i]);
	}
	replace(learner, &learner->counts, NULL);
	replace(learner, &learner->shown, NULL);
	replace(learner, &learner->open, NULL);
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

struct pf_context *pf_context_create(void)
{
	struct pf_context *context = calloc(1, sizeof(*context));

	if (context && (context->model.workspace = pf_workspace_create()))
		return context;
	free(context);
	return NULL;
}

void pf_context_destroy(struct pf_context *context)
{
	if (context)
		pf_workspace_destroy(context->model.workspace);
	free(context);
}

bool pf_learner_open(struct pf_learner *learner, const struct pf_observation *observation,
		     struct pf_context *context)
{
	const struct pf_space *space = observation->space;
	size_t at = pf_hash_mix(0, space->stamp) % PF_SCOPES_REMEMBERED;
	struct pf_model *model = &context->model;

	if (context->scopes[at].stamp != space->stamp || !context->scopes[at].scope) {
		context->scopes[at].stamp = space->stamp;
		context->scopes[at].scope = pf_scope_of(&learner->links, space);
	}
	model->parameters = learner->parameters;
	model->counts = learner->counts;
	model->shown = learner->shown;
	model->scope = context->scopes[at].scope;
	model->derived = &learner->derived;
	context->sample.lateness = &learner->events[observation->event]->lateness;
	context->sample.observation = observation;
	context->answer.has_posterior = false;
	return model->scope;
}

static struct pf_error *begin_round(struct pf_learner *learner, const struct pf_counts *from)
{
	replace(learner, &learner->open, pf_counts_create(from));
	return learner->open ? NULL : pf_error_no_memory();
}

struct pf_error *pf_learner_begin_training(struct pf_learner *learner)
{
	const struct pf_counts *earlier = learner->counts;

	learner->round = 0;
	learner->wanted = SIZE_MAX;
	learner->set_size = 0;
	return begin_round(learner, earlier->edges.count + earlier->hits.count <= MAX_CARRIED
					    ? earlier
					    : NULL);
}

struct pf_error *pf_learner_train(struct pf_learner *learner, struct pf_context *context)
{
	const struct pf_trainee trainee = {
		.counts = learner->open,
		.event = learner->events[context->sample.observation->event],
		.notes = &learner->notes,
	};

	if (learner->round == 0) {
		learner->set_size++;
		return pf_count_shown(&trainee, &context->model, &context->sample,
				      &context->answer.query);
	}
	if (pf_infer_sample(&(struct pf_asker){ .model = &context->model }, &context->sample,
			    &context->answer))
		pf_count_inferred(&trainee, &context->model, &context->answer);
	return NULL;
}

/* After the first. */
static unsigned rounds_for(const struct pf_lateness *lateness)
{
	if (lateness->regime == PF_REGIME_NONE ||
	    (pf_regime_needs_realigning(lateness->regime) && !lateness->realigns))
		return 0;
	return lateness->regime == PF_REGIME_ONE_STEP ? 1 : SKID_ROUNDS;
}

/* A round before the last has only to bring the model near, for which fewer samples will do. */
static size_t samples_for(size_t set_size, unsigned rounds_after)
{
	return PF_MAX(PF_MIN(set_size, MOST_INFERRED) >> rounds_after, FEWEST_INFERRED);
}

struct pf_error *pf_learner_end_round(struct pf_learner *learner, bool *ret_again)
{
	bool is_first = learner->round == 0;
	bool has_proved_long = false;
	unsigned rounds = 0;

	for (size_t i = 0; i < learner->event_count; i++) {
		struct pf_lateness *lateness = &learner->events[i]->lateness;
		bool was_short = lateness->regime < PF_REGIME_LONG_SKID;

		pf_regime_settle(learner->events[i]);
		has_proved_long |= was_short && lateness->regime == PF_REGIME_LONG_SKID;
	}
	*ret_again = true;
	/* What was counted rests on deductions that do not hold. */
	if (is_first && has_proved_long)
		return pf_learner_begin_training(learner);
	pf_counts_seal(learner->open, learner->parameters);
	replace(learner, &learner->counts, learner->open);
	if (is_first)
		replace(learner, &learner->shown, learner->counts);
	pf_derived_clear(&learner->derived, is_first);
	for (size_t i = 0; i < learner->event_count; i++)
		rounds = PF_MAX(rounds, rounds_for(&learner->events[i]->lateness));
	*ret_again = learner->round++ < rounds;
	learner->wanted =
		*ret_again ? samples_for(learner->set_size, rounds - learner->round) : SIZE_MAX;
	return *ret_again ? begin_round(learner, learner->shown) : NULL;
}
