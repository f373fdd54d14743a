/*
 * Judges the precise samples of one recording.
 *
 * The engine first trains on a bounded set of samples, in rounds. In each, any worker is shown any
 * sample, in any order. A file has one training set. A pipe may have more, each with new samples,
 * and they add up. Between them a judgement depends on its observation alone, never on the worker
 * or on what was judged before. Workers may run at once, one thread each; no pf_engine_ call may
 * overlap with them.
 */
#ifndef PF_REPAIR_ENGINE_H
#define PF_REPAIR_ENGINE_H

#include "base/error.h"
#include "repair/judgement.h"
#include "search/lateness.h"

struct pf_event_findings {
	enum pf_regime regime;
	double mean_skid; /* instructions */
};

struct pf_engine;
struct pf_worker;

/* Destroy *ret if it is set, whether or not this succeeds. */
struct pf_error *pf_engine_create(const struct pf_engine_options *options, struct pf_engine **ret);
/* Destroys its workers too. The objects that it has seen must still exist. */
void pf_engine_destroy(struct pf_engine *engine);

/* Events are numbered from 0 in the order added. */
struct pf_error *pf_engine_add_event(struct pf_engine *engine,
				     const struct pf_event_traits *traits);
struct pf_error *pf_engine_add_worker(struct pf_engine *engine, struct pf_worker **ret);

struct pf_error *pf_engine_begin_training(struct pf_engine *engine);

/* The most samples that this round needs. They are to be spread over the set. */
size_t pf_engine_wanted(const struct pf_engine *engine);

/* *ret_again says whether another round follows. */
struct pf_error *pf_engine_end_round(struct pf_engine *engine, bool *ret_again);

struct pf_event_findings pf_engine_findings(const struct pf_engine *engine, uint32_t event);
/* "none", "one_step", "late_stack", "long_skid", "fixed_ibs" or "late_chain". */
const char *pf_regime_name(enum pf_regime regime);

struct pf_error *pf_worker_train(struct pf_worker *worker,
				 const struct pf_observation *observation);

/* ret_hypotheses may be NULL. */
void pf_worker_judge(struct pf_worker *worker, const struct pf_observation *observation,
		     struct pf_judgement *ret, struct pf_hypotheses *ret_hypotheses);

#endif
