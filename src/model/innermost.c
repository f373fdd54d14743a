#include "model/innermost.h"

#include "base/array.h"
#include "base/maths.h"
#include "model/frame_paths.h"

/* An anchor that weighs less as the innermost is not worth decoding its callees for. */
#define LEAST_WEIGHT 1.5e-5F
/* An anchor whose support is further from the best one's adds nothing to a typical weight. */
#define MOST_LEAD 12.0F

float pf_typical_stop(const struct pf_model *model, const struct pf_query *query, int index)
{
	float unknown = model->parameters->unknown_stop;

	/* If the next call names its callees, no other function can have been skipped. */
	if (query->kind == PF_QUERY_SKIPPED) {
		const struct pf_call *next =
			query->anchors.items[query->anchors.items[index].parent].to.call;

		return next ? pf_link_reach(model->scope, next)->open_share : 1;
	}
	if (!pf_query_reads_registers(query))
		return query->kind == PF_QUERY_SKID_TO_IP ? unknown * unknown : 1;
	return pf_unknown_ends(model, (int64_t)pf_depth_below(query, &query->anchors.items[index]));
}

float pf_weight_as_innermost(const struct pf_model *model, const struct pf_query *query, int index)
{
	const struct pf_anchor *anchor = &query->anchors.items[index];
	float lead = pf_anchor_lead(&query->anchors, index);

	if (!anchor->may_be_innermost || !(lead > -MOST_LEAD) ||
	    (anchor->to.kind == PF_RETURN_TO_OPAQUE && !pf_query_is_of_chain(query)))
		return 0;
	return pf_exp(PF_MIN(lead, MOST_LEAD)) * pf_typical_stop(model, query, index);
}

static bool may_stop_under(const struct pf_model *model, const struct pf_call *call, uint64_t depth)
{
	const struct pf_reach *reach = call ? pf_link_reach(model->scope, call) : NULL;

	if (!reach || reach->open_share > 0)
		return true;
	for (size_t i = 0; i < reach->count; i++)
		if (pf_function_summary(reach->items[i].function)->deepest == INT32_MAX ||
		    pf_may_have_depth(reach->items[i].function, depth))
			return true;
	return false;
}

int pf_likeliest_innermost(const struct pf_model *model, const struct pf_query *query)
{
	int likeliest = query->anchors.best;
	float most = LEAST_WEIGHT;

	for (int i = 0; i < query->anchors.count; i++) {
		const struct pf_anchor *anchor = &query->anchors.items[i];
		float weight = pf_weight_as_innermost(model, query, i);

		if (weight > most &&
		    may_stop_under(model, anchor->to.call, pf_depth_below(query, anchor))) {
			most = weight;
			likeliest = i;
		}
	}
	return likeliest;
}
