/*
 * What a lesson's samples say of the program: where it runs, and what calls what.
 *
 * Workers add to it at once, in whole numbers, so that their order does not matter. It is then
 * sealed, and only read.
 */
#ifndef PF_REPAIR_EVIDENCE_H
#define PF_REPAIR_EVIDENCE_H

#include "base/memo.h"
#include "code/flow.h"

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
	struct pf_memo marked;
	struct pf_memo lists;
	struct pf_memo activity;
	float total_hits; /* once sealed */
};

void pf_evidence_init(struct pf_evidence *evidence);
void pf_evidence_deinit(struct pf_evidence *evidence);
void pf_evidence_clear(struct pf_evidence *evidence);

/* Adds all of `from`, unless that is too much to carry along. */
void pf_evidence_merge(struct pf_evidence *evidence, const struct pf_evidence *from);

void pf_evidence_add_hit(struct pf_evidence *evidence, struct pf_function *function,
			 const struct pf_flow_block *block);

/* A call `distance` frames from the leaf, whose return address is in the dump. */
void pf_evidence_add_seen(struct pf_evidence *evidence, const struct pf_call *call,
			  struct pf_function *callee, size_t distance);
void pf_evidence_add_inferred(struct pf_evidence *evidence, const struct pf_call *call,
			      struct pf_function *callee, double probability);

/* An earlier run left a mark on a sample of this object, or scope. */
void pf_evidence_add_marked(struct pf_evidence *evidence, const void *owner);

void pf_evidence_seal(struct pf_evidence *evidence);

float pf_evidence_hits(const struct pf_evidence *evidence, const struct pf_flow_block *block);
float pf_evidence_count(const struct pf_evidence *evidence, const struct pf_call *call,
			const struct pf_function *callee);
/* Never NULL. */
const struct pf_edges *pf_evidence_callers(const struct pf_evidence *evidence,
					   const struct pf_function *callee);
const struct pf_edges *pf_evidence_callees(const struct pf_evidence *evidence,
					   const struct pf_call *call);
/* How often the function was sampled or on the stack. */
float pf_evidence_activity(const struct pf_evidence *evidence, const struct pf_function *function);
/* An object or a scope with marked samples, or a missing binary that some sample touches. */
bool pf_evidence_is_marked(const struct pf_evidence *evidence, const void *owner);

#endif
