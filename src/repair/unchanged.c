#include "repair/unchanged.h"

#include "code/object.h"

bool pf_starts_elsewhere(const struct pf_late_sample *sample)
{
	const struct pf_observation *observation = sample->observation;
	uint64_t start = pf_late_sample_stack_ip(sample);
	const struct pf_region *region = pf_space_find(observation->space, start);
	const struct pf_function *function =
		region && region->object ? pf_function_at(region->object, start - region->bias)
					 : NULL;

	return function ? !pf_function_covers(function, observation->ip - region->bias)
			: region != pf_space_find(observation->space, observation->ip);
}

void pf_judge_without_frame_pointers(const struct pf_region *region, struct pf_judgement *ret)
{
	ret->lacks_frame_pointers = true;
	ret->missing = region ? region->binary : NULL;
	ret->chance_before = ret->chance_after = 0;
}

void pf_judge_unreadable(const struct pf_region *region, struct pf_judgement *ret)
{
	if (!region)
		ret->reason = PF_REASON_NO_MAPPING;
	else if (region->kind == PF_REGION_ANONYMOUS)
		ret->reason = PF_REASON_JIT_CODE;
	else
		ret->reason = region->object ? PF_REASON_NO_CFI : PF_REASON_MISSING_OBJECT;
	ret->missing = region ? region->binary : NULL;
}

void pf_judge_sound(const struct pf_backtrace *unwound, struct pf_judgement *ret)
{
	ret->reason = unwound->is_context ? PF_REASON_CONTEXT_STACK : PF_REASON_SOUND;
	ret->stops_early = !pf_backtrace_is_complete(unwound);
	ret->chance_before = ret->chance_after = ret->stops_early ? 0 : ret->confidence;
	if (unwound->end == PF_END_DUMP && unwound->reach) {
		ret->reason = PF_REASON_DUMP_TOO_SMALL;
		ret->dump_wanted = unwound->reach;
	}
}

static bool is_shifted_data(const struct pf_space *space, uint64_t address)
{
	for (const struct pf_region *at = space->regions; at < space->regions + space->count; at++)
		if (at->object && pf_object_is_shifted_data(at->object, address - at->bias))
			return true;
	return false;
}

void pf_cut_stray_into_data(const struct pf_space *space, const struct pf_backtrace *unwound,
			    struct pf_judgement *ret)
{
	if (unwound->end != PF_END_BROKEN || !unwound->stray || unwound->count > PF_MAX_LOST ||
	    !is_shifted_data(space, unwound->stray))
		return;
	ret->stack = (struct pf_stack){ .count = unwound->count, .is_cut = true };
	for (size_t i = 0; i < unwound->count; i++)
		ret->stack.frames[i].pc = unwound->frames[i].pc;
	ret->mark = PF_MARK_BROKEN;
	ret->chance_after = 0;
}
