#include "repair/engine.h"

#include <stdlib.h>

#include "learn/learner.h"
#include "repair/judge.h"
#include "repair/opinion.h"
#include "repair/rewrite.h"
#include "search/posterior_cache.h"

struct pf_engine {
	struct pf_learner learner;
	struct pf_policy policy;
	/* A training set's last round leaves the model as it is, and looks at what it would write.
	 */
	bool is_reviewing;
	struct pf_review review;
	struct pf_memo shares;
	struct pf_memo posteriors;
	struct pf_worker *workers;
};

struct pf_worker {
	struct pf_worker *next;
	struct pf_engine *engine;
	struct pf_context *context;
	struct pf_rewritten rewritten;
};

struct pf_error *pf_engine_create(const struct pf_engine_options *options, struct pf_engine **ret)
{
	struct pf_engine *engine = calloc(1, sizeof(*engine));

	if (!engine)
		return pf_error_no_memory();
	pf_review_init(&engine->review);
	pf_memo_init(&engine->shares);
	pf_memo_init(&engine->posteriors);
	engine->policy = (struct pf_policy){
		.min_confidence = options->min_confidence,
		.broken = options->broken,
		.keep_recorded = PF_KEEP_RECORDED,
		.notes = &engine->learner.notes,
		.review = &engine->review,
		.posteriors = &engine->posteriors,
		.shares = &engine->shares,
	};
	*ret = engine;
	return pf_learner_init(&engine->learner, &pf_fitted, options->realign);
}

void pf_engine_destroy(struct pf_engine *engine)
{
	if (!engine)
		return;
	while (engine->workers) {
		struct pf_worker *worker = engine->workers;

		engine->workers = worker->next;
		pf_context_destroy(worker->context);
		free(worker);
	}
	pf_memo_deinit(&engine->posteriors);
	pf_memo_deinit(&engine->shares);
	pf_review_deinit(&engine->review);
	pf_learner_deinit(&engine->learner);
	free(engine);
}

struct pf_error *pf_engine_add_event(struct pf_engine *engine, const struct pf_event_traits *traits)
{
	return pf_learner_add_event(&engine->learner, traits);
}

struct pf_error *pf_engine_add_worker(struct pf_engine *engine, struct pf_worker **ret)
{
	struct pf_worker *worker = malloc(sizeof(*worker));

	if (!worker)
		return pf_error_no_memory();
	worker->next = engine->workers;
	worker->engine = engine;
	worker->context = pf_context_create();
	engine->workers = worker;
	*ret = worker;
	return worker->context ? NULL : pf_error_no_memory();
}

struct pf_error *pf_engine_begin_training(struct pf_engine *engine)
{
	pf_review_clear(&engine->review);
	pf_memo_clear(&engine->shares);
	pf_memo_clear(&engine->posteriors);
	return pf_learner_begin_training(&engine->learner);
}

size_t pf_engine_wanted(const struct pf_engine *engine)
{
	return engine->learner.wanted;
}

struct pf_error *pf_engine_end_round(struct pf_engine *engine, bool *ret_again)
{
	if (engine->is_reviewing) {
		*ret_again = engine->is_reviewing = false;

		struct pf_error *err = pf_opinion_settle(&engine->review);

		pf_balance_settle(&engine->review);
		return err;
	}

	struct pf_error *err = pf_learner_end_round(&engine->learner, ret_again);

	/* One round is all that it takes if no sample is inferred. */
	engine->is_reviewing = !*ret_again && engine->learner.round > 1;
	*ret_again |= engine->is_reviewing;
	return err;
}

struct pf_event_findings pf_engine_findings(const struct pf_engine *engine, uint32_t event)
{
	const struct pf_event_regime *found = engine->learner.events[event];
	enum pf_source source = found->traits.source;
	struct pf_event_findings findings = { .regime = found->lateness.regime };

	if (source == PF_SOURCE_NONE)
		findings.regime = PF_REGIME_NONE;
	else if (findings.regime < PF_REGIME_LONG_SKID ||
		 (found->traits.has_chains &&
		  (source == PF_SOURCE_PEBS || source == PF_SOURCE_PEBS_NEXT_IP)))
		findings.mean_skid = source != PF_SOURCE_PEBS_NEXT_IP;
	else if (found->has_measured_skid)
		findings.mean_skid = pf_lanes_sum(found->lateness.mixture * PF_LANE_MEANS);
	return findings;
}

const char *pf_regime_name(enum pf_regime regime)
{
	static const char *const names[] = { "none",	  "one_step",  "late_stack",
					     "long_skid", "fixed_ibs", "late_chain" };

	return names[regime];
}

static struct pf_error *review(struct pf_engine *engine, struct pf_context *context)
{
	const struct pf_asker asker = { .model = &context->model };

	if (!pf_infer_sample(&asker, &context->sample, &context->answer))
		return NULL;
	pf_posterior_keep(&engine->posteriors, &context->model, context->sample.observation,
			  &context->answer.posterior);
	return pf_review_sample(&engine->policy, context);
}

struct pf_error *pf_worker_train(struct pf_worker *worker, const struct pf_observation *observation)
{
	struct pf_engine *engine = worker->engine;

	if (!pf_learner_open(&engine->learner, observation, worker->context))
		return pf_error_no_memory();

	struct pf_error *err = engine->is_reviewing
				       ? review(engine, worker->context)
				       : pf_learner_train(&engine->learner, worker->context);

	pf_model_release(&worker->context->model);
	return err;
}

void pf_worker_judge(struct pf_worker *worker, const struct pf_observation *observation,
		     struct pf_judgement *ret, struct pf_hypotheses *ret_hypotheses)
{
	struct pf_context *context = worker->context;

	*ret = (struct pf_judgement){ .reason = PF_REASON_NO_MAPPING, .confidence = 1 };
	if (observation->is_unsupported || observation->is_space_uncertain)
		*ret = (struct pf_judgement){ .reason = observation->is_unsupported
								? PF_REASON_UNSUPPORTED_ABI
								: PF_REASON_HOLD_BACK_LIMIT };
	else if (pf_learner_open(&worker->engine->learner, observation, context))
		pf_judge(&worker->engine->policy, context, ret);
	if (ret_hypotheses)
		ret_hypotheses->count = 0;
	if (ret_hypotheses && ret->inferred && context->answer.has_posterior)
		pf_list_hypotheses(&context->answer, ret_hypotheses);
	pf_model_release(&context->model);
	pf_rewrite_stack(observation, ret, &worker->rewritten);
}
