#include "search/caller_tree.h"

#include "base/array.h"
#include "base/fault.h"
#include "code/references.h"
#include "model/branches.h"
#include "model/returns.h"

#define MAX_WAITING 128
#define MAX_CALLERS 512
#define MAX_EDGES 2048
#define MAX_SLOTS (2 * MAX_CALLERS)
#define MAX_CALLERS_READ 2048
/* A caller whose own address is taken can stand under any indirect call, which counts as this. */
#define TAKEN_AS_ACTIVITY 0.01F

struct active_caller {
	struct pf_function *function;
	float activity;
};

struct active_callers {
	struct pf_key key;
	size_t count;
	struct active_caller items[PF_MAX_UNSEEN_CALLERS];
};

/* A group of sites that may become a node. It weighs no more than this, if it surely returns. */
struct waiting {
	float weight;
	uint16_t below;
	uint16_t first;
	const struct pf_call_sites *sites; /* NULL once `frame` is known, and `weight` exact */
	struct pf_lost frame;
};

/* Too large to be zeroed. */
struct grower {
	const struct pf_model *model;
	const struct pf_cutoffs *cutoffs;
	struct pf_caller_tree tree;
	float least;
	size_t node_count;
	size_t waiting_count;
	size_t edge_count;
	struct pf_lost nodes[PF_MAX_NODES];
	struct waiting waiting[MAX_WAITING];
	struct pf_tree_caller callers[MAX_CALLERS];
	uint16_t slots[MAX_SLOTS];
	struct pf_tree_edge edges[MAX_EDGES];
};

/* Of the functions that the code allows to call it, the most active. NULL if memory is short. */
static const struct active_callers *active_callers_of(const struct pf_model *model,
						      struct pf_function *callee)
{
	struct active_callers all = { .key = pf_model_key(model, PF_DERIVED_UNSEEN_CALLERS, callee,
							  0) };
	const struct active_callers *known = pf_memo_find(&model->derived->functions, all.key);

	if (known)
		return known;

	const struct pf_entrances *entrances = pf_entrances_of(model->scope, callee);
	struct pf_caller_cursor cursor = { 0 };
	struct active_caller one;

	for (size_t i = 0;
	     i < MAX_CALLERS_READ && (one.function = pf_next_caller(entrances, &cursor)); i++) {
		size_t at = 0;

		while (at < all.count && all.items[at].function != one.function)
			at++;
		one.activity = pf_counts_activity(model->shown, one.function) +
			       (pf_function_is_address_taken(one.function) ? TAKEN_AS_ACTIVITY : 0);
		if (at == all.count)
			PF_KEEP_HEAVIEST(all.items, all.count, one, activity);
	}
	return pf_memo_add(&model->derived->functions, &all,
			   offsetof(struct active_callers, items) + all.count * sizeof(one));
}

/* That of the function's entry among the callers, or the empty one where it would go. */
static size_t slot_of(const struct pf_caller_tree *tree, const struct pf_function *function)
{
	size_t at = pf_hash_mix(0, (uintptr_t)function) & tree->slot_mask;

	while (tree->slots[at] && tree->callers[tree->slots[at] - 1].function != function)
		at = (at + 1) & tree->slot_mask;
	return at;
}

static void add_edge(struct grower *g, struct pf_tree_edge edge, float weight)
{
	uint16_t *slot = &g->slots[slot_of(&g->tree, edge.call->function)];

	if ((!*slot && g->tree.caller_count == MAX_CALLERS) || g->edge_count == MAX_EDGES)
		return;
	if (!*slot) {
		g->callers[g->tree.caller_count++] =
			(struct pf_tree_caller){ .function = edge.call->function };
		*slot = (uint16_t)g->tree.caller_count;
	}
	g->callers[*slot - 1].weight += weight;
	g->callers[*slot - 1].edge_count++;
	g->edges[g->edge_count++] = edge;
}

static float weight_of(const struct pf_lost *frame)
{
	return frame->prior * pf_lanes_gauge(frame->lasts);
}

static void add_waiting(struct grower *g, size_t below, const struct pf_call_sites *sites,
			size_t first)
{
	float prior = sites->items[first].prior;
	size_t at = g->waiting_count;

	for (size_t i = first; (i = sites->items[i].next_in_group);)
		prior += sites->items[i].prior;

	float weight = weight_of(&g->nodes[below]) * prior;

	if (at == MAX_WAITING) {
		at = 0;
		for (size_t i = 1; i < MAX_WAITING; i++)
			at = g->waiting[i].weight < g->waiting[at].weight ? i : at;
	}
	if (weight <= (at < g->waiting_count ? g->waiting[at].weight : g->least))
		return;
	g->waiting_count += at == g->waiting_count;
	g->waiting[at] = (struct waiting){
		.weight = weight, .below = (uint16_t)below, .first = (uint16_t)first, .sites = sites
	};
}

static void add_sites(struct grower *g, size_t index, const struct pf_call_sites *sites,
		      bool are_seen)
{
	const struct pf_lost *node = &g->nodes[index];
	bool may_return = g->tree.kind != PF_QUERY_RETURN && node->count < PF_MAX_LOST;

	for (size_t i = 0; i < sites->count; i++) {
		const struct pf_call_site *site = &sites->items[i];

		add_edge(
			g,
			(struct pf_tree_edge){ site->call, site->prior, (uint16_t)index, are_seen },
			weight_of(node) * site->prior);
		if (may_return && site->is_first_in_group)
			add_waiting(g, index, sites, i);
	}
}

static struct pf_searched_node bounds_of(const struct grower *g, const struct pf_lost *node,
					 const struct pf_call_sites *seen, float seen_total)
{
	const struct pf_parameters *parameters = g->model->parameters;
	const struct pf_entrances *entrances =
		g->tree.lookup == PF_LOOKUP_BY_INDEX
			? pf_entrances_of(g->model->scope, node->function)
			: NULL;
	float unseen = parameters->unseen_call / (seen_total + parameters->unseen_total);
	float unlisted = seen->count == PF_MAX_SITES ? seen->items[PF_MAX_SITES - 1].prior : 0;
	float by_pointer = entrances && entrances->is_address_taken
				   ? unseen * parameters->new_target + unlisted
				   : 0;

	return (struct pf_searched_node){ entrances, weight_of(node) * (2 * unseen + unlisted),
					  weight_of(node) * by_pointer };
}

static void add_node(struct grower *g, const struct pf_lost *frame)
{
	const struct pf_model *model = g->model;
	size_t index = g->node_count++;
	struct pf_function *callee = frame->function;
	const struct pf_call_sites *seen = pf_seen_sites(model, g->tree.kind, callee);
	float seen_total = pf_counts_callers(model->counts, callee)->total;
	const struct active_callers *callers =
		g->tree.lookup == PF_LOOKUP_BY_INDEX && seen_total < g->cutoffs->well_seen
			? active_callers_of(model, callee)
			: NULL;
	size_t count = callers ? PF_MIN(callers->count, g->cutoffs->unseen_callers) : 0;
	const struct pf_call_sites *unseen[PF_MAX_UNSEEN_CALLERS];
	float likeliest = seen->count ? seen->items[0].prior : 0;

	g->nodes[index] = *frame;
	if (index < g->cutoffs->searched_nodes)
		g->tree.searched[g->tree.searched_count++] = bounds_of(g, frame, seen, seen_total);
	for (size_t i = 0; i < count; i++) {
		unseen[i] = pf_unseen_sites(model, g->tree.kind, callers->items[i].function, callee,
					    PF_LOOKUP_BY_INDEX);
		likeliest = PF_MAX(likeliest, unseen[i]->count ? unseen[i]->items[0].prior : 0);
	}
	/* The leaf has some caller, however unlikely they all are. */
	if (index == 0)
		g->least *= PF_MIN(4 * likeliest, 1);
	add_sites(g, index, seen, true);
	for (size_t i = 0; i < count; i++)
		add_sites(g, index, unseen[i], false);
}

/* Whether a group returns is worked out only once it is the heaviest that waits. */
static void take_heaviest(struct grower *g)
{
	struct waiting *heaviest = g->waiting;

	for (size_t i = 1; i < g->waiting_count; i++)
		heaviest = g->waiting[i].weight > heaviest->weight ? &g->waiting[i] : heaviest;

	bool is_exact = !heaviest->sites;

	if (!is_exact) {
		heaviest->frame = pf_lost_above(g->model, &g->nodes[heaviest->below],
						heaviest->sites, heaviest->first);
		heaviest->weight = weight_of(&heaviest->frame);
		heaviest->sites = NULL;
		if (heaviest->weight > g->least)
			return;
	}

	struct pf_lost frame = heaviest->frame;

	*heaviest = g->waiting[--g->waiting_count];
	if (is_exact)
		add_node(g, &frame);
}

static int by_weight(const void *left, const void *right)
{
	const struct pf_tree_caller *a = left;
	const struct pf_tree_caller *b = right;

	return a->weight != b->weight ? PF_COMPARE(b->weight, a->weight)
				      : pf_function_compare(a->function, b->function);
}

/* Sorts the callers, gives them a table of their own size, and groups the edges by them. */
static void arrange(struct grower *g, struct pf_tree_edge *ret_grouped)
{
	struct pf_caller_tree *tree = &g->tree;
	uint16_t end = 0;

	pf_array_sort(g->callers, tree->caller_count, sizeof(g->callers[0]), by_weight);
	while (tree->slot_mask / 2 >= 2 * tree->caller_count && tree->slot_mask)
		tree->slot_mask /= 2;
	memset(g->slots, 0, (tree->slot_mask + 1) * sizeof(g->slots[0]));
	for (uint32_t i = 0; i < tree->caller_count; i++) {
		g->slots[slot_of(tree, g->callers[i].function)] = (uint16_t)(i + 1);
		g->callers[i].first_edge = end += g->callers[i].edge_count;
	}
	for (size_t i = g->edge_count; i-- > 0;) {
		size_t caller = g->slots[slot_of(tree, g->edges[i].call->function)] - 1U;

		ret_grouped[--g->callers[caller].first_edge] = g->edges[i];
	}
}

static const struct pf_caller_tree *keep(struct grower *g)
{
	struct pf_caller_tree *tree = &g->tree;
	struct pf_memo *memo = &g->model->derived->priors;
	struct pf_tree_edge *edges = pf_memo_allocate(memo, g->edge_count * sizeof(*edges));
	struct pf_lost *nodes = pf_memo_keep(memo, g->nodes, g->node_count * sizeof(*nodes));

	if (!edges || !nodes)
		return NULL;
	arrange(g, edges);
	for (size_t i = 1; i < g->node_count; i++)
		nodes[i].below = nodes + (nodes[i].below - g->nodes);
	tree->edges = edges;
	tree->nodes = nodes;
	tree->slots = pf_memo_keep(memo, g->slots, (tree->slot_mask + 1) * sizeof(g->slots[0]));
	tree->callers = pf_memo_keep(memo, g->callers, tree->caller_count * sizeof(g->callers[0]));
	if (!tree->slots || !tree->callers)
		return NULL;
	return pf_memo_add(memo, tree,
			   offsetof(struct pf_caller_tree, searched) +
				   tree->searched_count * sizeof(tree->searched[0]));
}

/* After a ret the dump mostly names the caller. The rest do not repay the index of a large object.
 */
static enum pf_lookup lookup_for(enum pf_query_kind kind, const struct pf_scope *scope,
				 enum pf_breadth breadth)
{
	if (kind != PF_QUERY_RETURN || (breadth != PF_FIRST_SEARCH && !scope->has_large_object))
		return PF_LOOKUP_BY_INDEX;
	return breadth == PF_FIRST_SEARCH ? PF_LOOKUP_BY_NAME : PF_LOOKUP_BY_REACH;
}

const struct pf_caller_tree *pf_caller_tree_of(const struct pf_model *model,
					       enum pf_query_kind kind, struct pf_function *leaf,
					       enum pf_breadth breadth)
{
	struct pf_key key =
		pf_model_key(model, PF_DERIVED_TREE, leaf, kind * PF_BREADTHS + breadth);
	const struct pf_caller_tree *known = pf_memo_find(&model->derived->priors, key);

	if (known || pf_fault_is_noted())
		return known;

	const struct pf_lost root = pf_lost_leaf(leaf);
	size_t most_nodes =
		pf_function_is_hot(model, leaf) ? PF_MAX_NODES : pf_cutoffs[breadth].nodes;
	struct grower g;

	g.model = model;
	g.cutoffs = &pf_cutoffs[breadth];
	g.least = g.cutoffs->least_node;
	g.node_count = g.waiting_count = g.edge_count = 0;
	memset(g.slots, 0, sizeof(g.slots));
	g.tree = (struct pf_caller_tree){ .key = key,
					  .kind = kind,
					  .lookup = lookup_for(kind, model->scope, breadth),
					  .callers = g.callers,
					  .slots = g.slots,
					  .slot_mask = MAX_SLOTS - 1 };
	add_node(&g, &root);
	while (g.waiting_count && g.node_count < most_nodes)
		take_heaviest(&g);
	return keep(&g);
}

static const struct pf_tree_caller *caller_in(const struct pf_caller_tree *tree,
					      const struct pf_function *function)
{
	static const struct pf_tree_caller none;
	uint16_t number = tree->slots[slot_of(tree, function)];

	return number ? &tree->callers[number - 1] : &none;
}

static float most_by_search(const struct pf_searched_node *node, const struct pf_function *caller)
{
	return !node->entrances || pf_may_name(node->entrances, caller) ? node->by_name
									: node->by_pointer;
}

float pf_tree_most(const struct pf_caller_tree *tree, const struct pf_function *caller)
{
	float most = caller_in(tree, caller)->weight;

	for (uint32_t i = 0; i < tree->searched_count; i++)
		if (tree->searched[i].by_name > most)
			most = PF_MAX(most, most_by_search(&tree->searched[i], caller));
	return most;
}

size_t pf_tree_edges(const struct pf_model *model, const struct pf_caller_tree *tree,
		     struct pf_function *caller, float least,
		     struct pf_tree_edge ret[PF_MAX_TREE_EDGES])
{
	const struct pf_tree_caller *known = caller_in(tree, caller);
	const struct pf_tree_edge *edges = &tree->edges[known->first_edge];
	size_t count = 0;

	for (size_t i = 0; i < known->edge_count && count < PF_MAX_TREE_EDGES; i++)
		if (edges[i].is_seen || edges[i].node >= tree->searched_count)
			ret[count++] = edges[i];
	for (uint32_t node = 0; node < tree->searched_count; node++) {
		const struct pf_searched_node *searched = &tree->searched[node];

		if (!(most_by_search(searched, caller) > least))
			continue;

		const struct pf_call_sites *sites = pf_unseen_sites(
			model, tree->kind, caller, tree->nodes[node].function, tree->lookup);

		for (size_t i = 0; i < sites->count && count < PF_MAX_TREE_EDGES; i++)
			ret[count++] =
				(struct pf_tree_edge){ sites->items[i].call, sites->items[i].prior,
						       (uint16_t)node, false };
	}
	return count;
}
