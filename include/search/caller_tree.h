/*
 * The chains of frames that may have returned during a skid.
 *
 * The tree grows from the sampled function through its likeliest callers, each of which must be
 * able to return in turn: those are its nodes. An edge is any call of a node's function, and may be
 * the last lost one. For the heaviest nodes, the calls of a function that the dump suggests are
 * searched in full, so that a caller which was never seen is found too.
 */
#ifndef PF_SEARCH_CALLER_TREE_H
#define PF_SEARCH_CALLER_TREE_H

#include "model/sites.h"
#include "process/callers.h"
#include "search/cutoffs.h"

#define PF_MAX_TREE_EDGES 128

struct pf_tree_edge {
	const struct pf_call *call;
	float prior;
	uint16_t node;
	bool is_seen;
};

/* A function that has edges. */
struct pf_tree_caller {
	struct pf_function *function;
	float weight;
	uint16_t first_edge;
	uint16_t edge_count;
};

/* About the most that a node weighs with one function's unseen calls of it. */
struct pf_searched_node {
	const struct pf_entrances *entrances; /* NULL unless the lookup is by the index */
	float by_name;
	float by_pointer;
};

struct pf_caller_tree {
	struct pf_key key;
	enum pf_query_kind kind;
	enum pf_lookup lookup;
	uint32_t slot_mask;
	uint32_t caller_count;
	uint32_t searched_count;
	const uint16_t *slots; /* a hash table by function: 1 + a caller's index, or 0 */
	const struct pf_tree_caller *callers; /* the heaviest first, as are the nodes */
	const struct pf_tree_edge *edges;
	const struct pf_lost *nodes;
	struct pf_searched_node searched[PF_MAX_SEARCHED_NODES];
};

/* NULL if memory is short. */
const struct pf_caller_tree *pf_caller_tree_of(const struct pf_model *model,
					       enum pf_query_kind kind, struct pf_function *leaf,
					       enum pf_breadth breadth);

/* About the most that an edge from `caller` weighs: its prior times its node's weight. */
float pf_tree_most(const struct pf_caller_tree *tree, const struct pf_function *caller);

/* The calls in `caller` to any node. Some that weigh less than `least` are left out. */
size_t pf_tree_edges(const struct pf_model *model, const struct pf_caller_tree *tree,
		     struct pf_function *caller, float least,
		     struct pf_tree_edge ret[PF_MAX_TREE_EDGES]);

#endif
