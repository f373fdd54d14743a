#include "model/outlook.h"

#include "model/forecast.h"

/* Frames are mostly small: past this depth, each given one grows rarer. */
#define USUAL_DEPTH 64.0F
#define LARGEST_FRAME (INT64_C(1) << 23)
#define MISSED_PATH_LENGTH 15

static void look_out(const struct pf_model *model, struct pf_function *function,
		     const struct pf_flow_block *block, uint32_t position, struct pf_outlook *ret)
{
	static const struct pf_forecast nothing_runs;

	*ret = (struct pf_outlook){ function, block, position, pf_lanes_of(0), &nothing_runs };
	if (model->is_instant)
		return;
	ret->to_block_end = pf_skid_lasts(block ? block->insn_count - position : 0);
	ret->beyond = block ? pf_forecast_of(model, function, block) : &pf_unknown_forecast;
}

void pf_outlook_at(const struct pf_model *model, struct pf_function *function, uint64_t vaddr,
		   struct pf_outlook *ret)
{
	const struct pf_flow *flow = pf_function_flow(function);

	if (vaddr == function->start && flow->block_count) {
		look_out(model, function, flow->blocks, 0, ret);
		return;
	}

	const struct pf_flow_block *block = pf_block_at(function, vaddr);

	look_out(model, function, block, block ? pf_block_position(function, block, vaddr) : 0,
		 ret);
}

static const struct pf_flow_block *block_after(const struct pf_call *call)
{
	const struct pf_flow_block *block = &pf_function_flow(call->function)->blocks[call->block];

	return block->edge_count ? block + 1 : NULL;
}

void pf_outlook_after(const struct pf_model *model, const struct pf_call *call,
		      struct pf_outlook *ret)
{
	look_out(model, call->function, block_after(call), 0, ret);
}

static pf_lanes if_anything_runs(const struct pf_model *model, float weight)
{
	return model->is_instant ? pf_lanes_of(0) : weight * pf_skid_lasts(MISSED_PATH_LENGTH);
}

pf_lanes pf_outlook_escapes(const struct pf_outlook *outlook)
{
	return outlook->to_block_end * outlook->beyond->exits.escapes;
}

static pf_lanes returns_by(const struct pf_model *model, pf_lanes to_block_end,
			   const struct pf_exits *exits)
{
	return to_block_end * (exits->returns + exits->escapes * pf_unknown_returns(model)) +
	       if_anything_runs(model, model->parameters->missed_return);
}

pf_lanes pf_outlook_returns(const struct pf_model *model, const struct pf_outlook *outlook)
{
	return returns_by(model, outlook->to_block_end, &outlook->beyond->exits);
}

pf_lanes pf_returns_after(const struct pf_model *model, const struct pf_call *call)
{
	const struct pf_flow_block *block = block_after(call);

	if (model->is_instant)
		return pf_lanes_of(0);
	if (!block)
		return returns_by(model, pf_lanes_of(1), &pf_unknown_forecast.exits);
	return returns_by(model, pf_skid_lasts(block->insn_count),
			  pf_exits_of(model, call->function, block));
}

pf_lanes pf_outlook_calls(const struct pf_model *model, const struct pf_outlook *outlook,
			  const struct pf_call *call)
{
	const struct pf_forecast *forecast = outlook->beyond;
	const uint64_t *ids = pf_forecast_ids(forecast);
	pf_lanes missed = pf_lanes_of(0);

	if (call->function == outlook->function)
		missed = if_anything_runs(model, model->parameters->missed_call) +
			 outlook->to_block_end * forecast->exits.roams *
				 model->parameters->roam_calls;
	for (uint32_t i = forecast->stop_count; i < forecast->stop_count + forecast->call_count;
	     i++)
		if (ids[i] == (uintptr_t)call)
			return outlook->to_block_end * pf_lanes_widen(forecast->weights[i]) +
			       missed;
	return missed;
}

static float depth_chance(const struct pf_model *model, int64_t depth)
{
	float relative = (float)depth / USUAL_DEPTH;

	return model->parameters->unknown_stop / (1 + relative * relative);
}

pf_lanes pf_unknown_ends(const struct pf_model *model, const struct pf_stop *stop)
{
	if (stop->block || stop->depth <= 0)
		return pf_lanes_of(0);
	return pf_lanes_of(depth_chance(model, stop->depth) *
			   (stop->depth == PF_ENTRY_DEPTH ? 4.0F : 1.0F));
}

static float fit_of(const struct pf_model *model, struct pf_frame_state state,
		    const struct pf_stop *stop)
{
	bool is_variable = state.depth == PF_DEPTH_UNKNOWN;

	if (!is_variable &&
	    (stop->is_at_least ? state.depth < stop->depth : state.depth != stop->depth))
		return 0;

	float fit = is_variable ? model->parameters->unknown_stop : 1;

	if (state.rbp == PF_RBP_REALIGNED && stop->has_rbp && !stop->is_at_least)
		return stop->is_cfa_under_rbp ? stop->variable_fit
					      : fit * model->parameters->rbp_mismatch;
	if (state.rbp <= 0 || !stop->has_rbp)
		return fit;
	/* RBP past the dump shows that the frame is so large, whatever its size may be. */
	if (stop->is_at_least)
		return stop->rbp <= state.rbp && stop->rbp > -LARGEST_FRAME
			       ? 1
			       : fit * model->parameters->rbp_mismatch;
	if (stop->rbp != state.rbp)
		return fit * model->parameters->rbp_mismatch;
	return is_variable ? stop->variable_fit : model->parameters->rbp_match;
}

/* That the skid gets to the start of a block, once it has left the outlook's own. */
static pf_lanes enters(const struct pf_model *model, const struct pf_outlook *outlook,
		       const struct pf_flow_block *block)
{
	const struct pf_forecast *forecast = outlook->beyond;
	uint64_t state = pf_state_id(block->state);
	pf_lanes entered = pf_lanes_of(0);
	uint32_t at = 0;

	while (at < forecast->stop_count && pf_forecast_ids(forecast)[at] != state)
		at++;
	if (at == forecast->stop_count)
		return entered;

	const struct pf_places *places =
		pf_places_of(model, outlook->function, outlook->block, state, true);

	for (size_t i = 0; i < places->count; i++)
		if (places->items[i].block == block)
			entered += pf_lanes_widen(places->items[i].entered);
	return entered;
}

static pf_lanes ends_at_ip(const struct pf_model *model, const struct pf_outlook *outlook,
			   const struct pf_stop *stop)
{
	pf_lanes arrives = outlook->to_block_end * enters(model, outlook, stop->block) *
			   pf_skid_lasts(stop->position);

	if (outlook->block == stop->block && outlook->position <= stop->position)
		arrives += pf_skid_lasts(stop->position - outlook->position);

	const struct pf_flow *flow = pf_function_flow(outlook->function);

	if ((uintptr_t)stop->block - (uintptr_t)flow->blocks <
	    flow->block_count * sizeof(*flow->blocks))
		arrives += model->parameters->missed_call * pf_skid_lasts(MISSED_PATH_LENGTH);
	return arrives * (1 - pf_skid_lasts(1));
}

/* Index stop_count is the rest of the outlook's own block. */
static pf_lanes ends_in_state(const struct pf_model *model, const struct pf_outlook *outlook,
			      const struct pf_stop *stop, uint32_t index)
{
	const struct pf_forecast *forecast = outlook->beyond;

	if (index == forecast->stop_count)
		return stop->traces ? pf_trace_odds_ends(model, stop->traces, outlook->function,
							 outlook->block, outlook->position)
				    : 1 - outlook->to_block_end;

	if (!stop->traces)
		return outlook->to_block_end * pf_lanes_widen(forecast->weights[index]);

	const struct pf_places *places = pf_places_of(model, outlook->function, outlook->block,
						      pf_forecast_ids(forecast)[index], false);
	pf_lanes ends = places->elsewhere;

	for (const struct pf_place *place = places->items; place < places->items + places->count;
	     place++)
		ends += pf_lanes_widen(place->entered) *
			pf_trace_odds_ends(model, stop->traces, place->function, place->block, 0);
	return outlook->to_block_end * ends;
}

pf_lanes pf_outlook_ends(const struct pf_model *model, const struct pf_outlook *outlook,
			 const struct pf_stop *stop, int64_t *ret_depth)
{
	if (stop->block)
		return ends_at_ip(model, outlook, stop);

	const struct pf_forecast *forecast = outlook->beyond;
	const uint64_t *ids = pf_forecast_ids(forecast);
	pf_lanes ends = pf_lanes_of(0);
	float heaviest = 0;

	for (uint32_t i = 0; outlook->block && i <= forecast->stop_count; i++) {
		struct pf_frame_state state = outlook->block->state;

		if (i < forecast->stop_count)
			state = pf_state_of_id(ids[i]);

		float fit = fit_of(model, state, stop);

		if (fit == 0)
			continue;

		pf_lanes weight = fit * ends_in_state(model, outlook, stop, i);

		ends += weight;
		if (pf_lanes_gauge(weight) > heaviest && state.depth != PF_DEPTH_UNKNOWN) {
			heaviest = pf_lanes_gauge(weight);
			*ret_depth = state.depth;
		}
	}
	if (stop->is_at_least)
		return ends;
	return ends + (pf_outlook_escapes(outlook) +
		       if_anything_runs(model, model->parameters->missed_stop /
						       model->parameters->unknown_stop)) *
			      pf_unknown_ends(model, stop);
}
