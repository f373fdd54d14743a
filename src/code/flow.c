#include "code/flow.h"

#include <stdlib.h>

#include "code/listing.h"
#include "code/object_private.h"

struct draft {
	struct pf_listing listing;
	struct pf_flow flow;
	struct pf_flow_block *blocks;
	uint32_t *block_of_call;
	uint32_t *edges;
	size_t edge_capacity;
	uint32_t next_departure;
};

static uint32_t number_blocks(struct pf_listing *listing)
{
	uint32_t count = 0;
	uint32_t length = 0;

	for (struct pf_listed *at = listing->insns; at < listing->insns + listing->count; at++) {
		if (length++ == PF_MAX_BLOCK_INSNS || pf_listed_starts_block(at)) {
			count++;
			length = 1;
		}
		at->block = count - 1;
	}
	return count;
}

static void fill_blocks(struct draft *draft)
{
	const struct pf_listing *listing = &draft->listing;
	const struct pf_summary *summary = draft->flow.summary;
	uint32_t call = 0;

	for (const struct pf_listed *at = listing->insns; at < listing->insns + listing->count;
	     at++) {
		struct pf_flow_block *block = &draft->blocks[at->block];

		if (block->insn_count++ == 0) {
			block->offset = at->offset;
			block->call = call;
		}
		block->transfer = (uint8_t)at->insn.transfer;
		if (at->insn.transfer == PF_TRANSFER_CALL && call < summary->call_count)
			draft->block_of_call[call++] = at->block;
	}
}

static bool add_edge(struct draft *draft, uint32_t from, uint32_t to)
{
	if (draft->blocks[from].edge_count == UINT16_MAX)
		return true;
	if (!PF_RESERVE(draft->edges, draft->edge_capacity, draft->flow.edge_count + 1))
		return false;
	draft->edges[draft->flow.edge_count++] = to;
	draft->blocks[from].edge_count++;
	return true;
}

/* One hub for each table, and a last one for all of them. */
static uint32_t hub_of_table(const struct draft *draft, size_t table)
{
	return draft->flow.code_block_count + (uint32_t)table;
}

static bool add_edges(struct draft *draft, const struct pf_listed *last)
{
	const struct pf_listing *listing = &draft->listing;
	const struct pf_summary *summary = draft->flow.summary;
	const struct pf_listed *target = pf_local_target(listing, &last->insn);
	uint32_t from = last->block;
	bool goes_on = last->insn.transfer == PF_TRANSFER_CALL
			       ? summary->calls[draft->blocks[from].call].returns
			       : pf_insn_falls_through(&last->insn);

	if (goes_on && from + 1 < draft->flow.code_block_count && !add_edge(draft, from, from + 1))
		return false;
	if (pf_insn_is_indirect_jump(&last->insn) && listing->tables.count &&
	    !add_edge(draft, from, hub_of_table(draft, pf_listing_table_of(listing, last))))
		return false;
	for (; draft->next_departure < summary->departure_count &&
	       summary->departures[draft->next_departure].offset == last->offset;
	     draft->next_departure++)
		if (!add_edge(draft, from, draft->flow.block_count + draft->next_departure))
			return false;
	return !target || add_edge(draft, from, target->block);
}

static bool add_hub_edges(struct draft *draft, uint32_t hub)
{
	const struct pf_jump_tables *tables = &draft->listing.tables;
	size_t table = hub - draft->flow.code_block_count;
	bool is_for_all = table == tables->count;
	size_t count = is_for_all ? tables->count : tables->items[table].target_count;
	const uint32_t *targets =
		tables->targets + (is_for_all ? 0 : tables->items[table].first_target);

	for (size_t i = 0; i < count; i++)
		if (!add_edge(draft, hub,
			      is_for_all ? hub_of_table(draft, i)
					 : draft->listing.insns[targets[i]].block))
			return false;
	draft->blocks[hub].offset = draft->blocks[draft->listing.insns[targets[0]].block].offset;
	return true;
}

/* Padding that nothing jumps to, after a jump or a return, is never run. */
static bool is_dead_padding(const struct draft *draft, uint32_t index)
{
	const struct pf_listing *listing = &draft->listing;

	if (index == 0 || index >= draft->flow.code_block_count)
		return false;

	const struct pf_flow_block *block = &draft->blocks[index];
	const struct pf_listed *first = &listing->insns[listing->insn_of_offset[block->offset]];

	return first->insn.is_padding && first[block->insn_count - 1].insn.is_padding &&
	       !first->is_jumped_to && !pf_insn_falls_through(&first[-1].insn);
}

static void find_only_predecessors(struct draft *draft)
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

static bool build(struct draft *draft)
{
	struct pf_listing *listing = &draft->listing;
	struct pf_flow *flow = &draft->flow;
	const struct pf_listed *next = listing->insns;

	flow->code_block_count = number_blocks(listing);
	flow->block_count = listing->tables.count ? hub_of_table(draft, listing->tables.count) + 1
						  : flow->code_block_count;
	draft->blocks = calloc(flow->block_count + 1, sizeof(*draft->blocks));
	draft->block_of_call = calloc(flow->summary->call_count + 1, sizeof(*draft->block_of_call));
	if (!draft->blocks || !draft->block_of_call)
		return false;
	fill_blocks(draft);
	for (uint32_t i = 0; i < flow->block_count; i++) {
		draft->blocks[i].first_edge = flow->edge_count;
		next += draft->blocks[i].insn_count;
		if (!(i < flow->code_block_count ? add_edges(draft, next - 1)
						 : add_hub_edges(draft, i)))
			return false;
	}
	find_only_predecessors(draft);
	return true;
}

static const struct pf_flow *keep(struct draft *draft)
{
	struct pf_memo *memo = &draft->listing.function->object->points;
	struct pf_flow *flow = &draft->flow;

	flow->blocks = pf_memo_keep(memo, draft->blocks, flow->block_count * sizeof(*flow->blocks));
	flow->edges = pf_memo_keep(memo, draft->edges, flow->edge_count * sizeof(*flow->edges));
	flow->block_of_call = pf_memo_keep(memo, draft->block_of_call,
					   flow->summary->call_count * sizeof(uint32_t));
	if (!flow->blocks || !flow->edges || !flow->block_of_call)
		return NULL;
	return pf_memo_keep(memo, flow, sizeof(*flow));
}

/* The first to be finished is the one for all threads, as blocks are known by their addresses. */
const struct pf_flow *pf_function_flow(struct pf_function *function)
{
	static const struct pf_summary no_summary;
	static const struct pf_flow no_flow = { .summary = &no_summary };
	const struct pf_flow *known = atomic_load_explicit(&function->flow, memory_order_acquire);
	const struct pf_flow *flow = NULL;

	if (known)
		return known;

	struct draft draft = { .flow.summary = pf_function_summary(function) };

	/* They differ only if the file has changed under its mapping. */
	if (pf_listing_init(function, &draft.listing) &&
	    draft.listing.decoded_size == draft.flow.summary->decoded_size && build(&draft))
		flow = keep(&draft);
	pf_listing_deinit(&draft.listing);
	free(draft.blocks);
	free(draft.block_of_call);
	free(draft.edges);
	flow = flow ? flow : &no_flow;
	return atomic_compare_exchange_strong(&function->flow, &known, flow) ? flow : known;
}

struct pf_position pf_position_at(struct pf_function *function, uint64_t vaddr)
{
	const struct pf_flow *flow = pf_function_flow(function);
	uint64_t offset = vaddr - function->start;

	if (!flow->block_count || offset >= flow->summary->decoded_size)
		return (struct pf_position){ .function = function };

	const struct pf_flow_block *block = flow->blocks;

	if (offset)
		block += PF_COUNT_UP_TO(flow->blocks, flow->code_block_count, offset, offset) - 1;
	return (struct pf_position){
		function, block, pf_insns_between(flow->summary, block->offset + 1, offset + 1)
	};
}

struct pf_position pf_position_after(const struct pf_call *call)
{
	const struct pf_flow *flow = pf_function_flow(call->function);

	return (struct pf_position){ call->function,
				     call->returns && flow->block_count
					     ? &flow->blocks[flow->block_of_call[call->index] + 1]
					     : NULL,
				     0 };
}
