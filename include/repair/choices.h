/* The stacks that one sample could be given. */
#ifndef PF_REPAIR_CHOICES_H
#define PF_REPAIR_CHOICES_H

#include "search/answer.h"
#include "search/callers.h"

/* A recorded stack at least this likely is kept. */
#define PF_KEEP_RECORDED 0.5F

#define PF_MAX_PRICED 24

/* A function, or a call between two, that is in this stack more often than in some other. */
struct pf_priced {
	const struct pf_function *caller;
	const struct pf_function *callee; /* NULL for the function itself */
};

/* All that the choice among them goes by, but for the prices. */
struct pf_odds {
	float share; /* among the choices, by the model's own weights, whose sums it has fitted */
	float probability; /* its class's, as is the next */
	float untilted;
	float lot; /* from 0 to 1, to break ties by */
	bool is_recorded;
	bool changes_shares; /* it has a function that another lacks */
};

struct pf_choice {
	const struct pf_class *class;
	struct pf_odds odds;
	size_t priced_count;
	struct pf_priced priced[PF_MAX_PRICED];
};

struct pf_choices {
	double recorded;       /* the probability of the recorded stack, listed or not */
	size_t shared;	       /* how many outermost callers they all have from the dump */
	double min_confidence; /* that a repair needs */
	size_t count;
	struct pf_choice items[PF_MAX_CHOICES]; /* the likeliest first */
};

void pf_choices_of(const struct pf_answer *answer, double min_confidence, struct pf_choices *ret);

#endif
