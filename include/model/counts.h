/* What a training set says of the program: where it runs, and what calls what. It is only read. */
#ifndef PF_MODEL_COUNTS_H
#define PF_MODEL_COUNTS_H

#include "base/memo.h"
#include "code/summary.h"

/* Counts are in these parts of a sample. */
#define PF_COUNT_UNIT 4096.0F

/* The samples at one instruction. */
struct pf_hits {
	struct pf_key key;
	struct pf_function *function;
	uint64_t vaddr;
	atomic_uint_fast64_t count;
	const struct pf_hits *next; /* in its function, once sealed */
};

struct pf_edge {
	struct pf_key key;
	const struct pf_call *call;
	struct pf_function *callee;
	atomic_uint_fast64_t seen;
	atomic_uint_fast64_t inferred;
	atomic_uint_fast64_t largest_inferred;
	/* Once sealed. */
	float count;
	float own_hits; /* the samples in the callee itself that are taken to be this call's */
	float turnover; /* its share of the callee's returns, over its share of the samples */
};

/* The edges into one function, or out of one call: the most frequent first. */
struct pf_edges {
	float total;
	float own_hits;
	uint32_t count;
	struct pf_edge **items;
};

/* Of a function, or of a call, which has only edges. */
struct pf_totals {
	struct pf_key key;
	struct pf_edges edges;
	uint64_t activity;
	uint64_t hit_count;
	const struct pf_hits *hits;
};

struct pf_counts {
	struct pf_memo edges;
	struct pf_memo hits;
	/* Once sealed. */
	struct pf_memo totals;
	float total_hits;
};

/* Never NULL. */
static inline const struct pf_totals *pf_counts_totals(const struct pf_counts *counts,
						       const void *function_or_call)
{
	static const struct pf_totals none;
	const struct pf_totals *totals = pf_memo_find(&counts->totals, PF_KEY(function_or_call, 0));

	return totals ? totals : &none;
}

static inline const struct pf_edges *pf_counts_callers(const struct pf_counts *counts,
						       const struct pf_function *callee)
{
	return &pf_counts_totals(counts, callee)->edges;
}

static inline const struct pf_edges *pf_counts_callees(const struct pf_counts *counts,
						       const struct pf_call *call)
{
	return &pf_counts_totals(counts, call)->edges;
}

/* How often the function was sampled or on the stack. */
static inline float pf_counts_activity(const struct pf_counts *counts,
				       const struct pf_function *function)
{
	return (float)pf_counts_totals(counts, function)->activity / PF_COUNT_UNIT;
}

/* Never NULL. */
static inline const struct pf_edge *pf_counts_edge(const struct pf_counts *counts,
						   const struct pf_call *call,
						   const struct pf_function *callee)
{
	static const struct pf_edge none = { .turnover = 1 };
	const struct pf_edge *edge = pf_memo_find(&counts->edges, PF_KEY(call, callee));

	return edge ? edge : &none;
}

static inline float pf_counts_of_call(const struct pf_counts *counts, const struct pf_call *call,
				      const struct pf_function *callee)
{
	return pf_counts_edge(counts, call, callee)->count;
}

/* Whether a stack has shown it. Samples that are inferred to have it may all be wrong alike. */
static inline bool pf_counts_have_seen(const struct pf_counts *counts, const struct pf_call *call,
				       const struct pf_function *callee)
{
	const struct pf_edge *edge = pf_counts_edge(counts, call, callee);

	return edge->seen && edge->count >= 1;
}

#endif
