#include "deduce/leaf.h"
#include "code/point.h"

bool pf_leaf_find(const struct pf_space *space, uint64_t ip, struct pf_leaf *ret)
{
	const struct pf_region *region = pf_space_find(space, ip);
	const struct pf_point *point =
		region && region->object ? pf_point_at(region->object, ip - region->bias) : NULL;

	*ret = (struct pf_leaf){ .region = region };
	if (!point)
		return false;
	ret->vaddr = ip - region->bias;
	ret->function = point->function;
	ret->row = point->row;
	if (!pf_function_insn_at(ret->function, ret->vaddr, &ret->insn))
		ret->insn = (struct pf_insn){ 0 };
	return true;
}
