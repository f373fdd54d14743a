/* Splits a function's instructions into blocks and joins them with edges. */
#include <stdlib.h>

#include "base/array.h"
#include "code/flow_draft.h"

/* How far before an indirect jump a reference to a table is taken to be that jump's. */
#define TABLE_REACH 8

static bool ends_block(const struct pf_insn *insn)
{
	return insn->transfer != PF_TRANSFER_NONE || insn->effect != PF_EFFECT_NONE;
}

static bool is_jump(const struct pf_insn *insn)
{
	return insn->transfer == PF_TRANSFER_BRANCH || insn->transfer == PF_TRANSFER_JUMP;
}

/* A jump to the function's own entry is a loop like any other. */
static struct pf_draft_insn *local_target(const struct pf_flow_draft *draft,
					  const struct pf_insn *insn)
{
	return is_jump(insn) && insn->target.kind == PF_TARGET_DIRECT
		       ? pf_draft_insn_at(draft, insn->target.vaddr)
		       : NULL;
}

static uint32_t number_blocks(struct pf_flow_draft *draft)
{
	uint32_t count = 0;
	uint32_t length = 0;

	for (size_t i = 0; i < draft->insn_count; i++) {
		struct pf_draft_insn *target = local_target(draft, &draft->insns[i].insn);

		if (target)
			target->is_jumped_to = true;
	}
	for (size_t i = 0; i < draft->insn_count; i++) {
		struct pf_draft_insn *insn = &draft->insns[i];

		if (i == 0 || insn->is_jumped_to || ends_block(&insn[-1].insn) ||
		    length == PF_MAX_BLOCK_INSNS) {
			count++;
			length = 0;
		}
		insn->block = count - 1;
		length++;
	}
	return count;
}

static bool add_edge(struct pf_flow_draft *draft, uint32_t from, uint32_t to)
{
	if (draft->blocks[from].edge_count == UINT16_MAX)
		return true;
	if (!PF_RESERVE(draft->edges, draft->edge_capacity, draft->flow.edge_count + 1))
		return false;
	draft->edges[draft->flow.edge_count++] = to;
	draft->blocks[from].edge_count++;
	return true;
}

static bool add_departure(struct pf_flow_draft *draft, uint32_t from, struct pf_target target)
{
	struct pf_flow *flow = &draft->flow;

	draft->departures[flow->departure_count] =
		(struct pf_departure){ .target = target, .block = from };
	return add_edge(draft, from, flow->block_count + flow->departure_count++);
}

/* One hub for each table, and a last one for all of them. */
static uint32_t hub_of_table(const struct pf_flow_draft *draft, size_t table)
{
	return draft->flow.code_block_count + (uint32_t)table;
}

static bool add_indirect_edges(struct pf_flow_draft *draft, uint32_t from)
{
	const struct pf_jump_tables *tables = &draft->tables;
	const struct pf_draft_insn *jump = pf_draft_last_insn(draft, from);
	size_t reach = PF_MIN(TABLE_REACH, (size_t)(jump - draft->insns));

	for (size_t back = 0; back <= reach; back++) {
		const struct pf_insn *insn = &(jump - back)->insn;

		if (back > 0 && insn->transfer != PF_TRANSFER_NONE &&
		    insn->transfer != PF_TRANSFER_BRANCH)
			break;
		for (size_t i = 0; insn->reference && i < tables->count; i++)
			if (tables->items[i].vaddr == insn->reference)
				return add_edge(draft, from, hub_of_table(draft, i));
	}
	/* A table whose address was loaded long before, or else a tail call. */
	if (tables->count && !add_edge(draft, from, hub_of_table(draft, tables->count)))
		return false;
	return add_departure(draft, from, jump->insn.target);
}

static bool add_edges(struct pf_flow_draft *draft, uint32_t from)
{
	const struct pf_insn *last = &pf_draft_last_insn(draft, from)->insn;
	bool falls_through = last->transfer == PF_TRANSFER_NONE ||
			     last->transfer == PF_TRANSFER_BRANCH ||
			     last->transfer == PF_TRANSFER_CALL;

	if (falls_through && from + 1 < draft->flow.code_block_count &&
	    !add_edge(draft, from, from + 1))
		return false;
	/* Hand-written code may run on into the next function, also through padding. */
	if (falls_through && from + 1 == draft->flow.code_block_count &&
	    last->transfer != PF_TRANSFER_CALL &&
	    !draft->insns[draft->first_insns[from]].insn.is_padding &&
	    !add_departure(draft, from,
			   (struct pf_target){ PF_TARGET_DIRECT,
					       draft->function->start + draft->flow.decoded_size }))
		return false;
	if (!is_jump(last))
		return true;
	if (last->target.kind == PF_TARGET_INDIRECT)
		return add_indirect_edges(draft, from);

	const struct pf_draft_insn *target = local_target(draft, last);

	return target ? add_edge(draft, from, target->block)
		      : add_departure(draft, from, last->target);
}

static bool add_hub_edges(struct pf_flow_draft *draft, uint32_t hub)
{
	const struct pf_jump_tables *tables = &draft->tables;
	size_t index = hub - draft->flow.code_block_count;
	bool is_for_all = index == tables->count;
	size_t count = is_for_all ? tables->count : tables->items[index].target_count;

	for (size_t i = 0; i < count; i++) {
		uint32_t to =
			is_for_all
				? hub_of_table(draft, i)
				: draft->insns[tables->targets[tables->items[index].first_target +
							       i]]
					  .block;

		if (!add_edge(draft, hub, to))
			return false;
	}
	return true;
}

static void fill_blocks(struct pf_flow_draft *draft)
{
	for (size_t i = 0; i < draft->insn_count; i++) {
		const struct pf_draft_insn *insn = &draft->insns[i];
		struct pf_flow_block *block = &draft->blocks[insn->block];

		if (block->insn_count++ == 0) {
			block->offset = insn->offset;
			block->call = draft->flow.call_count;
			draft->first_insns[insn->block] = (uint32_t)i;
		}
		block->transfer = (uint8_t)insn->insn.transfer;
		if (insn->insn.transfer == PF_TRANSFER_CALL)
			draft->calls[draft->flow.call_count++] = (struct pf_call){
				.function = draft->function,
				.target = insn->insn.target,
				.return_offset = insn->offset + insn->insn.len,
				.block = insn->block,
			};
	}
}

/* Padding that nothing jumps to, after a jump or a return, is never run. */
static bool is_dead_padding(const struct pf_flow_draft *draft, uint32_t index)
{
	const struct pf_draft_insn *first = &draft->insns[draft->first_insns[index]];

	return index > 0 && index < draft->flow.code_block_count && !first->is_jumped_to &&
	       pf_draft_last_insn(draft, index)->insn.is_padding && first->insn.is_padding &&
	       first[-1].insn.transfer != PF_TRANSFER_NONE &&
	       first[-1].insn.transfer != PF_TRANSFER_BRANCH &&
	       first[-1].insn.transfer != PF_TRANSFER_CALL;
}

static void find_only_predecessors(struct pf_flow_draft *draft)
{
	const int16_t several = INT16_MIN;
	const struct pf_flow *flow = &draft->flow;

	draft->blocks[0].to_only_predecessor = several;
	for (uint32_t from = 0; from < flow->block_count; from++) {
		const struct pf_flow_block *block = &draft->blocks[from];

		for (uint32_t i = 0; i < block->edge_count && !is_dead_padding(draft, from); i++) {
			uint32_t to = draft->edges[block->first_edge + i];
			int32_t distance = (int32_t)from - (int32_t)to;

			if (to >= flow->block_count)
				continue;
			if (draft->blocks[to].to_only_predecessor ||
			    from >= flow->code_block_count || distance == 0 ||
			    abs(distance) > INT16_MAX)
				distance = several;
			draft->blocks[to].to_only_predecessor = (int16_t)distance;
		}
	}
	for (uint32_t i = 0; i < flow->block_count; i++)
		if (draft->blocks[i].to_only_predecessor == several)
			draft->blocks[i].to_only_predecessor = 0;
}

bool pf_draft_build_graph(struct pf_flow_draft *draft)
{
	struct pf_flow *flow = &draft->flow;
	size_t hub_count = draft->tables.count ? draft->tables.count + 1 : 0;

	flow->code_block_count = number_blocks(draft);
	flow->block_count = flow->code_block_count + (uint32_t)hub_count;

	size_t room = (size_t)flow->block_count + 1;

	draft->blocks = calloc(room, sizeof(*draft->blocks));
	draft->first_insns = calloc(room, sizeof(*draft->first_insns));
	draft->calls = calloc(room, sizeof(*draft->calls));
	draft->departures = calloc(room, sizeof(*draft->departures));
	if (!draft->blocks || !draft->first_insns || !draft->calls || !draft->departures)
		return false;
	fill_blocks(draft);
	for (uint32_t i = 0; i < flow->block_count; i++) {
		draft->blocks[i].first_edge = flow->edge_count;
		if (!(i < flow->code_block_count ? add_edges(draft, i) : add_hub_edges(draft, i)))
			return false;
	}
	find_only_predecessors(draft);
	return true;
}
