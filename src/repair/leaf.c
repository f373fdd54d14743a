#include "repair/leaf.h"

enum pf_reason pf_reason_unreadable(const struct pf_region *region)
{
	if (!region)
		return PF_REASON_NO_MAPPING;
	if (region->kind == PF_REGION_ANONYMOUS)
		return PF_REASON_JIT_CODE;
	return region->object ? PF_REASON_NO_CFI : PF_REASON_MISSING_OBJECT;
}

enum pf_reason pf_leaf_find(const struct pf_observation *observation, struct pf_leaf *ret)
{
	const struct pf_region *region = pf_space_find(observation->space, observation->ip);

	*ret = (struct pf_leaf){ .region = region };
	if (!region || !region->object)
		return pf_reason_unreadable(region);
	ret->vaddr = observation->ip - region->bias;

	const struct pf_point *point = pf_point_at(region->object, ret->vaddr);

	if (!point)
		return PF_REASON_NO_CFI;
	ret->function = point->function;
	ret->row = point->row;

	if (!pf_function_insn_at(ret->function, ret->vaddr, &ret->insn))
		ret->insn = (struct pf_insn){ 0 };
	return PF_REASON_SOUND;
}
