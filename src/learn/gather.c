#include "learn/gather.h"

#include <stdlib.h>

#include "base/array.h"

#define MAX_CARRIED 200000

static void for_each_memo(struct pf_evidence *evidence, void (*action)(struct pf_memo *memo))
{
	action(&evidence->edges);
	action(&evidence->hits);
	action(&evidence->lists);
	action(&evidence->activity);
}

void pf_evidence_init(struct pf_evidence *evidence)
{
	for_each_memo(evidence, pf_memo_init);
}

void pf_evidence_deinit(struct pf_evidence *evidence)
{
	for_each_memo(evidence, pf_memo_deinit);
}

void pf_evidence_clear(struct pf_evidence *evidence)
{
	for_each_memo(evidence, pf_memo_clear);
}

static void add_hits(struct pf_evidence *evidence, struct pf_key key, struct pf_function *function,
		     uint64_t count)
{
	struct pf_hits *hit =
		pf_memo_need(&evidence->hits, &(struct pf_hits){ .key = key, .function = function },
			     sizeof(*hit));

	if (hit)
		hit->count += count;
}

static void add_edge(struct pf_evidence *evidence, const struct pf_call *call,
		     struct pf_function *callee, uint64_t seen, uint64_t inferred, uint64_t largest)
{
	struct pf_edge *edge = pf_memo_need(&evidence->edges,
					    &(struct pf_edge){ .key = PF_KEY(call, callee),
							       .call = call,
							       .caller = call->function,
							       .callee = callee },
					    sizeof(*edge));

	if (!edge)
		return;
	edge->seen += seen;
	if (!inferred)
		return;
	edge->inferred += inferred;

	uint_fast64_t known = edge->largest_inferred;

	while (known < largest &&
	       !atomic_compare_exchange_weak(&edge->largest_inferred, &known, largest))
		;
}

void pf_evidence_merge(struct pf_evidence *evidence, const struct pf_evidence *from)
{
	const struct pf_edge *edge;
	const struct pf_hits *hit;

	if (from->edges.count + from->hits.count > MAX_CARRIED)
		return;
	for (size_t at = 0; (edge = pf_memo_next(&from->edges, &at));)
		add_edge(evidence, edge->call, edge->callee, edge->seen, edge->inferred,
			 edge->largest_inferred);
	for (size_t at = 0; (hit = pf_memo_next(&from->hits, &at));)
		add_hits(evidence, hit->key, hit->function, hit->count);
}

void pf_evidence_add_hit(struct pf_evidence *evidence, struct pf_function *function,
			 const struct pf_flow_block *block)
{
	add_hits(evidence, PF_KEY(block, 0), function, 1);
}

void pf_evidence_add_seen(struct pf_evidence *evidence, const struct pf_parameters *parameters,
			  const struct pf_call *call, struct pf_function *callee, size_t distance)
{
	float weight = 1;

	while (distance-- > 0 && weight > parameters->edge_floor)
		weight *= parameters->edge_decay;
	add_edge(evidence, call, callee,
		 (uint64_t)(PF_EVIDENCE_UNIT * PF_MAX(weight, parameters->edge_floor)), 0, 0);
}

void pf_evidence_add_inferred(struct pf_evidence *evidence, const struct pf_call *call,
			      struct pf_function *callee, double probability)
{
	uint64_t units = (uint64_t)(PF_EVIDENCE_UNIT * probability);

	add_edge(evidence, call, callee, 0, units, units);
}

static int by_frequency(const struct pf_edge *a, const struct pf_edge *b)
{
	if (a->count != b->count)
		return PF_COMPARE(b->count, a->count);
	if (a->call->function != b->call->function)
		return pf_function_compare(a->call->function, b->call->function);
	return a->call != b->call ? PF_COMPARE(a->call->return_offset, b->call->return_offset)
				  : pf_function_compare(a->callee, b->callee);
}

static const void *owner_of(const struct pf_edge *edge, bool is_callee)
{
	return is_callee ? (const void *)edge->callee : (const void *)edge->call;
}

static int by_owner(const void *left, const void *right, void *is_callee)
{
	const struct pf_edge *a = *(const struct pf_edge *const *)left;
	const struct pf_edge *b = *(const struct pf_edge *const *)right;
	uintptr_t a_owner = (uintptr_t)owner_of(a, *(bool *)is_callee);
	uintptr_t b_owner = (uintptr_t)owner_of(b, *(bool *)is_callee);

	return a_owner != b_owner ? PF_COMPARE(a_owner, b_owner) : by_frequency(a, b);
}

static void make_lists(struct pf_evidence *evidence, const struct pf_edge **edges, size_t count,
		       bool is_callee)
{
	qsort_r(edges, count, sizeof(*edges), by_owner, &is_callee);

	const struct pf_edge *const *kept =
		pf_memo_keep(&evidence->lists, edges, count * sizeof(*edges));

	for (size_t i = 0; kept && i < count;) {
		const void *owner = owner_of(kept[i], is_callee);
		struct pf_edges list = { .key = PF_KEY(owner, 0), .items = kept + i };

		for (; i < count && owner_of(kept[i], is_callee) == owner; i++, list.count++)
			list.total += kept[i]->count;
		pf_memo_add(&evidence->lists, &list, sizeof(list));
	}
}

static void add_activity(struct pf_evidence *evidence, const struct pf_function *function,
			 float count)
{
	struct pf_activity *activity =
		pf_memo_need(&evidence->activity, &(struct pf_activity){ PF_KEY(function, 0), 0 },
			     sizeof(*activity));

	if (activity)
		activity->units += (uint64_t)(PF_EVIDENCE_UNIT * count);
}

void pf_evidence_seal(struct pf_evidence *evidence, const struct pf_parameters *parameters)
{
	const struct pf_edge **edges = calloc(evidence->edges.count + 1, sizeof(*edges));
	struct pf_edge *edge;
	const struct pf_hits *hit;
	uint64_t hits = 0;
	size_t count = 0;

	if (!edges)
		return;
	for (size_t at = 0; (edge = pf_memo_next(&evidence->edges, &at));) {
		edge->count = ((float)(edge->seen + edge->inferred) -
			       parameters->self_discount * (float)edge->largest_inferred) /
			      PF_EVIDENCE_UNIT;
		add_activity(evidence, edge->call->function, edge->count);
		add_activity(evidence, edge->callee, edge->count);
		edges[count++] = edge;
	}
	for (size_t at = 0; (hit = pf_memo_next(&evidence->hits, &at));) {
		add_activity(evidence, hit->function, (float)hit->count);
		hits += hit->count;
	}
	evidence->total_hits = (float)hits;
	make_lists(evidence, edges, count, true);
	make_lists(evidence, edges, count, false);
	free(edges);
}
