#include "repair/paths.h"

#include "repair/parameters.h"
#include "repair/summary.h"

/* Frames are mostly small: past this depth, each given one grows rarer. */
#define USUAL_DEPTH 64.0F
#define LARGEST_FRAME (INT64_C(1) << 23)
#define MISSED_PATH_LENGTH 15

static void look_out(const struct pf_model *model, struct pf_function *function,
		     const struct pf_flow_block *block, uint32_t position, struct pf_outlook *ret)
{
	static const struct pf_summary nothing_runs;

	*ret = (struct pf_outlook){ function, block, position, pf_lanes_of(0), &nothing_runs };
	if (model->kind == PF_SKID_ONE_STEP)
		return;
	ret->to_block_end = pf_skid_lasts(block ? block->insn_count - position : 0);
	ret->beyond = block ? pf_summary_of(model, function, block) : &pf_unknown_summary;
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
	return model->kind == PF_SKID_ONE_STEP ? pf_lanes_of(0)
					       : weight * pf_skid_lasts(MISSED_PATH_LENGTH);
}

pf_lanes pf_outlook_escapes(const struct pf_outlook *outlook)
{
	return outlook->to_block_end * outlook->beyond->exits.escapes;
}

static pf_lanes returns_by(const struct pf_model *model, pf_lanes to_block_end,
			   const struct pf_exits *exits)
{
	return to_block_end *
		       (exits->returns + exits->escapes * PF_LANE_MEANS /
						 (PF_LANE_MEANS + PF_UNKNOWN_CALLEE_LENGTH)) +
	       if_anything_runs(model, PF_MISSED_RETURN);
}

pf_lanes pf_outlook_returns(const struct pf_model *model, const struct pf_outlook *outlook)
{
	return returns_by(model, outlook->to_block_end, &outlook->beyond->exits);
}

pf_lanes pf_returns_after(const struct pf_model *model, const struct pf_call *call)
{
	const struct pf_flow_block *block = block_after(call);

	if (!block)
		return returns_by(model, pf_lanes_of(1), &pf_unknown_summary.exits);
	return returns_by(model, pf_skid_lasts(block->insn_count),
			  pf_exits_of(model, call->function, block));
}

pf_lanes pf_outlook_calls(const struct pf_model *model, const struct pf_outlook *outlook,
			  const struct pf_call *call)
{
	const struct pf_summary *summary = outlook->beyond;
	const uint64_t *ids = pf_summary_ids(summary);
	pf_lanes missed = pf_lanes_of(0);

	if (call->function == outlook->function)
		missed = if_anything_runs(model, PF_MISSED_CALL) +
			 outlook->to_block_end * summary->exits.roams * PF_ROAM_CALLS;
	for (uint32_t i = summary->stop_count; i < summary->stop_count + summary->call_count; i++)
		if (ids[i] == (uintptr_t)call)
			return outlook->to_block_end * pf_lanes_widen(summary->weights[i]) + missed;
	return missed;
}

static float depth_chance(int64_t depth)
{
	float relative = (float)depth / USUAL_DEPTH;

	return PF_UNKNOWN_STOP / (1 + relative * relative);
}

pf_lanes pf_unknown_ends(const struct pf_ending *ending)
{
	if (ending->block || ending->depth <= 0)
		return pf_lanes_of(0);
	return pf_lanes_of(depth_chance(ending->depth) *
			   (ending->depth == PF_ENTRY_DEPTH ? 4.0F : 1.0F));
}

static float fit_of(struct pf_frame_state state, const struct pf_ending *ending)
{
	bool is_variable = state.depth == PF_DEPTH_UNKNOWN;

	if (!is_variable &&
	    (ending->is_at_least ? state.depth < ending->depth : state.depth != ending->depth))
		return 0;

	float fit = is_variable ? PF_UNKNOWN_STOP : 1;

	if (state.rbp == PF_RBP_REALIGNED && ending->has_rbp && !ending->is_at_least)
		return ending->is_cfa_under_rbp ? ending->variable_fit : fit * PF_RBP_MISMATCH;
	if (state.rbp <= 0 || !ending->has_rbp)
		return fit;
	/* RBP past the dump shows that the frame is so large, whatever its size may be. */
	if (ending->is_at_least)
		return ending->rbp <= state.rbp && ending->rbp > -LARGEST_FRAME
			       ? 1
			       : fit * PF_RBP_MISMATCH;
	if (ending->rbp != state.rbp)
		return fit * PF_RBP_MISMATCH;
	return is_variable ? ending->variable_fit : PF_RBP_MATCH;
}

/* That the skid gets to the start of a block, once it has left the outlook's own. */
static pf_lanes enters(const struct pf_model *model, const struct pf_outlook *outlook,
		       const struct pf_flow_block *block)
{
	const struct pf_summary *summary = outlook->beyond;
	uint64_t state = pf_state_id(block->state);
	pf_lanes entered = pf_lanes_of(0);
	uint32_t stop = 0;

	while (stop < summary->stop_count && pf_summary_ids(summary)[stop] != state)
		stop++;
	if (stop == summary->stop_count)
		return entered;

	const struct pf_places *places =
		pf_places_of(model, outlook->function, outlook->block, state, true);

	for (size_t i = 0; i < places->count; i++)
		if (places->items[i].block == block)
			entered += pf_lanes_widen(places->items[i].entered);
	return entered;
}

static pf_lanes ends_at_ip(const struct pf_model *model, const struct pf_outlook *outlook,
			   const struct pf_ending *ending)
{
	pf_lanes arrives = outlook->to_block_end * enters(model, outlook, ending->block) *
			   pf_skid_lasts(ending->position);

	if (outlook->block == ending->block && outlook->position <= ending->position)
		arrives += pf_skid_lasts(ending->position - outlook->position);

	const struct pf_flow *flow = pf_function_flow(outlook->function);

	if ((uintptr_t)ending->block - (uintptr_t)flow->blocks <
	    flow->block_count * sizeof(*flow->blocks))
		arrives += PF_MISSED_CALL * pf_skid_lasts(MISSED_PATH_LENGTH);
	return arrives * (1 - pf_skid_lasts(1));
}

/* Stop number stop_count is the rest of the outlook's own block. */
static pf_lanes ends_at_stop(const struct pf_model *model, const struct pf_outlook *outlook,
			     const struct pf_ending *ending, uint32_t stop)
{
	const struct pf_summary *summary = outlook->beyond;

	if (stop == summary->stop_count)
		return ending->traces ? pf_trace_odds_ends(model, ending->traces, outlook->function,
							   outlook->block, outlook->position)
				      : 1 - outlook->to_block_end;

	if (!ending->traces)
		return outlook->to_block_end * pf_lanes_widen(summary->weights[stop]);

	const struct pf_places *places = pf_places_of(model, outlook->function, outlook->block,
						      pf_summary_ids(summary)[stop], false);
	pf_lanes ends = places->elsewhere;

	for (const struct pf_place *place = places->items; place < places->items + places->count;
	     place++)
		ends += pf_lanes_widen(place->entered) *
			pf_trace_odds_ends(model, ending->traces, place->function, place->block, 0);
	return outlook->to_block_end * ends;
}

pf_lanes pf_outlook_ends(const struct pf_model *model, const struct pf_outlook *outlook,
			 const struct pf_ending *ending, int64_t *ret_depth)
{
	if (ending->block)
		return ends_at_ip(model, outlook, ending);

	const struct pf_summary *summary = outlook->beyond;
	const uint64_t *ids = pf_summary_ids(summary);
	pf_lanes ends = pf_lanes_of(0);
	float heaviest = 0;

	for (uint32_t i = 0; outlook->block && i <= summary->stop_count; i++) {
		struct pf_frame_state state = outlook->block->state;

		if (i < summary->stop_count)
			state = pf_state_of_id(ids[i]);

		float fit = fit_of(state, ending);

		if (fit == 0)
			continue;

		pf_lanes weight = fit * ends_at_stop(model, outlook, ending, i);

		ends += weight;
		if (pf_lanes_longest(weight) > heaviest && state.depth != PF_DEPTH_UNKNOWN) {
			heaviest = pf_lanes_longest(weight);
			*ret_depth = state.depth;
		}
	}
	if (ending->is_at_least)
		return ends;
	return ends + (pf_outlook_escapes(outlook) +
		       if_anything_runs(model, PF_MISSED_STOP / PF_UNKNOWN_STOP)) *
			      pf_unknown_ends(ending);
}
