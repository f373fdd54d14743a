/*
 * Samples are sparse, so a branch is judged by all that lies behind it. Hits are passed back
 * towards the entry along with the hits that the present chances predict, and each edge's chance is
 * scaled by the ratio of the two. Edges that close a loop carry no flow in this.
 */
#include "model/branches.h"

#include <math.h>
#include <stdlib.h>

#include "base/array.h"
#include "base/fault.h"

#define FITTING_ROUNDS 2
#define UNRANKED UINT32_MAX
/* Keeps the ratios defined in blocks that nothing is known to reach. */
#define LEAST_FLOW 1e-20F
#define MOST_LOOPED 0.9F
#define HOT_SHARE 0.01F
#define BYTES_PER_SAMPLE 1000.0F

struct block_fit {
	float hits;
	float flow;
	float forward; /* the chance of its edges that do not close a loop */
	float observed;
	float expected;
	float looped; /* the share of its runs that come by a back edge */
	uint32_t next_edge;
	bool is_doomed;
};

struct fit {
	const struct pf_parameters *parameters;
	struct pf_function *function;
	const struct pf_flow *flow;
	float *chance;
	uint32_t *rank;
	uint32_t *order; /* blocks by rank */
	struct block_fit *blocks;
};

/* Ranks what can be reached from `root`, just below `end`; `order` doubles as the stack. */
static uint32_t rank_from(struct fit *fit, uint32_t root, uint32_t end)
{
	const struct pf_flow *flow = fit->flow;
	uint32_t depth = 0;

	fit->order[depth++] = root;
	fit->rank[root] = 0;
	while (depth) {
		uint32_t top = fit->order[depth - 1];
		const struct pf_flow_block *block = &flow->blocks[top];

		if (fit->blocks[top].next_edge == block->edge_count) {
			depth--;
			fit->rank[top] = --end;
			fit->order[end] = top;
			continue;
		}

		uint32_t to = flow->edges[block->first_edge + block->edge_count -
					  ++fit->blocks[top].next_edge];

		if (to < flow->block_count && fit->rank[to] == UNRANKED) {
			fit->rank[to] = 0;
			fit->order[depth++] = to;
		}
	}
	return end;
}

static void rank_blocks(struct fit *fit)
{
	uint32_t end = fit->flow->block_count;

	for (uint32_t i = 0; i < fit->flow->block_count; i++)
		fit->rank[i] = UNRANKED;
	for (uint32_t i = 0; i < fit->flow->block_count; i++)
		if (fit->rank[i] == UNRANKED)
			end = rank_from(fit, i, end);
}

static bool is_forward(const struct fit *fit, uint32_t from, uint32_t to)
{
	return to >= fit->flow->block_count || fit->rank[to] > fit->rank[from];
}

static bool leads_to_doom(const struct fit *fit, uint32_t from, uint32_t to)
{
	if (to >= fit->flow->block_count)
		return fit->flow->summary->departures[to - fit->flow->block_count].state.depth !=
		       PF_ENTRY_DEPTH;
	return is_forward(fit, from, to) && fit->blocks[to].is_doomed;
}

static bool is_frameless(const struct fit *fit, uint32_t block)
{
	return pf_block_state(fit->function, &fit->flow->blocks[block])->depth == PF_ENTRY_DEPTH;
}

static float static_weight(const struct fit *fit, uint32_t from, uint32_t index, uint32_t to)
{
	const struct pf_flow *flow = fit->flow;
	const struct pf_flow_block *block = &flow->blocks[from];

	/* An indirect jump is a tail call only if the frame is gone. */
	if (block->transfer == PF_TRANSFER_JUMP && block->edge_count == 2) {
		bool is_possible = to >= flow->block_count
					   ? is_frameless(fit, from)
					   : !is_frameless(fit, from) || is_frameless(fit, to);

		return is_possible ? 1.0F : 0.0F;
	}
	if (leads_to_doom(fit, from, to))
		return fit->parameters->doomed_weight;
	if (!is_forward(fit, from, to))
		return fit->parameters->loop_weight;
	return block->transfer == PF_TRANSFER_BRANCH && index > 0 ? fit->parameters->taken_weight
								  : 1;
}

static void normalise(float *chances, uint32_t count)
{
	float sum = 0;

	for (uint32_t i = 0; i < count; i++)
		sum += chances[i];
	for (uint32_t i = 0; sum > 0 && i < count; i++)
		chances[i] /= sum;
}

static void guess_chances(struct fit *fit)
{
	const struct pf_flow *flow = fit->flow;

	for (uint32_t rank = flow->block_count; rank-- > 0;) {
		uint32_t from = fit->order[rank];
		const struct pf_flow_block *block = &flow->blocks[from];
		bool is_doomed =
			block->transfer != PF_TRANSFER_RETURN && fit->blocks[from].hits == 0;

		for (uint32_t i = 0; i < block->edge_count; i++) {
			uint32_t to = flow->edges[block->first_edge + i];

			fit->chance[block->first_edge + i] = static_weight(fit, from, i, to);
			is_doomed = is_doomed && leads_to_doom(fit, from, to);
		}
		fit->blocks[from].is_doomed = is_doomed;
		normalise(fit->chance + block->first_edge, block->edge_count);
	}
}

static float edge_flow(const struct fit *fit, uint32_t from, uint32_t edge)
{
	const struct block_fit *block = &fit->blocks[from];

	return block->forward > 0 ? block->flow * fit->chance[edge] / block->forward : 0;
}

static void spread_flow(struct fit *fit)
{
	const struct pf_flow *flow = fit->flow;

	for (uint32_t i = 0; i < flow->block_count; i++)
		fit->blocks[i].flow = i == 0 ? 1 : LEAST_FLOW;
	for (uint32_t rank = 0; rank < flow->block_count; rank++) {
		uint32_t from = fit->order[rank];
		uint32_t first = flow->blocks[from].first_edge;
		uint32_t end = first + flow->blocks[from].edge_count;

		fit->blocks[from].forward = 0;
		for (uint32_t edge = first; edge < end; edge++)
			if (is_forward(fit, from, flow->edges[edge]))
				fit->blocks[from].forward += fit->chance[edge];
		for (uint32_t edge = first; edge < end; edge++)
			if (flow->edges[edge] < flow->block_count &&
			    is_forward(fit, from, flow->edges[edge]))
				fit->blocks[flow->edges[edge]].flow += edge_flow(fit, from, edge);
	}
}

static float length_of(const struct fit *fit, const struct pf_flow_block *block)
{
	return (float)block->insn_count +
	       (block->transfer == PF_TRANSFER_CALL ? 4 * fit->parameters->call_as_hit : 0);
}

static void refit_block(struct fit *fit, uint32_t from, float rate)
{
	const struct pf_flow *flow = fit->flow;
	const struct pf_flow_block *block = &flow->blocks[from];
	struct block_fit *own = &fit->blocks[from];

	own->observed = own->hits;
	own->expected = rate * own->flow * length_of(fit, block);
	for (uint32_t edge = block->first_edge; edge < block->first_edge + block->edge_count;
	     edge++) {
		uint32_t to = flow->edges[edge];

		if (to >= flow->block_count || !is_forward(fit, from, to))
			continue;

		float share = edge_flow(fit, from, edge) / fit->blocks[to].flow;
		float observed = share * fit->blocks[to].observed;
		float expected = share * fit->blocks[to].expected;

		own->observed += observed;
		own->expected += expected;
		fit->chance[edge] *= (observed + fit->parameters->branch_inertia) /
				     (expected + fit->parameters->branch_inertia);
	}
	for (uint32_t edge = block->first_edge; edge < block->first_edge + block->edge_count;
	     edge++)
		if (flow->edges[edge] >= flow->block_count ||
		    !is_forward(fit, from, flow->edges[edge]))
			fit->chance[edge] *= (own->observed + fit->parameters->branch_inertia) /
					     (own->expected + fit->parameters->branch_inertia);
	normalise(fit->chance + block->first_edge, block->edge_count);
}

static void refit(struct fit *fit, float total_hits)
{
	float length = 0;

	for (uint32_t i = 0; i < fit->flow->block_count; i++)
		length += fit->blocks[i].flow * length_of(fit, &fit->flow->blocks[i]);
	for (uint32_t rank = fit->flow->block_count; rank-- > 0;)
		refit_block(fit, fit->order[rank], total_hits / length);
}

/* No branch is ruled out for want of samples. */
static void keep_branches_open(struct fit *fit)
{
	for (uint32_t from = 0; from < fit->flow->block_count; from++) {
		const struct pf_flow_block *block = &fit->flow->blocks[from];
		float *chances = fit->chance + block->first_edge;

		for (uint32_t i = 0; block->edge_count > 1 && i < block->edge_count; i++)
			if (chances[i] > 0 &&
			    !leads_to_doom(fit, from, fit->flow->edges[block->first_edge + i]))
				chances[i] += 2 * fit->parameters->branch_floor /
					      (float)block->edge_count;
		normalise(chances, block->edge_count);
	}
}

static float count_hits(const struct pf_counts *counts, struct pf_function *function,
			struct fit *fit)
{
	const struct pf_flow *flow = fit->flow;
	float total = 0;

	for (const struct pf_hits *hits = pf_counts_totals(counts, function)->hits; hits;
	     hits = hits->next) {
		const struct pf_flow_block *block = pf_position_at(function, hits->vaddr).block;

		if (block)
			fit->blocks[block - flow->blocks].hits += (float)hits->count;
	}
	/* Time spent in a callee says that the call is made, but little of how often. */
	for (uint32_t i = 0; i < flow->summary->call_count; i++)
		fit->blocks[flow->block_of_call[i]].hits +=
			fit->parameters->call_as_hit *
			sqrtf(pf_counts_callees(counts, &flow->summary->calls[i])->total);
	for (uint32_t i = 0; i < flow->code_block_count; i++)
		total += fit->blocks[i].hits;
	return total;
}

static void add_arrival(struct pf_arrivals *arrivals, uint32_t from, float share)
{
	for (size_t i = 0; i < PF_ARRIVALS_KEPT; i++) {
		if (!(share > arrivals->shares[i]))
			continue;

		uint32_t displaced = arrivals->from[i];
		float displaced_share = arrivals->shares[i];

		arrivals->from[i] = from;
		arrivals->shares[i] = share;
		from = displaced;
		share = displaced_share;
	}
}

/* Flow counts one pass through a loop, so a back edge's part of it is the chance of another. */
static void share_arrivals(const struct fit *fit, bool forward, struct pf_arrivals *arrivals)
{
	const struct pf_flow *flow = fit->flow;

	for (uint32_t from = 0; from < flow->block_count; from++) {
		const struct pf_flow_block *block = &flow->blocks[from];

		for (uint32_t edge = block->first_edge;
		     edge < block->first_edge + block->edge_count; edge++) {
			uint32_t to = flow->edges[edge];

			if (to >= flow->block_count || is_forward(fit, from, to) != forward)
				continue;

			struct block_fit *entered = &fit->blocks[to];
			float share = forward ? edge_flow(fit, from, edge) / entered->flow *
							(1 - entered->looped)
					      : PF_MIN(fit->blocks[from].flow * fit->chance[edge] /
							       entered->flow,
						       MOST_LOOPED - entered->looped);

			entered->looped += forward ? 0 : share;
			add_arrival(&arrivals[to], from, share);
		}
	}
}

static const struct pf_arrivals *keep_arrivals(struct pf_memo *memo, const struct fit *fit)
{
	struct pf_arrivals *arrivals = calloc(fit->flow->block_count, sizeof(*arrivals));

	if (!arrivals)
		return NULL;
	share_arrivals(fit, false, arrivals);
	share_arrivals(fit, true, arrivals);

	const struct pf_arrivals *kept =
		pf_memo_keep(memo, arrivals, fit->flow->block_count * sizeof(*arrivals));

	free(arrivals);
	return kept;
}

bool pf_function_is_hot(const struct pf_model *model, const struct pf_function *function)
{
	return pf_counts_activity(model->shown, function) > HOT_SHARE * model->shown->total_hits;
}

bool pf_repays_flow(const struct pf_model *model, const struct pf_function *function)
{
	return BYTES_PER_SAMPLE * pf_counts_activity(model->shown, function) >=
	       (float)function->size;
}

static const struct pf_branches *keep(const struct pf_model *model, struct pf_key key,
				      struct fit *fit, bool is_hot)
{
	const struct pf_flow *flow = fit->flow;
	struct pf_memo *memo = &model->derived->functions;
	struct pf_branches branches = {
		.key = key,
		.arrivals = is_hot ? keep_arrivals(memo, fit) : NULL,
		.chance = pf_memo_keep(memo, fit->chance, flow->edge_count * sizeof(float)),
		.rank = pf_memo_keep(memo, fit->rank, flow->block_count * sizeof(uint32_t)),
	};
	float *reached = pf_memo_allocate(memo, flow->summary->call_count * sizeof(*reached));

	for (uint32_t i = 0; reached && i < flow->summary->call_count; i++)
		reached[i] = fit->blocks[flow->block_of_call[i]].flow;
	branches.reached = reached;
	if (!branches.chance || !branches.rank || !branches.reached)
		return NULL;
	return pf_memo_add(memo, &branches, sizeof(branches));
}

const struct pf_branches *pf_branches_of(const struct pf_model *model, struct pf_function *function)
{
	struct pf_key key = PF_KEY(function, PF_DERIVED_BRANCHES);
	const struct pf_branches *branches = pf_memo_find(&model->derived->functions, key);

	if (branches || pf_fault_is_noted())
		return branches;

	const struct pf_flow *flow = pf_function_flow(function);

	if (flow->block_count == 0)
		return NULL;

	struct fit fit = {
		.parameters = model->parameters,
		.function = function,
		.flow = flow,
		.chance = calloc(flow->edge_count + 1, sizeof(*fit.chance)),
		.rank = calloc(flow->block_count, sizeof(*fit.rank)),
		.order = calloc(flow->block_count, sizeof(*fit.order)),
		.blocks = calloc(flow->block_count, sizeof(*fit.blocks)),
	};

	if (fit.chance && fit.rank && fit.order && fit.blocks) {
		bool is_active = pf_counts_activity(model->shown, function) > 0;
		float total_hits = is_active ? count_hits(model->shown, function, &fit) : 0;

		rank_blocks(&fit);
		guess_chances(&fit);
		for (int round = 0; total_hits > 0 && round < FITTING_ROUNDS; round++) {
			spread_flow(&fit);
			refit(&fit, total_hits);
		}
		keep_branches_open(&fit);
		spread_flow(&fit);
		branches = keep(model, key, &fit, pf_function_is_hot(model, function));
	}
	free(fit.chance);
	free(fit.rank);
	free(fit.order);
	free(fit.blocks);
	return branches;
}
