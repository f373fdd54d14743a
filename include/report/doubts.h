/*
 * How far the repair may have put each function's Children share from the truth.
 *
 * Wrong guesses cancel only as far as the model is right. So a range holds every share that the
 * samples give if all odds for the function are off by one factor, with or without the tilts. Where
 * the function is in doubt, any stack that was not listed may hold it. Then comes what chance adds.
 */
#ifndef PF_REPORT_DOUBTS_H
#define PF_REPORT_DOUBTS_H

#include "base/memo.h"
#include "report/sample.h"

/* Of one function and event. The sums are of periods times chances, in fixed point. */
struct pf_function_doubt {
	struct pf_key key;
	const struct pf_function *function;
	const struct pf_binary *binary;
	uint32_t event;
	atomic_uint_fast64_t written, least, most;
	atomic_uint_fast64_t variance;
};

/* How much less, and how much more, a function may truly have than it was given. In periods. */
struct pf_margins {
	double below;
	double above;
};

/* From any thread. False if memory is short. */
bool pf_doubts_add(struct pf_memo *doubts, const struct pf_sample_result *sample);

struct pf_margins pf_doubt_margins(const struct pf_function_doubt *doubt, double mean_period);

#endif
