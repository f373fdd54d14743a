#include "process/launch.h"

#include "code/object.h"
#include "code/shapes.h"

#define MAX_ENTRY_SIZE 256
#define MAX_CALLS_DEEP 3

/* Of the functions whose addresses the entry takes, main is the last, as it is the first argument.
 */
static bool is_main(const struct pf_function *function, const struct pf_function *entry)
{
	const struct pf_function *last = NULL;
	struct pf_insn insn;

	for (uint64_t at = entry->start;
	     pf_function_covers(entry, at) && pf_insn_at(entry->object, at, &insn);
	     at += insn.len) {
		uint64_t address = pf_insn_address_taken(entry->object, at, &insn);
		const struct pf_function *taken = pf_function_at(entry->object, address);

		last = taken && taken->start == address ? taken : last;
	}
	return last == function;
}

bool pf_call_is_launch(const struct pf_call *call)
{
	const struct pf_summary *summary = pf_function_summary(call->function);

	return call->target.kind == PF_TARGET_INDIRECT && call->returns &&
	       call->index + 1U < summary->call_count &&
	       call[1].return_offset - call->return_offset <= 2 * PF_INSN_MAX_LEN &&
	       pf_insns_between(summary, call->return_offset, call[1].return_offset) == 2;
}

static const struct pf_call *find_launch(const struct pf_scope *scope, struct pf_function *function,
					 unsigned depth)
{
	const struct pf_summary *summary = pf_function_summary(function);
	const struct pf_call *found = NULL;

	for (const struct pf_call *call = summary->calls;
	     !found && call < summary->calls + summary->call_count; call++) {
		struct pf_destination callees[PF_MAX_DESTINATIONS];

		if (depth == 0)
			found = pf_call_is_launch(call) ? call : NULL;
		else if (pf_link_destinations(scope, function->object, call->target, true, callees))
			found = find_launch(scope, callees[0].function, depth - 1);
	}
	return found;
}

const struct pf_call *pf_launch_of(const struct pf_scope *scope, const struct pf_function *function)
{
	struct pf_function *entry =
		pf_function_at(function->object, pf_object_entry(function->object));
	const struct pf_call *found = NULL;

	if (!entry || entry->size > MAX_ENTRY_SIZE || !is_main(function, entry))
		return NULL;
	for (unsigned depth = 1; !found && depth < MAX_CALLS_DEEP; depth++)
		found = find_launch(scope, entry, depth);
	return found;
}
