#include "code/listing.h"

#include <stdlib.h>

#include "base/fault.h"
#include "code/object_private.h"
#include "code/shapes.h"

/* Compilers put no data among x86-64 code, so one sweep finds every instruction. */
static bool decode(struct pf_listing *listing)
{
	const struct pf_function *function = listing->function;
	size_t capacity = 0;
	size_t readable;
	const uint8_t *code = pf_object_bytes(function->object, function->start,
					      function->size + PF_INSN_MAX_LEN, &readable);
	size_t len = PF_MIN(readable, function->size);
	uint32_t offset = 0;

	listing->starts = calloc(len / 8 + 1, 1);
	listing->insn_of_offset = reallocarray(NULL, len + 1, sizeof(*listing->insn_of_offset));
	if (!listing->starts || !listing->insn_of_offset ||
	    !PF_RESERVE(listing->insns, capacity, len / 3))
		return false;
	while (offset < len) {
		if (!PF_RESERVE(listing->insns, capacity, listing->count + 1))
			return false;

		struct pf_listed *next = &listing->insns[listing->count];

		if (!pf_shapes_decode(code + offset, readable - offset, function->start + offset,
				      &next->insn) ||
		    offset + next->insn.len > len)
			break;
		next->offset = offset;
		next->is_jumped_to = next->is_reached = next->is_queued = false;
		listing->starts[offset / 8] |= (uint8_t)(1U << (offset % 8));
		listing->insn_of_offset[offset] = (uint32_t)listing->count++;
		offset += next->insn.len;
	}
	listing->decoded_size = offset;
	return offset > 0;
}

static void see_through_thunk(struct pf_listing *listing, struct pf_listed *call)
{
	uint64_t ret_vaddr;
	enum pf_thunk thunk =
		pf_thunk_ending_at(listing->function->object, call->insn.target.vaddr, &ret_vaddr);
	struct pf_listed *ret = thunk ? pf_listed_at(listing, ret_vaddr) : NULL;

	if (!ret)
		return;
	pf_thunk_as_jump(&call->insn);
	if (thunk == PF_THUNK_INDIRECT && ret->insn.transfer == PF_TRANSFER_RETURN)
		pf_thunk_as_jump(&ret->insn);
	if (call == listing->insns && ret == &listing->insns[listing->count - 1])
		listing->thunk = thunk;
}

bool pf_listing_init(struct pf_function *function, struct pf_listing *ret)
{
	*ret = (struct pf_listing){ .function = function };
	if (function->size > PF_MAX_FUNCTION_SIZE || pf_fault_is_noted() || !decode(ret))
		return false;
	for (struct pf_listed *at = ret->insns; at < ret->insns + ret->count; at++) {
		ret->is_variable |= at->insn.effect == PF_EFFECT_RSP_OTHER;
		if (at->insn.transfer == PF_TRANSFER_NONE)
			continue;
		if (pf_is_local_call(function, &at->insn))
			see_through_thunk(ret, at);

		struct pf_listed *target = pf_local_target(ret, &at->insn);

		if (target)
			target->is_jumped_to = true;
		ret->has_loop |= target && target <= at;
		ret->has_return |= at->insn.transfer == PF_TRANSFER_RETURN;
		ret->has_indirect_jump |= pf_insn_is_indirect_jump(&at->insn);
	}
	return !ret->has_indirect_jump || pf_listing_find_tables(ret);
}

void pf_listing_deinit(struct pf_listing *listing)
{
	free(listing->insns);
	free(listing->starts);
	free(listing->insn_of_offset);
	free(listing->tables.items);
	free(listing->tables.targets);
}
