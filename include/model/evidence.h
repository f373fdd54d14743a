/* What a lesson's samples say of the program: where it runs, and what calls what. It is only read.
 */
#ifndef PF_MODEL_EVIDENCE_H
#define PF_MODEL_EVIDENCE_H

#include "base/memo.h"
#include "code/flow.h"

/* Counts are in these parts of a sample. */
#define PF_EVIDENCE_UNIT 4096.0F

struct pf_hits {
	struct pf_key key;
	struct pf_function *function;
	atomic_uint_fast64_t count;
};

struct pf_activity {
	struct pf_key key;
	uint64_t units;
};

struct pf_edge {
	struct pf_key key;
	const struct pf_call *call;
	struct pf_function *caller;
	struct pf_function *callee;
	atomic_uint_fast64_t seen;
	atomic_uint_fast64_t inferred;
	atomic_uint_fast64_t largest_inferred;
	float count; /* once sealed */
};

/* The edges into one function, or out of one call: the most frequent first. */
struct pf_edges {
	struct pf_key key;
	float total;
	size_t count;
	const struct pf_edge *const *items;
};

struct pf_evidence {
	struct pf_memo edges;
	struct pf_memo hits;
	struct pf_memo lists;
	struct pf_memo activity;
	float total_hits; /* once sealed */
};

float pf_evidence_hits(const struct pf_evidence *evidence, const struct pf_flow_block *block);
float pf_evidence_count(const struct pf_evidence *evidence, const struct pf_call *call,
			const struct pf_function *callee);
/* Whether a stack has shown it. Samples that are inferred to have it may all be wrong alike. */
bool pf_evidence_has_seen(const struct pf_evidence *evidence, const struct pf_call *call,
			  const struct pf_function *callee);
/* Never NULL. */
const struct pf_edges *pf_evidence_callers(const struct pf_evidence *evidence,
					   const struct pf_function *callee);
const struct pf_edges *pf_evidence_callees(const struct pf_evidence *evidence,
					   const struct pf_call *call);
/* How often the function was sampled or on the stack. */
float pf_evidence_activity(const struct pf_evidence *evidence, const struct pf_function *function);

#endif
