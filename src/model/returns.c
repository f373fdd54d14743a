#include "model/returns.h"

#include <stdlib.h>

#include "base/array.h"
#include "base/fault.h"
#include "model/branches.h"
#include "model/callees.h"

/* How many calls deep a pass looks. A level for each keeps recursion out of the order of work. */
#define TOP_LEVEL 3
/* A loop is gone round until its head gains less than this, within a budget for the function. */
#define SETTLED 0.02F
#define LEAST_GAIN 1e-4F
#define STEPS_PER_BLOCK 8
#define LEAST_STEPS 256

struct block_value {
	pf_lanes scale;	  /* of its edges: that its call returns */
	pf_lanes leaving; /* by a return, or by a jump out */
	pf_lanes at_start;
	pf_lanes at_end;
	uint32_t loop_end; /* the highest rank with an edge back to it, plus 1; or 0 */
	uint32_t of_rank;  /* the block whose rank is this one's index */
};

struct pass {
	const struct pf_model *model;
	struct pf_function *function;
	unsigned level;
	const struct pf_flow *flow;
	const struct pf_branches *branches;
	struct block_value *blocks;
};

static const struct pf_returns *returns_at_level(const struct pf_model *model,
						 struct pf_function *function, unsigned level);

/* The size of a function that is not looked into stands for its length. */
static pf_lanes through_callee(const struct pass *pass, struct pf_destination entry)
{
	const struct pf_model *model = pass->model;
	const struct pf_returns *returns =
		pass->level > 0 && pf_repays_flow(model, entry.function)
			? returns_at_level(model, entry.function, pass->level - 1)
			: NULL;

	if (returns && entry.vaddr == entry.function->start)
		return returns->from_entry;
	return pf_returns_by_length(
		PF_MIN((float)entry.function->size * model->parameters->length_per_byte,
		       model->parameters->unknown_callee_length));
}

static pf_lanes through_callees(const struct pass *pass, const struct pf_callees *callees)
{
	pf_lanes sum = callees->unknown * pf_unknown_returns(pass->model);

	for (size_t i = 0; i < callees->count; i++)
		sum += callees->items[i].chance * through_callee(pass, callees->items[i].entry);
	return sum;
}

static pf_lanes through_departure(const struct pass *pass, const struct pf_departure *departure)
{
	struct pf_callees callees;

	if (departure->target.kind == PF_TARGET_INDIRECT && departure->state.depth > PF_ENTRY_DEPTH)
		return pass->model->parameters->roam_returns * pf_unknown_returns(pass->model);
	pf_callees_of_jump(pass->model, pass->function->object, departure->target, &callees);
	return through_callees(pass, &callees);
}

static void prepare_block(const struct pass *pass, uint32_t index)
{
	const struct pf_flow *flow = pass->flow;
	const struct pf_flow_block *block = &flow->blocks[index];
	const uint32_t *rank = pass->branches->rank;
	struct block_value *value = &pass->blocks[index];
	struct pf_callees callees;

	pass->blocks[rank[index]].of_rank = index;
	value->scale = pf_lanes_of(1);
	value->leaving = pf_lanes_of(block->transfer == PF_TRANSFER_RETURN ? 1 : 0);
	if (block->transfer == PF_TRANSFER_CALL && block->edge_count) {
		pf_callees_of_call(pass->model, &flow->summary->calls[block->call], &callees);
		value->scale = through_callees(pass, &callees);
	}
	for (uint32_t edge = block->first_edge; edge < block->first_edge + block->edge_count;
	     edge++) {
		uint32_t to = flow->edges[edge];

		if (to >= flow->block_count)
			value->leaving +=
				pass->branches->chance[edge] *
				through_departure(
					pass, &flow->summary->departures[to - flow->block_count]);
		else if (rank[to] <= rank[index])
			pass->blocks[to].loop_end =
				PF_MAX(pass->blocks[to].loop_end, rank[index] + 1);
	}
}

/* True if its value has grown enough to matter to the loop that it heads. */
static bool update_block(const struct pass *pass, uint32_t index)
{
	const struct pf_flow *flow = pass->flow;
	const struct pf_flow_block *block = &flow->blocks[index];
	struct block_value *value = &pass->blocks[index];
	float before = pf_lanes_gauge(value->at_start);
	pf_lanes onward = pf_lanes_of(0);

	for (uint32_t edge = block->first_edge; edge < block->first_edge + block->edge_count;
	     edge++)
		if (flow->edges[edge] < flow->block_count)
			onward += pass->branches->chance[edge] *
				  pass->blocks[flow->edges[edge]].at_start;
	value->at_end = pf_lanes_flush(value->leaving + value->scale * onward);
	value->at_start = pf_lanes_flush(value->at_end * pf_skid_lasts(block->insn_count));
	return pf_lanes_gauge(value->at_start) > (1 + SETTLED) * before + LEAST_GAIN;
}

static void run_pass(const struct pass *pass)
{
	uint32_t count = pass->flow->block_count;
	size_t budget = LEAST_STEPS + (size_t)STEPS_PER_BLOCK * count;

	for (uint32_t i = 0; i < count; i++)
		prepare_block(pass, i);
	for (uint32_t rank = count; rank-- > 0;) {
		uint32_t index = pass->blocks[rank].of_rank;
		uint32_t loop_end = pass->blocks[index].loop_end;

		if (update_block(pass, index) && loop_end && loop_end - rank <= budget) {
			budget -= loop_end - rank;
			rank = loop_end;
		}
	}
}

static const struct pf_returns *keep(const struct pass *pass, struct pf_key key)
{
	const struct pf_flow *flow = pass->flow;
	struct pf_memo *memo = &pass->model->derived->functions;
	struct pf_returns returns = { .key = key, .from_entry = pass->blocks[0].at_start };

	if (pass->level == TOP_LEVEL) {
		uint32_t calls = flow->summary->call_count;
		pf_short_lanes *values = pf_memo_allocate(
			memo, ((size_t)flow->block_count + calls) * sizeof(*values));

		if (!values)
			return NULL;
		returns.through_call = values;
		returns.from_block_end = values + calls;
		for (uint32_t i = 0; i < calls; i++)
			values[i] = pf_lanes_shorten(pass->blocks[flow->block_of_call[i]].scale);
		for (uint32_t i = 0; i < flow->block_count; i++)
			values[calls + i] = pf_lanes_shorten(pass->blocks[i].at_end);
	}
	return pf_memo_add(memo, &returns, sizeof(returns));
}

static const struct pf_returns *returns_at_level(const struct pf_model *model,
						 struct pf_function *function, unsigned level)
{
	struct pf_key key = pf_model_key(model, PF_DERIVED_RETURNS, function, level);
	const struct pf_returns *returns = pf_memo_find(&model->derived->functions, key);

	if (returns || pf_fault_is_noted())
		return returns;

	struct pass pass = {
		model, function, level, pf_function_flow(function), pf_branches_of(model, function),
		NULL
	};

	pass.blocks = pass.branches ? calloc(pass.flow->block_count, sizeof(*pass.blocks)) : NULL;
	if (!pass.blocks)
		return NULL;
	run_pass(&pass);
	returns = keep(&pass, key);
	free(pass.blocks);
	return returns;
}

const struct pf_returns *pf_returns_of(const struct pf_model *model, struct pf_function *function)
{
	return returns_at_level(model, function, TOP_LEVEL);
}

pf_lanes pf_returns_from(const struct pf_model *model, struct pf_position at)
{
	const struct pf_returns *returns = at.block ? pf_returns_of(model, at.function) : NULL;
	pf_lanes missed = pf_missed_path(model->parameters->missed_return);

	if (!returns)
		return pf_unknown_returns(model) + missed;

	const struct pf_flow *flow = pf_function_flow(at.function);

	return pf_skid_lasts(at.block->insn_count - at.index) *
		       pf_lanes_widen(returns->from_block_end[at.block - flow->blocks]) +
	       missed;
}
