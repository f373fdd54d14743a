#include <stdlib.h>

#include "base/array.h"

#include "repair/worker.h"

#define MAX_DERIVED_BYTES ((size_t)54 << 20) /* in each of the two tables */
#define TIGHT_SAMPLES_PER_BLOCK 50

struct pf_error *pf_engine_create(const struct pf_engine_options *options, struct pf_engine **ret)
{
	struct pf_engine *engine = malloc(sizeof(*engine));

	if (!engine)
		return pf_error_no_memory();
	*engine = (struct pf_engine){
		.options = *options,
		.derived_lock = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP,
		.earlier = &engine->stores[0],
		.sealed = &engine->stores[1],
		.open = &engine->stores[2],
	};
	pf_memo_init(&engine->links);
	pf_memo_init(&engine->outcomes);
	pf_memo_init(&engine->precedents);
	pf_memo_init(&engine->review.shares);
	pf_balance_init(&engine->review.balance);
	pf_memo_init(&engine->derived);
	pf_memo_init(&engine->derived_bulk);
	for (size_t i = 0; i < PF_ARRAY_SIZE(engine->stores); i++)
		pf_evidence_init(&engine->stores[i]);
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
		pf_path_scratch_destroy(worker->model.scratch);
		free(worker);
	}
	for (size_t i = 0; i < PF_ARRAY_SIZE(engine->stores); i++)
		pf_evidence_deinit(&engine->stores[i]);
	pf_memo_deinit(&engine->derived);
	pf_memo_deinit(&engine->derived_bulk);
	pf_memo_deinit(&engine->links);
	pf_memo_deinit(&engine->outcomes);
	pf_memo_deinit(&engine->precedents);
	pf_memo_deinit(&engine->review.shares);
	pf_balance_deinit(&engine->review.balance);
	free(engine->events);
	free(engine);
}

struct pf_error *pf_engine_add_event(struct pf_engine *engine, const struct pf_event_traits *traits)
{
	if (!PF_RESERVE(engine->events, engine->event_capacity, engine->event_count + 1))
		return pf_error_no_memory();
	pf_regime_init(&engine->events[engine->event_count++], traits);
	return NULL;
}

struct pf_error *pf_engine_add_worker(struct pf_engine *engine, struct pf_worker **ret)
{
	struct pf_worker *worker = calloc(1, sizeof(*worker));

	if (worker)
		worker->model.scratch = pf_path_scratch_create();
	if (!worker || !worker->model.scratch) {
		free(worker);
		return pf_error_no_memory();
	}
	worker->engine = engine;
	worker->model.memo = &engine->derived;
	worker->model.bulk = &engine->derived_bulk;
	worker->next = engine->workers;
	engine->workers = worker;
	*ret = worker;
	return NULL;
}

void pf_engine_begin_lesson(struct pf_engine *engine)
{
	engine->round = 0;
	engine->lesson_size = 0;
	pf_balance_clear(&engine->review.balance);
	pf_memo_clear(&engine->review.shares);
	pf_evidence_clear(engine->earlier);
	pf_evidence_merge(engine->earlier, engine->sealed);
}

static unsigned rounds_for(const struct pf_engine *engine, enum pf_regime regime)
{
	if (regime == PF_REGIME_NONE || (regime == PF_REGIME_FIXED_IBS && !engine->options.realign))
		return 0;
	if (regime == PF_REGIME_ONE_STEP)
		return 1;

	/* In a tight program, each sample's guess leans on the others', and a round costs little.
	 */
	bool is_tight = engine->sealed->hits.count * TIGHT_SAMPLES_PER_BLOCK <= engine->lesson_size;

	return (engine->lesson_size <= PF_SMALL_LESSON ? 2 : 1) + (is_tight ? 2 : 0);
}

bool pf_engine_end_round(struct pf_engine *engine)
{
	struct pf_evidence *studied = engine->open;
	unsigned rounds = 0;

	if (engine->review.is_on) {
		engine->review.is_on = false;
		pf_balance_settle(&engine->review.balance);
		return false;
	}
	pf_evidence_merge(studied, engine->earlier);
	pf_evidence_seal(studied);
	pf_memo_clear(&engine->derived);
	pf_memo_clear(&engine->derived_bulk);
	pf_evidence_clear(engine->sealed);
	engine->open = engine->sealed;
	engine->sealed = studied;
	for (size_t i = 0; i < engine->event_count; i++) {
		pf_regime_settle(&engine->events[i]);
		rounds = PF_MAX(rounds, rounds_for(engine, engine->events[i].regime));
	}
	engine->review.is_on = rounds > 0 && engine->round++ >= rounds;
	return rounds > 0;
}

struct pf_event_findings pf_engine_findings(const struct pf_engine *engine, uint32_t event)
{
	const struct pf_event_regime *found = &engine->events[event];
	struct pf_event_findings findings = { .regime = found->regime };

	if (found->regime == PF_REGIME_ONE_STEP || found->regime == PF_REGIME_LATE_STACK)
		findings.mean_skid = found->traits.source != PF_SOURCE_PEBS_NEXT_IP;
	else if (found->has_measured_skid)
		findings.mean_skid = pf_lanes_sum(found->mixture * PF_LANE_MEANS);
	return findings;
}

bool pf_worker_begin(struct pf_worker *worker, const struct pf_observation *observation)
{
	struct pf_engine *engine = worker->engine;
	const struct pf_space *space = observation->space;
	size_t at = pf_hash_mix(0, space->stamp) % PF_SCOPES_REMEMBERED;

	if (worker->scopes[at].stamp != space->stamp || !worker->scopes[at].scope) {
		worker->scopes[at].stamp = space->stamp;
		worker->scopes[at].scope = pf_scope_of(&engine->links, space);
	}
	worker->model.scope = worker->scopes[at].scope;
	worker->model.evidence = engine->sealed;
	worker->event = &engine->events[observation->event];
	worker->has_inference = false;
	return worker->model.scope;
}

static void clear_if_full(struct pf_engine *engine, struct pf_memo *derived)
{
	if (derived->bytes <= MAX_DERIVED_BYTES)
		return;
	pthread_rwlock_wrlock(&engine->derived_lock);
	if (derived->bytes > MAX_DERIVED_BYTES)
		pf_memo_clear(derived);
	pthread_rwlock_unlock(&engine->derived_lock);
}

void pf_worker_need_derived(struct pf_worker *worker)
{
	struct pf_engine *engine = worker->engine;

	if (worker->holds_derived)
		return;
	clear_if_full(engine, &engine->derived);
	clear_if_full(engine, &engine->derived_bulk);
	pthread_rwlock_rdlock(&engine->derived_lock);
	worker->holds_derived = true;
}

void pf_worker_end(struct pf_worker *worker)
{
	if (worker->holds_derived)
		pthread_rwlock_unlock(&worker->engine->derived_lock);
	worker->holds_derived = false;
}
