#include "search/confidence.h"

#include "base/array.h"
#include "base/maths.h"

#define MOST_LOG_ODDS 12.0F
#define NEAR_LOG_ODDS 2.5F
#define OFTEN_SEEN 20.0F
#define NEVER_SEEN 0.1F
#define LEAST_LOG_EXPLAINED (-10.0F)

static float clamp(float value, float limit)
{
	return PF_MIN(PF_MAX(value, -limit), limit);
}

bool pf_features_of_best(const struct pf_model *model, const struct pf_query *query,
			 const struct pf_posterior *posterior, float ret[PF_FEATURES_OF_BEST])
{
	if (!posterior->count || !pf_kind_is_skid(query->kind))
		return false;

	const struct pf_class *best = &posterior->classes[0];
	const struct pf_call *calls[PF_MAX_LOST + 1];
	size_t lost = pf_hypothesis_calls(query, &best->likeliest->stack, calls);
	struct pf_function *callee = query->leaf->function;
	float log_odds = (float)log((best->share + 1e-9) / (1 - best->share + 1e-9));
	float explained = pf_log(posterior->candidates.total / query->typical);
	bool is_recursive = false;
	bool is_by_pointer = false;
	float rarest = OFTEN_SEEN;
	float novelty = 0;

	for (size_t i = 0; i <= lost && calls[i]; callee = calls[i++]->function) {
		const struct pf_edges *callers = pf_counts_callers(model->counts, callee);

		rarest = PF_MIN(rarest, pf_counts_of_call(model->counts, calls[i], callee));
		is_recursive |= calls[i]->function == callee;
		is_by_pointer |= calls[i]->target.kind == PF_TARGET_INDIRECT;
		if (i < lost)
			novelty += (float)callers->count /
				   ((float)callers->count + callers->total + 1);
	}

	float familiarity = pf_log(rarest + NEVER_SEEN);

	ret[PF_BY_CONSTANT] = 1;
	ret[PF_BY_LOG_ODDS] = clamp(log_odds, MOST_LOG_ODDS);
	ret[PF_BY_NEAR_LOG_ODDS] = clamp(log_odds, NEAR_LOG_ODDS);
	ret[PF_BY_HAS_LOST] = (float)(lost > 0);
	ret[PF_BY_NOVELTY] = log1pf(novelty);
	ret[PF_BY_LOG_EXPLAINED] = fmaxf(fminf(explained, 0), LEAST_LOG_EXPLAINED);
	ret[PF_BY_KNOWN_STOP] = (float)(query->kind == PF_QUERY_SKID_TO_IP);
	ret[PF_BY_POINTER] = is_by_pointer;
	/* Odds that rest on calls which were often seen can be taken more at their word. */
	ret[PF_BY_FAMILIAR_LOG_ODDS] = familiarity * ret[PF_BY_LOG_ODDS];
	ret[PF_BY_FAMILIAR_POINTER] = familiarity * ret[PF_BY_POINTER];
	ret[PF_BY_LEAF_RETURNS] = pf_lanes_sum(query->leaf_returns * query->mixture);
	ret[PF_BY_LEAF_HEAT] =
		log1pf(100 * pf_counts_activity(model->shown, query->leaf->function) /
		       (model->shown->total_hits + 1));
	ret[PF_BY_CHAIN] = (float)pf_query_is_of_chain(query);
	ret[PF_BY_CHAIN_LOG_ODDS] = ret[PF_BY_CHAIN] * ret[PF_BY_NEAR_LOG_ODDS];
	ret[PF_BY_CHAIN_RECURSION] = ret[PF_BY_CHAIN] * (float)is_recursive;
	return true;
}

void pf_calibrate(const struct pf_model *model, const struct pf_query *query,
		  struct pf_posterior *posterior)
{
	struct pf_class *classes = posterior->classes;
	float features[PF_FEATURES_OF_BEST];
	float log_odds = 0;

	if (!pf_features_of_best(model, query, posterior, features))
		return;
	for (size_t i = 0; i < PF_FEATURES_OF_BEST; i++)
		log_odds += model->parameters->calibration[i] * features[i];

	double best = 1 / (1 + (double)pf_exp(-log_odds));
	/* What the best loses goes to stacks that were not found; it stays the best. */
	double others = best > classes[0].share ? (1 - best) / (1 - classes[0].share) : 1;

	classes[0].probability = best;
	for (size_t i = 1; i < posterior->count; i++)
		classes[i].probability = PF_MIN(classes[i].share * others, best);
}
