#include "repair/unchanged.h"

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
