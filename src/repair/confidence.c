#include "repair/confidence.h"

#include <math.h>

#include "base/array.h"
#include "repair/parameters.h"

#define MOST_LOG_ODDS 9.0F
#define NEAR_LOG_ODDS 2.5F
#define OFTEN_SEEN 20.0F
#define NEVER_SEEN 0.1F
#define MANY_LOST 4
#define LEAST_LOG_EXPLAINED (-10.0F)

static float clamp(float value, float limit)
{
	return PF_MIN(PF_MAX(value, -limit), limit);
}

/* 0 if the stacks explain the dump at least as well as one about which nothing is known. */
static float log_explained(const struct pf_inference *inference)
{
	float weight = pf_lanes_sum(inference->total * inference->clues->mixture);

	return fmaxf(fminf(logf(weight / inference->typical), 0), LEAST_LOG_EXPLAINED);
}

static float calibrated_log_odds(const struct pf_inference *inference)
{
	const struct pf_evidence *evidence = inference->model->evidence;
	const struct pf_class *best = &inference->classes[0];
	const struct pf_call *calls[PF_MAX_LOST + 1];
	size_t lost = pf_bridge_calls(inference->climb, best->likeliest->bridge, calls);
	struct pf_function *callee = inference->leaf->function;
	float log_odds = (float)log((best->probability + 1e-9) / (1 - best->probability + 1e-9));
	float novelty = 0;
	float rarest = OFTEN_SEEN;

	calls[lost] = inference->anchors.items[best->likeliest->anchor].call;
	for (size_t i = 0; i <= lost && calls[i]; callee = calls[i++]->function) {
		const struct pf_edges *callers = pf_evidence_callers(evidence, callee);
		float count = pf_evidence_count(evidence, calls[i], callee);

		rarest = PF_MIN(rarest, count);
		if (i < lost)
			novelty += (float)callers->count /
				   ((float)callers->count + callers->total + 1);
	}
	return PF_BY_CONSTANT + PF_BY_LOG_ODDS * clamp(log_odds, MOST_LOG_ODDS) +
	       PF_BY_NEAR_LOG_ODDS * clamp(log_odds, NEAR_LOG_ODDS) + (lost ? PF_BY_HAS_LOST : 0) +
	       PF_BY_EACH_LOST * (float)PF_MIN(lost, MANY_LOST) + PF_BY_NOVELTY * log1pf(novelty) +
	       PF_BY_RAREST_CALL * logf(rarest + NEVER_SEEN) +
	       PF_BY_LOG_EXPLAINED * log_explained(inference);
}

void pf_calibrate(struct pf_inference *inference)
{
	struct pf_class *classes = inference->classes;
	double best = 1 / (1 + (double)expf(-calibrated_log_odds(inference)));
	/* What the best loses goes to stacks that were not found; it stays the best. */
	double others =
		best > classes[0].probability ? (1 - best) / (1 - classes[0].probability) : 1;

	classes[0].probability = best;
	for (size_t i = 1; i < inference->class_count; i++)
		classes[i].probability = PF_MIN(classes[i].probability * others, best);
}
