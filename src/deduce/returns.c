#include "deduce/returns.h"

#include "code/point.h"
#include "code/shapes.h"
#include "unwind/roots.h"

#define SHORTEST_CALL 2
#define LONGEST_CALL 7 /* without its prefixes */

/* A return address that the kernel, makecontext() or Go's runtime has put there. */
static bool is_start(const struct pf_region *region, const struct pf_point *point, uint64_t word)
{
	if (point && (point->row->is_signal || (pf_row_is_root(point->row) &&
						pf_point_vaddr(point) == point->function->start)))
		return true;
	return pf_point_is_at_edge(point) && pf_is_context_root(region, word);
}

bool pf_return_from_word(const struct pf_space *space, uint64_t word, struct pf_return *ret)
{
	const struct pf_region *region = pf_space_find(space, word);

	if (!region)
		return false;

	struct pf_point *point =
		region->object ? pf_point_at(region->object, word - 1 - region->bias) : NULL;
	const struct pf_call *call = point ? pf_point_call(point) : NULL;
	enum pf_return_kind kind;

	if (call)
		kind = PF_RETURN_TO_CALL;
	else if (is_start(region, point, word))
		kind = PF_RETURN_TO_START;
	else if (point ? !pf_state_at(point->function, pf_point_vaddr(point))
		       : !region->object || !pf_function_at(region->object, word - region->bias))
		kind = PF_RETURN_TO_OPAQUE;
	else
		return false;
	*ret = (struct pf_return){ kind, word, region, call, point ? point->row : NULL };
	return true;
}

uint64_t pf_next_return(const struct pf_space *space, const struct pf_capture *capture,
			uint64_t offset, struct pf_return *ret)
{
	const uint8_t *dump = capture->dump;

	for (uint64_t len = capture->dump_len; offset + PF_WORD <= len; offset += PF_WORD) {
		uint64_t word = pf_load_u64(dump + offset);

		if (pf_space_may_hold(space, word) && pf_return_from_word(space, word, ret))
			break;
	}
	return offset;
}

uint64_t pf_return_address_of(const struct pf_space *space, const struct pf_call *call)
{
	const struct pf_region *region =
		pf_space_region_of(space, call->function->object, pf_call_return_vaddr(call) - 1);

	return region ? pf_call_return_vaddr(call) + region->bias : 0;
}

/* The common case, which can be told without decoding the caller. */
static bool is_direct_call(const struct pf_point *point, const struct pf_function *callee)
{
	return point && point->direct_callee == callee->start &&
	       point->function->object == callee->object;
}

/* By the bytes alone, for code that has no functions. Its object must be there. */
static bool find_call_before(const struct pf_return *to, struct pf_insn *ret)
{
	uint64_t vaddr = to->address - to->region->bias;

	for (uint8_t len = LONGEST_CALL; len >= SHORTEST_CALL; len--)
		if (pf_insn_at(to->region->object, vaddr - len, ret) && ret->len == len &&
		    ret->transfer == PF_TRANSFER_CALL)
			return true;
	return false;
}

bool pf_follows_no_call(const struct pf_return *to)
{
	struct pf_insn call;

	return to->region->object && !find_call_before(to, &call);
}

bool pf_follows_call_of(const struct pf_scope *scope, const struct pf_return *to,
			const struct pf_function *callee)
{
	struct pf_insn call;

	return to->region->object && find_call_before(to, &call) &&
	       pf_link_lands_in(scope, to->region->object, call.target, callee);
}

enum pf_fit pf_fit_of_return(const struct pf_scope *scope, const struct pf_space *space,
			     uint64_t address, struct pf_function *callee)
{
	const struct pf_region *region = pf_space_find(space, address);
	struct pf_return found;

	if (region && region->object &&
	    is_direct_call(pf_point_at(region->object, address - 1 - region->bias), callee))
		return PF_FIT_CERTAIN;
	if (!pf_return_from_word(space, address, &found))
		return region ? PF_FIT_NOT_CALL : PF_FIT_NOT_CODE;
	if (!found.call)
		return PF_FIT_UNTESTED;
	if (pf_link_share(scope, found.call, callee) > 0)
		return PF_FIT_CERTAIN;
	return pf_link_reach(scope, found.call)->open_share > 0 ? PF_FIT_POSSIBLE
								: PF_FIT_OTHER_CALL;
}

size_t pf_disagreeing_calls(const struct pf_scope *scope, const struct pf_space *space,
			    const struct pf_backtrace *backtrace, size_t most)
{
	const struct pf_frame *frames = backtrace->frames;
	enum pf_fit below = PF_FIT_CERTAIN;
	size_t count = 0;

	for (size_t i = 1; i < backtrace->count && count < most; i++) {
		enum pf_fit fit = PF_FIT_CERTAIN;

		if (frames[i - 1].point && frames[i].is_return &&
		    !is_direct_call(frames[i].point, frames[i - 1].point->function))
			fit = pf_fit_of_return(scope, space, frames[i].pc,
					       frames[i - 1].point->function);
		if (fit < PF_FIT_UNTESTED)
			count += below == PF_FIT_POSSIBLE ? 2 : 1;
		else if (below < PF_FIT_UNTESTED && fit != PF_FIT_CERTAIN)
			count++;
		below = fit;
	}
	return count;
}
