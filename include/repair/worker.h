/* The inside of the engine and its workers, for the files of repair/ alone. */
#ifndef PF_REPAIR_WORKER_H
#define PF_REPAIR_WORKER_H

#include "repair/balance.h"
#include "repair/regime.h"
#include "unwind/unwind.h"

/* A lesson of up to so many samples has time for, and need of, a closer study. */
#define PF_SMALL_LESSON 4096

struct pf_engine {
	struct pf_engine_options options;
	struct pf_event_regime *events;
	size_t event_count;
	size_t event_capacity;
	struct pf_worker *workers;

	struct pf_memo links;
	/* Workers hold `derived_lock` for reading; each is emptied when it has grown too large. */
	struct pf_memo derived;
	struct pf_memo derived_bulk;
	pthread_rwlock_t derived_lock;

	struct pf_memo outcomes; /* see repair/regime.h */
	struct pf_memo precedents;

	/* A lesson's last round leaves the model as it is, and looks at what it would write. */
	struct {
		bool is_on;
		struct pf_balance balance;
		struct pf_memo shares;
	} review;

	unsigned round;
	atomic_size_t lesson_size;
	struct pf_evidence stores[3];
	struct pf_evidence *earlier; /* from the lessons before this one */
	struct pf_evidence *sealed;  /* what the model uses */
	struct pf_evidence *open;    /* what this round adds to */
};

#define PF_SCOPES_REMEMBERED 16

struct pf_worker {
	struct pf_worker *next;
	struct pf_engine *engine;
	struct {
		uint64_t stamp;
		const struct pf_scope *scope;
	} scopes[PF_SCOPES_REMEMBERED];

	/* Of the sample at hand. */
	struct pf_model model;
	struct pf_event_regime *event;
	struct pf_leaf leaf;
	struct pf_leaf end;
	struct pf_clues clues;
	struct pf_trace_odds traces;
	bool is_studying;
	bool is_learning; /* studying, but not in the review */
	bool holds_derived;
	bool has_inference;
	struct pf_inference inference;
	struct pf_ballot ballot;
	struct pf_backtrace recorded;
	struct pf_recorded assessed;
	struct pf_backtrace deduced;
};

/* Sets the worker's model and event. False if memory is short. */
bool pf_worker_begin(struct pf_worker *worker, const struct pf_observation *observation);

/* Ends the use of the worker's inference. */
void pf_worker_end(struct pf_worker *worker);

/* Before anything derived from the model is used; it then lasts until pf_worker_end(). */
void pf_worker_need_derived(struct pf_worker *worker);

/* Whether an earlier run went over the leaf's object. */
static inline bool pf_worker_was_passed(const struct pf_worker *worker)
{
	return pf_evidence_is_marked(worker->model.evidence, worker->leaf.function->object);
}

#endif
