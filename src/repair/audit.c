#include "repair/audit.h"

/*
 * Far apart is by this factor, and by so many standard deviations of two equal shares. Samples
 * gather on slow instructions and interrupts after them, so true shares differ severalfold.
 */
#define LEAST_RATIO 20
#define LEAST_DEVIATIONS 5

enum moment {
	CAPTURED,
	REPAIRED,
	MOMENTS,
};

struct share {
	struct pf_key key;
	atomic_uint_fast64_t samples[MOMENTS];
};

static bool count(struct pf_memo *shares, uint32_t event, const struct pf_callers *callers,
		  enum moment moment)
{
	for (size_t i = 0; i < callers->count; i++) {
		if (!pf_caller_is_outermost(callers, i))
			continue;

		struct share *share = pf_memo_need(
			shares, &(struct share){ .key = PF_KEY(callers->items[i].function, event) },
			sizeof(*share));

		if (!share)
			return false;
		share->samples[moment]++;
	}
	return true;
}

struct pf_error *pf_audit_add(struct pf_memo *shares, uint32_t event,
			      const struct pf_callers *captured, const struct pf_callers *repaired)
{
	return count(shares, event, captured, CAPTURED) && count(shares, event, repaired, REPAIRED)
		       ? NULL
		       : pf_error_no_memory();
}

static bool is_far_above(uint64_t more, uint64_t fewer)
{
	return more > LEAST_RATIO * fewer &&
	       (more - fewer) * (more - fewer) >
		       (more + fewer) * LEAST_DEVIATIONS * LEAST_DEVIATIONS;
}

/* A function of `own` alone that is at that moment far more often than at the other. */
static const struct pf_function *find_excess(const struct pf_memo *shares, uint32_t event,
					     const struct pf_callers *own, enum moment moment,
					     const struct pf_callers *other)
{
	for (size_t i = 0; i < own->count; i++) {
		const struct pf_function *function = own->items[i].function;
		const struct share *share = pf_memo_find(shares, PF_KEY(function, event));

		if (share && is_far_above(share->samples[moment], share->samples[!moment]) &&
		    !pf_callers_include(other, function))
			return function;
	}
	return NULL;
}

const struct pf_function *pf_audit_objection(const struct pf_memo *shares, uint32_t event,
					     const struct pf_callers *recorded,
					     const struct pf_callers *repaired, bool is_coherent)
{
	const struct pf_function *dropped =
		find_excess(shares, event, recorded, CAPTURED, repaired);

	if (dropped || !is_coherent)
		return dropped;
	return find_excess(shares, event, repaired, REPAIRED, recorded);
}
