#include "repair/engine.h"

#include <stdlib.h>

#include "learn/learner.h"
#include "repair/judge.h"
#include "search/answers.h"

struct pf_engine {
	struct pf_learner learner;
	struct pf_policy policy;
	/* A lesson's last round leaves the model as it is, and looks at what it would write. */
	bool is_reviewing;
	struct pf_balance balance;
	struct pf_memo shares;
	struct pf_memo answers;
	struct pf_worker *workers;
};

struct pf_worker {
	struct pf_worker *next;
	struct pf_engine *engine;
	struct pf_inquiry *inquiry;
};

struct pf_error *pf_engine_create(const struct pf_engine_options *options, struct pf_engine **ret)
{
	struct pf_engine *engine = calloc(1, sizeof(*engine));

	if (!engine)
		return pf_error_no_memory();
	pf_learner_init(&engine->learner, &pf_fitted, options->realign);
	pf_balance_init(&engine->balance);
	pf_memo_init(&engine->shares);
	pf_memo_init(&engine->answers);
	engine->policy = (struct pf_policy){
		.min_confidence = options->min_confidence,
		.broken = options->broken,
		.keep_recorded = PF_KEEP_RECORDED,
		.notes = &engine->learner.notes,
		.balance = &engine->balance,
		.shares = &engine->shares,
	};
	*ret = engine;
	return NULL;
}

void pf_engine_destroy(struct pf_engine *engine)
{
	if (!engine)
		return;
	while (engine->workers) {
		struct pf_worker *worker = engine->workers;

		engine->workers = worker->next;
		pf_inquiry_destroy(worker->inquiry);
		free(worker);
	}
	pf_memo_deinit(&engine->answers);
	pf_memo_deinit(&engine->shares);
	pf_balance_deinit(&engine->balance);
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
	*worker = (struct pf_worker){ engine->workers, engine, pf_inquiry_create() };
	engine->workers = worker;
	*ret = worker;
	if (!worker->inquiry)
		return pf_error_no_memory();
	worker->inquiry->answers = &engine->answers;
	return NULL;
}

void pf_engine_begin_lesson(struct pf_engine *engine)
{
	pf_balance_clear(&engine->balance);
	pf_memo_clear(&engine->shares);
	pf_memo_clear(&engine->answers);
	pf_learner_begin_lesson(&engine->learner);
}

bool pf_engine_end_round(struct pf_engine *engine)
{
	if (engine->is_reviewing) {
		engine->is_reviewing = false;
		pf_balance_settle(&engine->balance);
		return false;
	}
	if (pf_learner_end_round(&engine->learner))
		return true;
	/* One round is all that a lesson takes if none of its samples is inferred. */
	engine->is_reviewing = engine->learner.round > 1;
	return engine->is_reviewing;
}

struct pf_event_findings pf_engine_findings(const struct pf_engine *engine, uint32_t event)
{
	const struct pf_event_regime *found = engine->learner.events[event];
	struct pf_event_findings findings = { .regime = found->lateness.regime };

	if (findings.regime == PF_REGIME_ONE_STEP || findings.regime == PF_REGIME_LATE_STACK)
		findings.mean_skid = found->traits.source != PF_SOURCE_PEBS_NEXT_IP;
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

static struct pf_error *review(struct pf_engine *engine, struct pf_inquiry *inquiry)
{
	if (!pf_study_posterior(inquiry, true))
		return NULL;
	pf_answers_keep(&engine->answers, &inquiry->model, &inquiry->query, &inquiry->posterior);
	return pf_review(&engine->policy, inquiry);
}

struct pf_error *pf_worker_study(struct pf_worker *worker, const struct pf_observation *observation)
{
	struct pf_engine *engine = worker->engine;
	struct pf_error *err = NULL;

	if (!pf_learner_open(&engine->learner, observation, worker->inquiry))
		return pf_error_no_memory();
	if (!engine->is_reviewing)
		err = pf_learner_study(&engine->learner, worker->inquiry);
	else
		err = review(engine, worker->inquiry);
	pf_model_release(&worker->inquiry->model);
	return err;
}

void pf_worker_judge(struct pf_worker *worker, const struct pf_observation *observation,
		     struct pf_judgement *ret, struct pf_hypotheses *ret_hypotheses)
{
	struct pf_inquiry *inquiry = worker->inquiry;

	*ret = (struct pf_judgement){ .reason = PF_REASON_NO_MAPPING, .confidence = 1 };
	if (pf_learner_open(&worker->engine->learner, observation, inquiry))
		pf_judge(&worker->engine->policy, inquiry, ret);
	if (ret_hypotheses) {
		ret_hypotheses->count = 0;
		if (inquiry->has_posterior && ret->inferred)
			pf_list_hypotheses(inquiry, ret_hypotheses);
	}
	pf_model_release(&inquiry->model);
}
