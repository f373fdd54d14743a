#include "model/evidence.h"

float pf_evidence_hits(const struct pf_evidence *evidence, const struct pf_flow_block *block)
{
	const struct pf_hits *hit = pf_memo_find(&evidence->hits, PF_KEY(block, 0));

	return hit ? (float)hit->count : 0;
}

float pf_evidence_count(const struct pf_evidence *evidence, const struct pf_call *call,
			const struct pf_function *callee)
{
	const struct pf_edge *edge = pf_memo_find(&evidence->edges, PF_KEY(call, callee));

	return edge ? edge->count : 0;
}

bool pf_evidence_has_seen(const struct pf_evidence *evidence, const struct pf_call *call,
			  const struct pf_function *callee)
{
	const struct pf_edge *edge = pf_memo_find(&evidence->edges, PF_KEY(call, callee));

	return edge && edge->seen && edge->count >= 1;
}

static const struct pf_edges *list_of(const struct pf_evidence *evidence, const void *owner)
{
	static const struct pf_edges none;
	const struct pf_edges *list = pf_memo_find(&evidence->lists, PF_KEY(owner, 0));

	return list ? list : &none;
}

const struct pf_edges *pf_evidence_callers(const struct pf_evidence *evidence,
					   const struct pf_function *callee)
{
	return list_of(evidence, callee);
}

const struct pf_edges *pf_evidence_callees(const struct pf_evidence *evidence,
					   const struct pf_call *call)
{
	return list_of(evidence, call);
}

float pf_evidence_activity(const struct pf_evidence *evidence, const struct pf_function *function)
{
	const struct pf_activity *activity = pf_memo_find(&evidence->activity, PF_KEY(function, 0));

	return activity ? (float)activity->units / PF_EVIDENCE_UNIT : 0;
}
