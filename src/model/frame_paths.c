#include "model/frame_paths.h"

#include "model/returns.h"

#define LARGEST_FRAME (INT64_C(1) << 23)

pf_lanes pf_start_calls(const struct pf_model *model, const struct pf_start *start,
			const struct pf_call *call)
{
	const struct pf_path_sums *sums = start->beyond;
	const uint64_t *ids = pf_path_ids(sums);
	pf_lanes missed = pf_lanes_of(0);

	if (call->function == start->at.function)
		missed = pf_missed_path(model->parameters->missed_call) +
			 start->to_block_end * pf_lanes_widen(sums->roams) *
				 model->parameters->roam_calls;
	for (uint32_t i = sums->stop_count; i < sums->stop_count + sums->call_count; i++)
		if (ids[i] == (uintptr_t)call)
			return start->to_block_end * pf_lanes_widen(sums->weights[i]) + missed;
	return missed;
}

float pf_unknown_ends(const struct pf_model *model, int64_t depth)
{
	const struct pf_parameters *parameters = model->parameters;
	float relative = (float)depth / parameters->usual_depth;

	if (depth <= 0)
		return 0;
	return parameters->unknown_stop / (1 + relative * relative) *
	       (depth == PF_ENTRY_DEPTH ? parameters->frameless_stop : 1);
}

float pf_stop_fit(const struct pf_model *model, struct pf_frame_state state,
		  const struct pf_stop *stop)
{
	bool is_variable = state.depth == PF_DEPTH_UNKNOWN;

	if (!is_variable &&
	    (stop->is_at_least ? state.depth < stop->depth : state.depth != stop->depth))
		return 0;

	float fit = is_variable ? model->parameters->unknown_stop : 1;

	if (state.rbp == PF_RBP_REALIGNED && stop->has_rbp && !stop->is_at_least)
		return stop->is_cfa_under_rbp ? model->parameters->rbp_match_variable
					      : fit * model->parameters->rbp_mismatch;
	if (state.rbp == PF_RBP_CALLERS && stop->has_rbp && stop->has_changed_rbp)
		return fit * model->parameters->rbp_mismatch;
	if (state.rbp <= 0 || !stop->has_rbp)
		return fit;
	/* RBP past the dump shows that the frame is so large; and RSP, if that has a fixed size. */
	if (stop->is_at_least)
		return stop->rbp <= state.rbp && stop->rbp > -LARGEST_FRAME &&
				       (is_variable ||
					stop->depth - stop->rbp == state.depth - state.rbp)
			       ? 1
			       : fit * model->parameters->rbp_mismatch;
	if (stop->rbp != state.rbp)
		return fit * model->parameters->rbp_mismatch;
	return is_variable ? model->parameters->rbp_match_variable : model->parameters->rbp_match;
}

/* That the skid gets to the start of a block, once it has left the start's own. */
static pf_lanes enters(const struct pf_model *model, const struct pf_start *start,
		       struct pf_position to)
{
	const struct pf_path_sums *sums = start->beyond;
	uint64_t state = pf_state_id(*pf_block_state(to.function, to.block));
	pf_lanes entered = pf_lanes_of(0);
	uint32_t at = 0;

	while (at < sums->stop_count && pf_path_ids(sums)[at] != state)
		at++;
	if (at == sums->stop_count)
		return entered;

	const struct pf_places *places = pf_places_from(model, start->at, state, true);

	for (size_t i = 0; i < places->count; i++)
		if (places->items[i].block == to.block)
			entered += pf_lanes_widen(places->items[i].entered);
	return entered;
}

static pf_lanes ends_at_ip(const struct pf_model *model, const struct pf_start *start,
			   const struct pf_stop *stop)
{
	pf_lanes arrives = start->to_block_end * enters(model, start, stop->at) *
			   pf_skid_lasts(stop->at.index);

	if (start->at.block == stop->at.block && start->at.index <= stop->at.index)
		arrives += pf_skid_lasts(stop->at.index - start->at.index);

	const struct pf_flow *flow = pf_function_flow(start->at.function);

	if ((uintptr_t)stop->at.block - (uintptr_t)flow->blocks <
	    flow->block_count * sizeof(*flow->blocks))
		arrives += pf_missed_path(model->parameters->missed_call);
	return arrives * (1 - pf_skid_lasts(1));
}

/* Index stop_count is the rest of the start's own block. */
static pf_lanes ends_in_state(const struct pf_model *model, const struct pf_start *start,
			      const struct pf_stop *stop, uint32_t index)
{
	const struct pf_path_sums *sums = start->beyond;

	if (index == sums->stop_count)
		return stop->traces ? pf_trace_odds_ends(model, stop->traces, start->at)
				    : 1 - start->to_block_end;

	if (!stop->traces)
		return start->to_block_end * pf_lanes_widen(sums->weights[index]);

	const struct pf_places *places =
		pf_places_from(model, start->at, pf_path_ids(sums)[index], false);
	pf_lanes ends = places->elsewhere;

	for (const struct pf_place *place = places->items; place < places->items + places->count;
	     place++)
		ends += pf_lanes_widen(place->entered) *
			pf_trace_odds_ends(
				model, stop->traces,
				(struct pf_position){ place->function, place->block, 0 });
	return start->to_block_end * ends;
}

pf_lanes pf_start_ends(const struct pf_model *model, const struct pf_start *start,
		       const struct pf_stop *stop, int64_t *ret_depth)
{
	if (stop->at.block)
		return ends_at_ip(model, start, stop);

	const struct pf_path_sums *sums = start->beyond;
	const uint64_t *ids = pf_path_ids(sums);
	pf_lanes ends = pf_lanes_of(0);
	float heaviest = 0;

	for (uint32_t i = 0; start->at.block && i <= sums->stop_count; i++) {
		struct pf_frame_state state =
			i < sums->stop_count ? pf_state_of_id(ids[i])
					     : *pf_block_state(start->at.function, start->at.block);
		float fit = pf_stop_fit(model, state, stop);

		if (fit == 0)
			continue;

		pf_lanes weight = fit * ends_in_state(model, start, stop, i);

		ends += weight;
		if (pf_lanes_gauge(weight) > heaviest && state.depth != PF_DEPTH_UNKNOWN) {
			heaviest = pf_lanes_gauge(weight);
			*ret_depth = state.depth;
		}
	}
	if (stop->is_at_least)
		return ends;
	return ends + (pf_start_escapes(start) + pf_missed_path(model->parameters->missed_stop /
								model->parameters->unknown_stop)) *
			      pf_unknown_ends(model, stop->depth);
}
