#include "code/flow.h"

#include <stdlib.h>

#include "base/array.h"
#include "base/fault.h"
#include "code/flow_draft.h"
#include "code/object_private.h"
#include "code/shapes.h"

static const struct pf_flow empty_flow;
static const struct pf_call no_call;

/* Compilers put no data among x86-64 code, so one sweep finds every instruction. */
static bool decode(struct pf_flow_draft *draft)
{
	const struct pf_function *function = draft->function;
	size_t capacity = 0;
	size_t len;
	const uint8_t *code =
		pf_object_bytes(function->object, function->start, function->size, &len);
	uint32_t offset = 0;

	draft->starts = calloc(len / 8 + 1, 1);
	draft->insn_of_offset = reallocarray(NULL, len + 1, sizeof(*draft->insn_of_offset));
	if (!draft->starts || !draft->insn_of_offset ||
	    !PF_RESERVE(draft->insns, capacity, len / 3))
		return false;
	while (offset < len) {
		if (!PF_RESERVE(draft->insns, capacity, draft->insn_count + 1))
			return false;

		struct pf_draft_insn *next = &draft->insns[draft->insn_count];

		if (!pf_shapes_decode(function->object->shapes, code + offset, len - offset,
				      function->start + offset, &next->insn))
			break;
		next->offset = offset;
		next->is_jumped_to = false;
		draft->starts[offset / 8] |= (uint8_t)(1U << (offset % 8));
		draft->insn_of_offset[offset] = (uint32_t)draft->insn_count++;
		offset += next->insn.len;
	}
	draft->flow.decoded_size = offset;
	return offset > 0;
}

static bool is_local_call(const struct pf_function *function, const struct pf_insn *insn)
{
	return insn->transfer == PF_TRANSFER_CALL && insn->target.kind == PF_TARGET_DIRECT &&
	       insn->target.vaddr != function->start &&
	       pf_function_covers(function, insn->target.vaddr);
}

static void see_through_thunks(struct pf_flow_draft *draft)
{
	for (size_t i = 0; i < draft->insn_count; i++) {
		struct pf_insn *call = &draft->insns[i].insn;
		uint64_t ret_vaddr;

		if (!is_local_call(draft->function, call))
			continue;

		enum pf_thunk thunk =
			pf_thunk_ending_at(draft->function->object, call->target.vaddr, &ret_vaddr);
		struct pf_draft_insn *ret = thunk ? pf_draft_insn_at(draft, ret_vaddr) : NULL;

		if (!ret)
			continue;
		pf_thunk_as_jump(call);
		if (thunk == PF_THUNK_INDIRECT && ret->insn.transfer == PF_TRANSFER_RETURN)
			pf_thunk_as_jump(&ret->insn);
		if (i == 0 && ret == &draft->insns[draft->insn_count - 1])
			draft->flow.thunk = thunk;
	}
}

static const struct pf_flow *keep(struct pf_flow_draft *draft)
{
	struct pf_memo *memo = &draft->function->object->points;
	struct pf_flow *flow = &draft->flow;

	flow->blocks = pf_memo_keep(memo, draft->blocks, flow->block_count * sizeof(*flow->blocks));
	flow->edges = pf_memo_keep(memo, draft->edges, flow->edge_count * sizeof(*flow->edges));
	flow->calls = pf_memo_keep(memo, draft->calls, flow->call_count * sizeof(*flow->calls));
	flow->departures = pf_memo_keep(memo, draft->departures,
					flow->departure_count * sizeof(*flow->departures));
	flow->starts = pf_memo_keep(memo, draft->starts, flow->decoded_size / 8 + 1);
	if (!flow->blocks || !flow->edges || !flow->calls || !flow->departures || !flow->starts)
		return NULL;
	return pf_memo_keep(memo, flow, sizeof(*flow));
}

static const struct pf_flow *analyse(struct pf_function *function)
{
	struct pf_flow_draft draft = { .function = function };
	const struct pf_flow *flow = NULL;

	if (function->size <= PF_MAX_FUNCTION_SIZE && !pf_fault_is_noted() && decode(&draft)) {
		see_through_thunks(&draft);
		if (pf_draft_find_tables(&draft) && pf_draft_build_graph(&draft) &&
		    pf_draft_track_frame(&draft))
			flow = keep(&draft);
	}
	free(draft.insns);
	free(draft.tables.items);
	free(draft.tables.targets);
	free(draft.blocks);
	free(draft.first_insns);
	free(draft.edges);
	free(draft.calls);
	free(draft.departures);
	free(draft.starts);
	free(draft.insn_of_offset);
	return flow ? flow : &empty_flow;
}

/* The first analysis to finish is the one for all: blocks and calls are known by address. */
const struct pf_flow *pf_function_flow(struct pf_function *function)
{
	const struct pf_flow *known = atomic_load_explicit(&function->flow, memory_order_acquire);

	if (known)
		return known;

	const struct pf_flow *flow = analyse(function);

	return atomic_compare_exchange_strong(&function->flow, &known, flow) ? flow : known;
}

const struct pf_flow_block *pf_block_at(struct pf_function *function, uint64_t vaddr)
{
	const struct pf_flow *flow = pf_function_flow(function);
	const struct pf_flow_block *first = flow->blocks;
	uint64_t offset = vaddr - function->start;

	if (offset >= flow->decoded_size)
		return NULL;
	for (size_t count = flow->code_block_count; count > 1; count -= count / 2)
		first += first[count / 2].offset <= offset ? count / 2 : 0;
	return first;
}

uint32_t pf_block_position(struct pf_function *function, const struct pf_flow_block *block,
			   uint64_t vaddr)
{
	const struct pf_flow *flow = pf_function_flow(function);
	uint32_t position = 0;

	for (uint64_t offset = block->offset + 1; offset <= vaddr - function->start; offset++)
		position += pf_flow_starts_at(flow, offset);
	return position;
}

bool pf_function_insn_at(struct pf_function *function, uint64_t vaddr, struct pf_insn *ret)
{
	if (!pf_insn_at(function->object, vaddr, ret))
		return false;
	if (ret->transfer == PF_TRANSFER_RETURN || is_local_call(function, ret)) {
		const struct pf_flow_block *block = pf_block_at(function, vaddr);

		if (block && block->transfer == PF_TRANSFER_JUMP)
			pf_thunk_as_jump(ret);
	}
	return true;
}

static const struct pf_call *find_call(const struct pf_point *point)
{
	const struct pf_flow_block *block = pf_block_at(point->function, pf_point_vaddr(point));

	if (!block || block->transfer != PF_TRANSFER_CALL)
		return &no_call;

	const struct pf_call *call = &pf_function_flow(point->function)->calls[block->call];

	return pf_call_return_vaddr(call) == pf_point_vaddr(point) + 1 ? call : &no_call;
}

const struct pf_call *pf_point_call(struct pf_point *point)
{
	const struct pf_call *call = atomic_load_explicit(&point->call, memory_order_acquire);

	if (!call) {
		call = find_call(point);
		atomic_store_explicit(&point->call, call, memory_order_release);
	}
	return call == &no_call ? NULL : call;
}

enum pf_boundary pf_object_boundary(struct pf_object *object, uint64_t vaddr)
{
	struct pf_function *function = pf_function_at(object, vaddr);

	if (!function || !pf_block_at(function, vaddr))
		return PF_BOUNDARY_UNKNOWN;
	return pf_flow_starts_at(pf_function_flow(function), vaddr - function->start)
		       ? PF_BOUNDARY_START
		       : PF_BOUNDARY_INSIDE;
}
