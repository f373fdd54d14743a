#include "model/history.h"

#include "model/branches.h"

/* A hot function's traces are used often enough to repay a longer look. */
#define MAX_INSNS_IF_HOT 128
#define MAX_INSNS 24
#define LEAST_CHANCE 0.25F
#define NOTHING_LEFT 0.004F

struct search {
	const struct pf_flow *flow;
	const struct pf_arrivals *arrivals; /* NULL unless the function is hot */
	struct pf_histories *all;
};

static bool prepend(const struct search *s, struct pf_history *history,
		    const struct pf_flow_block *block)
{
	uint32_t insns = block->insn_count;

	for (size_t i = 1; i < history->count; i++)
		insns += history->blocks[i]->insn_count;
	if (history->count == PF_MAX_HISTORY_BLOCKS ||
	    insns > (s->arrivals ? MAX_INSNS_IF_HOT : MAX_INSNS))
		return false;
	history->blocks[history->count++] = block;
	return true;
}

/* Adds the likely ways into a join. True if one of them has taken the history's place. */
static bool branch_at_join(const struct search *s, size_t index)
{
	struct pf_histories *all = s->all;
	const struct pf_history *history = &all->items[index];
	const struct pf_arrivals *arrivals =
		&s->arrivals[history->blocks[history->count - 1] - s->flow->blocks];
	float chance = all->chances[index];

	for (size_t i = 0; i < PF_ARRIVALS_KEPT && all->count < PF_MAX_HISTORIES; i++) {
		float taken = chance * arrivals->shares[i];

		if (taken < LEAST_CHANCE)
			break;
		all->items[all->count] = *history;
		if (!prepend(s, &all->items[all->count], &s->flow->blocks[arrivals->from[i]]))
			continue;
		all->chances[all->count++] = taken;
		all->chances[index] -= taken;
	}
	if (all->chances[index] >= NOTHING_LEFT * chance)
		return false;
	all->count--;
	all->items[index] = all->items[all->count];
	all->chances[index] = all->chances[all->count];
	return true;
}

static bool extend(const struct search *s, size_t index)
{
	struct pf_history *history = &s->all->items[index];
	const struct pf_flow_block *earliest = history->blocks[history->count - 1];

	if (earliest->to_only_predecessor)
		return prepend(s, history, earliest + earliest->to_only_predecessor);
	return s->arrivals && branch_at_join(s, index);
}

void pf_find_histories(const struct pf_model *model, struct pf_function *function,
		       const struct pf_flow_block *block, struct pf_histories *ret)
{
	const struct pf_branches *branches =
		pf_function_is_hot(model, function) ? pf_branches_of(model, function) : NULL;
	const struct search s = { pf_function_flow(function), branches ? branches->arrivals : NULL,
				  ret };

	ret->count = 1;
	ret->chances[0] = 1;
	ret->items[0] = (struct pf_history){ 1, { block } };
	for (size_t i = 0; i < ret->count; i++)
		while (extend(&s, i))
			;
}
