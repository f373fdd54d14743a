#include "repair/doubt.h"

#include "base/array.h"
#include "search/callers.h"

static void add_doubt(struct pf_doubts *doubts, const struct pf_function *function,
		      const struct pf_odds *odds, bool is_written)
{
	size_t at = 0;

	while (at < doubts->count && doubts->items[at].function != function)
		at++;
	if (at == PF_MAX_DOUBTS)
		return;
	if (at == doubts->count)
		doubts->items[doubts->count++] = (struct pf_doubt){ .function = function };
	doubts->items[at].chance += odds->probability;
	doubts->items[at].untilted += odds->untilted;
	doubts->items[at].is_written |= is_written;
}

void pf_list_doubts(const struct pf_answer *answer, const struct pf_choices *choices,
		    const struct pf_choice *written, struct pf_doubts *ret)
{
	ret->are_known = true;
	ret->unlisted = 1;
	ret->count = 0;
	for (const struct pf_choice *choice = choices->items;
	     choice < choices->items + choices->count; choice++) {
		struct pf_callers callers;

		ret->unlisted = PF_MAX(ret->unlisted - choice->odds.probability, 0);
		pf_callers_of(&answer->query, &choice->class->likeliest->stack, &callers);
		/* A function that is also further up, in the part that all share, is beyond doubt.
		 */
		for (size_t i = 0; i + choices->shared < callers.count; i++)
			if (pf_caller_is_outermost(&callers, i) &&
			    callers.items[i].function != answer->query.leaf->function)
				add_doubt(ret, callers.items[i].function, &choice->odds,
					  choice == written);
	}
}
