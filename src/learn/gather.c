#include "learn/gather.h"

#include <math.h>
#include <stdlib.h>

#include "base/array.h"
#include "base/fault.h"
#include "learn/length.h"

/* The least count of one of the usual ways into a function. */
#define USUAL_CALL 100.0F

static void add_hits(struct pf_counts *counts, struct pf_function *function, uint64_t vaddr,
		     uint64_t count)
{
	struct pf_hits *hits = pf_memo_need(&counts->hits,
					    &(struct pf_hits){ .key = PF_KEY(function, vaddr),
							       .function = function,
							       .vaddr = vaddr },
					    sizeof(*hits));

	if (hits)
		hits->count += count;
}

static void add_edge(struct pf_counts *counts, const struct pf_call *call,
		     struct pf_function *callee, uint64_t seen, uint64_t inferred, uint64_t largest)
{
	struct pf_edge *edge = pf_memo_need(&counts->edges,
					    &(struct pf_edge){ .key = PF_KEY(call, callee),
							       .call = call,
							       .callee = callee,
							       .turnover = 1 },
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

struct pf_counts *pf_counts_create(const struct pf_counts *from)
{
	struct pf_counts *counts = calloc(1, sizeof(*counts));
	const struct pf_edge *edge;
	const struct pf_hits *hits;

	if (!counts)
		return NULL;
	pf_memo_init(&counts->edges);
	pf_memo_init(&counts->hits);
	pf_memo_init(&counts->totals);
	for (size_t at = 0; from && (edge = pf_memo_next(&from->edges, &at));)
		add_edge(counts, edge->call, edge->callee, edge->seen, edge->inferred,
			 edge->largest_inferred);
	for (size_t at = 0; from && (hits = pf_memo_next(&from->hits, &at));)
		add_hits(counts, hits->function, hits->vaddr, hits->count);
	return counts;
}

void pf_counts_destroy(struct pf_counts *counts)
{
	if (!counts)
		return;
	pf_memo_deinit(&counts->edges);
	pf_memo_deinit(&counts->hits);
	pf_memo_deinit(&counts->totals);
	free(counts);
}

void pf_counts_add_hit(struct pf_counts *counts, struct pf_function *function, uint64_t vaddr)
{
	add_hits(counts, function, vaddr, 1);
}

void pf_counts_add_seen(struct pf_counts *counts, const struct pf_call *call,
			struct pf_function *callee, float samples)
{
	add_edge(counts, call, callee, (uint64_t)(PF_COUNT_UNIT * samples), 0, 0);
}

void pf_counts_add_inferred(struct pf_counts *counts, const struct pf_call *call,
			    struct pf_function *callee, double probability)
{
	uint64_t units = (uint64_t)(PF_COUNT_UNIT * probability);

	add_edge(counts, call, callee, 0, units, units);
}

static int by_frequency(const void *left, const void *right)
{
	const struct pf_edge *a = *(const struct pf_edge *const *)left;
	const struct pf_edge *b = *(const struct pf_edge *const *)right;

	if (a->count != b->count)
		return PF_COMPARE(b->count, a->count);
	if (a->call->function != b->call->function)
		return pf_function_compare(a->call->function, b->call->function);
	return a->call != b->call ? PF_COMPARE(a->call->return_offset, b->call->return_offset)
				  : pf_function_compare(a->callee, b->callee);
}

/* Out of memory, what is added goes to `spare`. */
static struct pf_totals *totals_of(struct pf_counts *counts, const void *owner,
				   struct pf_totals *spare)
{
	*spare = (struct pf_totals){ .key = PF_KEY(owner, 0) };

	struct pf_totals *totals = pf_memo_need(&counts->totals, spare, sizeof(*spare));

	return totals ? totals : spare;
}

static void count_edge(struct pf_counts *counts, const struct pf_edge *edge)
{
	uint64_t units = (uint64_t)(PF_COUNT_UNIT * edge->count);
	struct pf_totals spare;

	totals_of(counts, edge->call->function, &spare)->activity += units;
	totals_of(counts, edge->callee, &spare)->activity += units;
	totals_of(counts, edge->callee, &spare)->edges.count++;
	totals_of(counts, edge->call, &spare)->edges.count++;
}

static void list_edge(struct pf_counts *counts, const void *owner, struct pf_edge *edge)
{
	struct pf_totals spare;
	struct pf_edges *edges = &totals_of(counts, owner, &spare)->edges;

	if (!edges->items) {
		edges->items =
			pf_memo_allocate(&counts->totals, edges->count * sizeof(*edges->items));
		edges->count = 0;
	}
	if (edges->items && !pf_fault_is_noted())
		edges->items[edges->count++] = edge;
}

/*
 * A call has many samples because it is made often, or because it lasts long, and its count cannot
 * tell which. Only the first makes it return more often, so the usual calls of a function share
 * their returns by the roots of their counts.
 */
static void set_turnovers(const struct pf_edges *callers)
{
	uint32_t usual = 0;
	float samples = 0;
	float returns = 0;

	for (; usual < callers->count && callers->items[usual]->count >= USUAL_CALL; usual++) {
		samples += callers->items[usual]->count;
		returns += sqrtf(callers->items[usual]->count);
	}
	if (usual < 2 || pf_has_fixed_length(callers->items[0]->callee))
		return;
	for (uint32_t i = 0; i < usual; i++)
		callers->items[i]->turnover = samples / returns / sqrtf(callers->items[i]->count);
}

/* Shares out each function's returns and samples among its calls. */
static void share_callees(struct pf_counts *counts)
{
	struct pf_totals *totals;

	for (size_t at = 0; (totals = pf_memo_next(&counts->totals, &at));) {
		const struct pf_edges *edges = &totals->edges;

		/* A call's totals have edges too. */
		if (!(edges->total > 0) ||
		    edges != pf_counts_callers(counts, edges->items[0]->callee))
			continue;
		set_turnovers(edges);
		for (uint32_t i = 0; i < edges->count; i++)
			edges->items[i]->own_hits =
				(float)totals->hit_count * edges->items[i]->count / edges->total;
	}
	for (size_t at = 0; (totals = pf_memo_next(&counts->totals, &at));)
		for (uint32_t i = 0; i < totals->edges.count; i++)
			totals->edges.own_hits += totals->edges.items[i]->own_hits;
}

void pf_counts_seal(struct pf_counts *counts, const struct pf_parameters *parameters)
{
	struct pf_totals *totals;
	struct pf_totals spare;
	struct pf_edge *edge;
	struct pf_hits *hits;
	uint64_t total_hits = 0;

	for (size_t at = 0; (edge = pf_memo_next(&counts->edges, &at));) {
		edge->count = ((float)(edge->seen + edge->inferred) -
			       parameters->self_discount * (float)edge->largest_inferred) /
			      PF_COUNT_UNIT;
		count_edge(counts, edge);
	}
	for (size_t at = 0; (edge = pf_memo_next(&counts->edges, &at));) {
		list_edge(counts, edge->callee, edge);
		list_edge(counts, edge->call, edge);
	}
	for (size_t at = 0; (totals = pf_memo_next(&counts->totals, &at));) {
		struct pf_edges *edges = &totals->edges;

		if (edges->count > 1)
			pf_array_sort(edges->items, edges->count, sizeof(*edges->items),
				      by_frequency);
		for (uint32_t i = 0; i < edges->count; i++)
			edges->total += edges->items[i]->count;
	}
	for (size_t at = 0; (hits = pf_memo_next(&counts->hits, &at));) {
		totals = totals_of(counts, hits->function, &spare);
		totals->activity += (uint64_t)PF_COUNT_UNIT * hits->count;
		totals->hit_count += hits->count;
		hits->next = totals->hits;
		totals->hits = hits;
		total_hits += hits->count;
	}
	share_callees(counts);
	counts->total_hits = (float)total_hits;
}
