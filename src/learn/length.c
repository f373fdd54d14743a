#include "learn/length.h"

#define MOST_LEVELS 3
#define MOST_CALLS 8

static bool is_fixed(struct pf_function *function, unsigned level);

static bool leads_to_fixed(struct pf_object *object, struct pf_target target, unsigned level)
{
	struct pf_function *function = level < MOST_LEVELS && target.kind == PF_TARGET_DIRECT
					       ? pf_function_at(object, target.vaddr)
					       : NULL;

	return function && is_fixed(function, level + 1);
}

static bool is_fixed(struct pf_function *function, unsigned level)
{
	const struct pf_summary *summary = pf_function_summary(function);

	if (summary->has_loop || summary->call_count + summary->departure_count > MOST_CALLS)
		return false;
	for (uint32_t i = 0; i < summary->call_count; i++)
		if (!leads_to_fixed(function->object, summary->calls[i].target, level))
			return false;
	for (uint32_t i = 0; i < summary->departure_count; i++)
		if (!leads_to_fixed(function->object, summary->departures[i].target, level))
			return false;
	return true;
}

bool pf_has_fixed_length(struct pf_function *function)
{
	return is_fixed(function, 0);
}
