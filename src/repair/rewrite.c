#include "repair/rewrite.h"

#include "base/array.h"

static void rewrite_chain(const struct pf_observation *observation, struct pf_judgement *judgement,
			  struct pf_rewritten *ret)
{
	const struct pf_stack *stack = &judgement->stack;
	const struct pf_precedent *lent = judgement->lent;
	size_t kept = stack->is_cut
			      ? 0
			      : observation->chain_count - judgement->garbage - stack->kept_entry;
	size_t count = stack->count + (lent ? lent->count : kept);

	if (count > PF_MIN(PF_MAX_FRAMES, observation->chain_room)) {
		*judgement = (struct pf_judgement){ .reason = PF_REASON_UNWRITABLE };
		return;
	}
	for (size_t i = 0; i < stack->count; i++)
		ret->chain[i] = stack->frames[i].pc;
	for (size_t i = 0; stack->count + i < count; i++)
		ret->chain[stack->count + i] =
			lent ? lent->callers[i].pc
			     : pf_chain_entry(observation, stack->kept_entry + i);
	ret->chain_count = count;
	judgement->rewritten = ret;
}

static void rewrite_dump(const struct pf_observation *observation, struct pf_judgement *judgement,
			 struct pf_rewritten *ret)
{
	enum pf_rebuilt rebuilt = pf_rebuild(observation->space, &observation->capture,
					     &judgement->stack, ret->dump, &ret->capture);

	if (rebuilt == PF_REBUILT_NOT) {
		bool has_all = observation->capture.regs.known == PF_REG_BIT(PF_REG_COUNT) - 1;

		*judgement =
			(struct pf_judgement){ .reason = has_all ? PF_REASON_UNWRITABLE
								 : PF_REASON_MISSING_REGISTER };
		return;
	}
	ret->chain_count = 0;
	judgement->rewritten = ret;
	judgement->stops_early = rebuilt == PF_REBUILT_SHORT && !judgement->stack.is_cut;
	if (judgement->stops_early)
		judgement->chance_after = 0;
}

void pf_rewrite_stack(const struct pf_observation *observation, struct pf_judgement *judgement,
		      struct pf_rewritten *ret)
{
	if (judgement->mark == PF_MARK_NONE || !judgement->stack.count)
		return;
	if (observation->chain_count)
		rewrite_chain(observation, judgement, ret);
	else
		rewrite_dump(observation, judgement, ret);
}
