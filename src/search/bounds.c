#include "search/bounds.h"

#include "base/array.h"
#include "base/maths.h"
#include "model/paths.h"

/* An anchor whose log weight is further behind the best is stale. */
#define LEAST_LEAD (-30.0F)
#define LEAST_WEIGHT 1e-34F
/* Of one given call in unknown code; about the most in any; and after a jump that is not named. */
#define TYPICAL_CALL 0.05F
#define MOST_CALL 0.8F
#define MOST_STRAY 0.01F
#define MOST_BY_TRACES 10.0F
#define MOST_BY_LATE_SLOTS 1e6F

float pf_anchor_scale(const struct pf_query *query, int index)
{
	const struct pf_anchor *items = query->anchors.items;
	float lead = items[index].prior + items[index].peak -
		     pf_anchor_support(&items[query->anchors.best]);

	return lead < LEAST_LEAD ? 0 : pf_exp(PF_MIN(lead, -LEAST_LEAD));
}

static float typical_stop(const struct pf_model *model, const struct pf_query *query,
			  const struct pf_anchor *anchor)
{
	float unknown = model->parameters->unknown_stop;

	if (query->stop != PF_STOP_BY_REGISTERS)
		return query->stop == PF_STOP_AT_INSN ? unknown * unknown : 1;

	struct pf_stop stop = { .depth =
					(int64_t)(anchor->slot + PF_WORD -
						  query->observation->capture.regs.value[PF_RSP]) };

	return pf_unknown_ends(model, &stop)[0];
}

float pf_typical_weight(const struct pf_model *model, struct pf_query *query)
{
	struct pf_anchor *items = query->anchors.items;
	bool makes_calls = !model->is_instant && query->stop != PF_STOP_UNSEEN;
	float typical[PF_MAX_ANCHORS + 1];
	float sum = 0;

	for (int i = 0; i < query->anchors.count; i++) {
		float scale = pf_anchor_scale(query, i);

		typical[i] =
			scale > 0 ? items[i].innermost * typical_stop(model, query, &items[i]) : 0;
		for (int c = items[i].first_child; c != PF_NO_ANCHOR; c = items[c].next_sibling)
			typical[i] += TYPICAL_CALL * items[c].gain * items[c].link * typical[c];
		if (typical[i] < LEAST_WEIGHT || !makes_calls)
			items[i].gain = 0;
		if (items[i].to.kind != PF_RETURN_TO_OPAQUE ||
		    !query->observation->capture.dump_len)
			sum += scale * typical[i];
	}
	return sum;
}

static float most_inside(const struct pf_model *model, const struct pf_query *query, int index)
{
	float most = query->stop == PF_STOP_AT_INSN ? model->parameters->unknown_stop : MOST_CALL;

	if (query->stop == PF_STOP_UNSEEN)
		return MOST_BY_LATE_SLOTS;
	return query->anchors.items[index].innermost * most *
	       (query->reads_traces ? MOST_BY_TRACES : 1);
}

float pf_most_from_frame(const struct pf_model *model, const struct pf_query *query, int index)
{
	const struct pf_anchor *items = query->anchors.items;
	float most = most_inside(model, query, index);

	for (int c = items[index].first_child; c != PF_NO_ANCHOR; c = items[c].next_sibling) {
		const struct pf_onward *onward = &query->onward[false][c];

		if (items[c].gain > 0)
			most += MOST_CALL * items[c].gain * items[c].link *
				(onward->is_known ? pf_lanes_gauge(onward->weight)
						  : pf_most_from_frame(model, query, c));
	}
	return most;
}

float pf_most_from_function(const struct pf_model *model, struct pf_query *query, int index,
			    const struct pf_function *function)
{
	const struct pf_anchor *items = query->anchors.items;
	float most = most_inside(model, query, index);

	for (int c = items[index].first_child; c != PF_NO_ANCHOR; c = items[c].next_sibling)
		if (items[c].gain > 0)
			most += MOST_CALL * pf_lanes_gauge(pf_paths_onward(model, query, c)) *
				(pf_may_become(model, function, items[c].to.call->function)
					 ? 1
					 : MOST_STRAY * items[c].link);
	return most;
}
