#include "repair/paths.h"

#include "repair/parameters.h"
#include "repair/summary.h"

/* Frames are mostly small: past this depth, each given one grows rarer. */
#define USUAL_DEPTH 64.0F
#define MISSED_PATH_LENGTH 15

static void look_out(const struct pf_model *model, struct pf_function *function,
		     const struct pf_flow_block *block, uint32_t position, struct pf_outlook *ret)
{
	static const struct pf_summary nothing_runs;
	static const struct pf_summary nothing_known = { .escapes = { 1, 1, 1, 1 } };

	*ret = (struct pf_outlook){ function, block, position, pf_lanes_of(0), &nothing_runs };
	if (model->kind == PF_SKID_ONE_STEP)
		return;
	ret->to_block_end = pf_skid_lasts(block ? block->insn_count - position : 0);
	ret->beyond = block ? pf_summary_of(model, function, block, PF_SUMMARY_LEVELS - 1)
			    : &nothing_known;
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

void pf_outlook_after(const struct pf_model *model, const struct pf_call *call,
		      struct pf_outlook *ret)
{
	const struct pf_flow_block *block = &pf_function_flow(call->function)->blocks[call->block];

	look_out(model, call->function, block->edge_count ? block + 1 : NULL, 0, ret);
}

static pf_lanes if_anything_runs(const struct pf_model *model, float weight)
{
	return model->kind == PF_SKID_ONE_STEP ? pf_lanes_of(0)
					       : weight * pf_skid_lasts(MISSED_PATH_LENGTH);
}

pf_lanes pf_outlook_escapes(const struct pf_outlook *outlook)
{
	return outlook->to_block_end * outlook->beyond->escapes;
}

pf_lanes pf_outlook_returns(const struct pf_model *model, const struct pf_outlook *outlook)
{
	return outlook->to_block_end * outlook->beyond->returns +
	       pf_outlook_escapes(outlook) * PF_LANE_MEANS /
		       (PF_LANE_MEANS + PF_UNKNOWN_CALLEE_LENGTH) +
	       if_anything_runs(model, PF_MISSED_RETURN);
}

pf_lanes pf_outlook_calls(const struct pf_model *model, const struct pf_outlook *outlook,
			  const struct pf_call *call)
{
	const struct pf_summary *summary = outlook->beyond;
	const uint64_t *ids = pf_summary_ids(summary);
	pf_lanes missed =
		if_anything_runs(model, call->function == outlook->function ? PF_MISSED_CALL : 0);

	for (uint32_t i = summary->stop_count; i < summary->stop_count + summary->call_count; i++)
		if (ids[i] == (uintptr_t)call)
			return outlook->to_block_end * summary->weights[i] + missed;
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

	if (state.rbp <= 0 || !ending->has_rbp)
		return fit;
	if (ending->is_at_least)
		return ending->rbp <= state.rbp ? fit : fit * PF_RBP_MISMATCH;
	if (ending->rbp != state.rbp)
		return fit * PF_RBP_MISMATCH;
	/* A frame of variable size has holes, in which whole chains of stale anchors survive. */
	return is_variable ? PF_RBP_MATCH_ALONE : PF_RBP_MATCH;
}

static const struct pf_place *place_of(uint64_t id)
{
	return (const struct pf_place *)(uintptr_t)id; /* NOLINT(performance-no-int-to-ptr) */
}

static pf_lanes ends_at_ip(const struct pf_outlook *outlook, const struct pf_ending *ending)
{
	const struct pf_summary *summary = outlook->beyond;
	const uint64_t *ids = pf_summary_ids(summary);
	pf_lanes arrives = pf_lanes_of(0);

	if (outlook->block == ending->block && outlook->position <= ending->position)
		arrives = pf_skid_lasts(ending->position - outlook->position);
	for (uint32_t i = 0; i < summary->stop_count; i++)
		if (place_of(ids[i])->block == ending->block)
			arrives += outlook->to_block_end * summary->weights[i] *
				   pf_skid_lasts(ending->position);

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

	pf_lanes weight = outlook->to_block_end * summary->weights[stop];

	if (!ending->traces)
		return weight;

	const struct pf_place *place = place_of(pf_summary_ids(summary)[stop]);

	return weight * pf_trace_odds_ends(model, ending->traces, place->function, place->block, 0);
}

pf_lanes pf_outlook_ends(const struct pf_model *model, const struct pf_outlook *outlook,
			 const struct pf_ending *ending, int64_t *ret_depth)
{
	if (ending->block)
		return ends_at_ip(outlook, ending);

	const struct pf_summary *summary = outlook->beyond;
	const uint64_t *ids = pf_summary_ids(summary);
	pf_lanes ends = pf_lanes_of(0);
	float heaviest = 0;

	for (uint32_t i = 0; outlook->block && i <= summary->stop_count; i++) {
		struct pf_frame_state state = outlook->block->state;

		if (i < summary->stop_count)
			state = ending->traces ? place_of(ids[i])->state : pf_state_of_id(ids[i]);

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
