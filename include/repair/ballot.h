/* The stacks that one sample could be given, and the choice among them. */
#ifndef PF_REPAIR_BALLOT_H
#define PF_REPAIR_BALLOT_H

#include "search/inquiry.h"
#include "search/lineage.h"

/* A recorded stack at least this likely is kept. */
#define PF_KEEP_RECORDED 0.5F

#define PF_MAX_OPTIONS 8
#define PF_MAX_STAKES 24

/* A function, or a call between two, that is in this stack more often than in some other. */
struct pf_stake {
	const struct pf_function *caller;
	const struct pf_function *callee; /* NULL for the function itself */
};

struct pf_option {
	const struct pf_class *class;
	bool is_recorded;
	float probability; /* among the options, by the model's own weights, whose sums it has
			      fitted */
	float worth;	   /* of choosing it, before any prices; -INFINITY if it may not be */
	float spares;	   /* the harm that choosing it avoids: 0 unless it is the recorded stack */
	size_t stake_count;
	struct pf_stake stakes[PF_MAX_STAKES];
};

struct pf_ballot {
	double recorded; /* the probability of the recorded stack, listed or not */
	size_t count;
	struct pf_option options[PF_MAX_OPTIONS]; /* the likeliest first */
};

void pf_ballot_of(const struct pf_inquiry *inquiry, double min_confidence, struct pf_ballot *ret);

#endif
