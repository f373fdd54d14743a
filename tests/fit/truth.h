/* The true stacks that the simulator writes (tests/sim/truth.h), and hypotheses beside them. */
#ifndef FIT_TRUTH_H
#define FIT_TRUTH_H

#include "base/error.h"
#include "model/score.h"

/* Enough for the lost frames, and all of a chain that is read. */
#define TRUE_CALLERS (PF_MAX_LOST + 32)

struct truth {
	uint64_t time;
	size_t count; /* of the innermost callers */
	uint64_t in_calls[TRUE_CALLERS];
	uint64_t slots[TRUE_CALLERS];
};

struct truths {
	struct truth *items; /* by time */
	size_t count;
};

struct pf_error *truths_read(const char *path, struct truths *ret);
const struct truth *truths_find(const struct truths *truths, uint64_t time);

/* Whether it has the true functions, and its anchor is in the true slot. */
bool is_true(const struct truth *truth, const struct pf_query *query,
	     const struct pf_hypothesis *stack);

/* The best score of the true stack, whether or not it was proposed; -INFINITY if it has no anchor.
 */
float score_truth(const struct truth *truth, const struct pf_model *model,
		  const struct pf_query *query, struct pf_score *ret);

#endif
