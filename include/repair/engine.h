/*
 * Judges the precise samples of one recording.
 *
 * The engine first learns, from a lesson: a bounded set of samples that it studies in rounds.
 *
 *	pf_engine_begin_lesson(engine);
 *	do {
 *		for each sample of the lesson, on any worker, in any order:
 *			pf_worker_study(worker, &observation);
 *	} while (pf_engine_end_round(engine));
 *
 * A file has one lesson. A pipe may have more, each with new samples, and they add up. Between
 * lessons a judgement depends on its observation alone, never on the worker or on what was judged
 * before. Workers may run at once, one thread each; no pf_engine_ call may overlap with them.
 */
#ifndef PF_REPAIR_ENGINE_H
#define PF_REPAIR_ENGINE_H

#include "base/error.h"
#include "code/function.h"
#include "repair/observation.h"
#include "repair/stack.h"
#include "repair/verdict.h"

/*
 * A long skid has a doubtful stack in every third sample, and a wrong repair must be rare among
 * all samples. Where RSP is one step late, only a few in a thousand are doubtful, so less will do.
 */
#define PF_LONG_SKID_CONFIDENCE 0.97
#define PF_ONE_STEP_CONFIDENCE 0.75
#define PF_DEFAULT_MIN_CONFIDENCE (-1.0) /* one of those two */

enum pf_broken_policy {
	PF_BROKEN_GUESS,
	PF_BROKEN_CUT,
	PF_BROKEN_KEEP,
};

struct pf_engine_options {
	double min_confidence;
	enum pf_broken_policy broken;
	bool realign;
};

enum pf_regime {
	PF_REGIME_NONE,
	PF_REGIME_ONE_STEP,
	PF_REGIME_LATE_STACK, /* registers one step late, the dump later still */
	PF_REGIME_LONG_SKID,
	PF_REGIME_FIXED_IBS, /* long skid, with the interrupt's IP in the user registers */
};

struct pf_event_findings {
	enum pf_regime regime;
	double mean_skid; /* instructions */
};

struct pf_judgement {
	enum pf_reason reason;
	bool inferred;	   /* weighed against other stacks, rather than deduced */
	double confidence; /* that the best stack's functions are right; 1 if deduced */
	/* That the stack is right, as recorded and as written; 0 if it is unchecked. */
	double chance_before;
	double chance_after;
	bool stops_early; /* it is sound as far as it goes, but not for want of dump */
	/* Unless NONE, the sample is to be marked so, and rewritten if `stack` has frames. */
	enum pf_mark mark;
	struct pf_stack stack;
	struct pf_binary *missing;	      /* PF_REASON_MISSING_OBJECT or _NO_CFI: which */
	const struct pf_function *distrusted; /* PF_REASON_DISTRUSTED: whose share would move */
	uint64_t dump_wanted; /* PF_REASON_DUMP_TOO_SMALL: the size that adds a frame */
};

#define PF_HYPOTHESES_SHOWN 8
#define PF_HYPOTHESIS_FRAMES 12

/* One chain of functions, with the likeliest call sites for it. */
struct pf_hypothesis {
	double probability;
	size_t lost; /* frames that returned during the skid */
	size_t count;
	uint64_t pcs[PF_HYPOTHESIS_FRAMES]; /* the sampled IP, then the first return addresses */
};

struct pf_hypotheses {
	size_t count; /* 0 where nothing was inferred */
	struct pf_hypothesis items[PF_HYPOTHESES_SHOWN];
};

struct pf_engine;
struct pf_worker;

struct pf_error *pf_engine_create(const struct pf_engine_options *options, struct pf_engine **ret);
/* Destroys its workers too. The objects that it has seen must still exist. */
void pf_engine_destroy(struct pf_engine *engine);

/* Events are numbered from 0 in the order added. */
struct pf_error *pf_engine_add_event(struct pf_engine *engine,
				     const struct pf_event_traits *traits);
struct pf_error *pf_engine_add_worker(struct pf_engine *engine, struct pf_worker **ret);

void pf_engine_begin_lesson(struct pf_engine *engine);
/* True if the lesson's samples are to be studied once more. */
bool pf_engine_end_round(struct pf_engine *engine);

struct pf_event_findings pf_engine_findings(const struct pf_engine *engine, uint32_t event);
/* "none", "one_step", "late_stack", "long_skid" or "fixed_ibs". */
const char *pf_regime_name(enum pf_regime regime);

struct pf_error *pf_worker_study(struct pf_worker *worker,
				 const struct pf_observation *observation);

/* ret_hypotheses may be NULL. */
void pf_worker_judge(struct pf_worker *worker, const struct pf_observation *observation,
		     struct pf_judgement *ret, struct pf_hypotheses *ret_hypotheses);

#endif
