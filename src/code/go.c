#include "code/go.h"

#include "code/shapes.h"

/* Only the runtime's short routines in assembly are roots. */
#define MAX_ROUTINE_SIZE 1024

/* A nop for that return address to follow, and then a call without a frame. */
static bool is_goexit(const struct pf_function *function)
{
	struct pf_insn first;
	struct pf_insn second;

	return pf_insn_at(function->object, function->start, &first) && first.is_padding &&
	       first.len == 1 && pf_insn_at(function->object, function->start + 1, &second) &&
	       second.transfer == PF_TRANSFER_CALL;
}

/* From the first load of RSP up to the last, which comes back; or on from the only one. */
static enum pf_go_frame frame_by_loads(const struct pf_function *function, uint64_t vaddr)
{
	unsigned loads_before = 0;
	unsigned loads = 0;
	struct pf_insn insn;

	for (uint64_t at = function->start;
	     pf_function_covers(function, at) && pf_insn_at(function->object, at, &insn);
	     at += insn.len) {
		loads += insn.effect == PF_EFFECT_RSP_OTHER;
		loads_before += insn.effect == PF_EFFECT_RSP_OTHER && at + insn.len <= vaddr;
	}
	if (!loads_before)
		return PF_GO_ORDINARY;
	if (loads == 1)
		return PF_GO_ROOT;
	return loads_before < loads ? PF_GO_SWITCHED : PF_GO_ORDINARY;
}

enum pf_go_frame pf_go_frame_at(const struct pf_function *function, uint64_t vaddr)
{
	if (function->size > MAX_ROUTINE_SIZE)
		return PF_GO_ORDINARY;
	return is_goexit(function) ? PF_GO_ROOT : frame_by_loads(function, vaddr);
}
