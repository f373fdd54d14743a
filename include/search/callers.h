/* The calls that may have made a function's frame, with their priors. */
#ifndef PF_SEARCH_CALLERS_H
#define PF_SEARCH_CALLERS_H

#include "model/model.h"
#include "search/cutoffs.h"

#define PF_MAX_CALLERS 32

struct pf_caller {
	const struct pf_call *call;
	float prior;
};

/* The likeliest first. Only calls that return. */
struct pf_callers {
	struct pf_key key;
	size_t count;
	struct pf_caller items[PF_MAX_CALLERS];
};

#define PF_CALLER_FILTER_BITS 512

/* Tells cheaply, of nearly every function that cannot call a given one by name, that it cannot. */
struct pf_caller_filter {
	struct pf_key key;
	float most_by_name;    /* about the most that the priors of one caller's sites add up to */
	float most_by_pointer; /* the same for a caller that is not in the filter */
	uint64_t bits[PF_CALLER_FILTER_BITS / 64];
};

/* NULL if memory is short. */
const struct pf_caller_filter *pf_caller_filter_of(const struct pf_model *model,
						   struct pf_function *callee);

/* By the function's address in its object, so that every run prunes alike. */
static inline size_t pf_caller_filter_bit(const struct pf_function *caller)
{
	return pf_hash_mix(0, caller->start) % PF_CALLER_FILTER_BITS;
}

static inline float pf_caller_filter_most(const struct pf_caller_filter *filter,
					  const struct pf_function *caller)
{
	size_t bit = pf_caller_filter_bit(caller);

	return filter->bits[bit / 64] >> bit % 64 & 1 ? filter->most_by_name
						      : filter->most_by_pointer;
}

/* Those in one function. Never NULL. */
const struct pf_callers *pf_callers_between(const struct pf_model *model,
					    struct pf_function *caller, struct pf_function *callee);

/* Those anywhere: all that were seen, and those of the most active static callers. Never NULL. */
const struct pf_callers *pf_callers_of(const struct pf_model *model, struct pf_function *callee,
				       const struct pf_cutoffs *cutoffs);

#endif
