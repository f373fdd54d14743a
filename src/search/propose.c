/*
 * Each anchor that may be the innermost is taken in turn, the likeliest first, and then each above
 * it that a skid could have come down from. A stack is scored unless an estimate of the most that
 * it can weigh is small next to what has been found.
 */
#include "search/propose.h"

#include "base/array.h"
#include "base/maths.h"
#include "model/address.h"
#include "model/branches.h"
#include "model/calls.h"
#include "model/innermost.h"
#include "model/paths.h"
#include "search/caller_tree.h"

#define MAX_FRAME_FUNCTIONS 128
#define MAX_SEEN_CALLEES 16
#define MAX_CALLERS_TRIED 64
/* An anchor whose support is further behind the best one's is stale. */
#define MOST_LEAD 30.0F
/* About the most chance of one stop or call in any code, and of a jump that is not named. */
#define MOST_PATH 0.5F
#define MOST_STRAY 0.01F
#define MOST_BY_LATE_SLOTS 1e6F

struct innermost {
	int index;
	float share; /* by its support */
	float guess;
};

struct search {
	const struct pf_model *model;
	const struct pf_query *query;
	enum pf_breadth breadth;
	const struct pf_caller_tree *tree; /* NULL until a frame may have been lost */
	struct pf_candidates *found;
	float least_share;
	float least; /* the weight that matters */
	/* At one anchor. */
	struct pf_hypothesis in_place;
	const struct pf_anchor *anchor;
	const struct pf_anchor *child; /* NULL if the anchor is the innermost */
	float link;		       /* the child's, or 1 */
	pf_lanes scale;		       /* the most, but for the priors and the lost frames' paths */
	float returned;		       /* the same, if the leaf returns */
	size_t function_count;
	struct pf_function *functions[MAX_FRAME_FUNCTIONS];
};

static float mixed(const struct search *s, pf_lanes weight)
{
	return pf_lanes_sum(weight * s->query->mixture);
}

static void set_least(struct search *s)
{
	const struct pf_cutoffs *cutoffs = &pf_cutoffs[s->breadth];

	s->least = s->least_share * (s->found->total + cutoffs->head_start * s->query->typical);
}

static void add_candidate(struct search *s, struct pf_hypothesis stack)
{
	struct pf_candidates *found = s->found;
	struct pf_candidate candidate = { .stack = stack };
	size_t at = found->count;

	candidate.weight =
		pf_exp(pf_score_without_registers(s->model, s->query, &stack, &candidate.score));
	if (!isnormal(candidate.weight))
		return;
	if (at == PF_MAX_CANDIDATES) {
		at = 0;
		for (size_t i = 1; i < PF_MAX_CANDIDATES; i++)
			at = found->items[i].weight < found->items[at].weight ? i : at;
		if (found->items[at].weight >= candidate.weight)
			return;
	}
	found->count += at == found->count;
	found->items[at] = candidate;
	found->total += candidate.weight;
	set_least(s);
}

/* Whether that weight is worth a closer look. Many that are not may add up to much. */
static bool matters(struct search *s, float most)
{
	if (most > s->least)
		return true;
	s->found->left_out += most;
	return false;
}

static void try_stack(struct search *s, struct pf_hypothesis stack, float most)
{
	uint64_t slot;

	if (matters(s, most * pf_address_odds(s->model, s->query, &stack, &slot)))
		add_candidate(s, stack);
}

/* By name; or by a tail call through a pointer, which may lead anywhere. */
static bool may_jump_to_child(const struct search *s, struct pf_function *function)
{
	const struct pf_call *call = s->anchor->to.call;

	return pf_link_may_become(s->model->scope, function, s->child->to.call->function) ||
	       (pf_function_summary(function)->has_tail_call &&
		(!call || pf_link_reach(s->model->scope, call)->open_share > 0));
}

/* The part of the most that paths from this function can have, in the anchor's frame. */
static float fitness_of(const struct search *s, struct pf_function *function)
{
	if (s->child)
		return may_jump_to_child(s, function) ? 1 : MOST_STRAY * s->link;
	if (!pf_query_reads_registers(s->query))
		return 1;

	const struct pf_summary *summary = pf_function_summary(function);
	uint64_t depth = pf_depth_below(s->query, s->anchor);

	return depth <= (uint64_t)summary->deepest || summary->has_tail_call ||
			       !summary->decoded_size
		       ? 1
		       : s->model->parameters->missed_stop;
}

static float prior_in_frame(const struct search *s, struct pf_function *function)
{
	return s->child && function == s->child->to.call->function
		       ? s->link
		       : pf_prior_of_return(s->model, s->query->kind, &s->anchor->to, function);
}

static bool is_new(struct search *s, struct pf_function *function)
{
	for (size_t i = 0; i < s->function_count; i++)
		if (s->functions[i] == function)
			return false;
	if (s->function_count == MAX_FRAME_FUNCTIONS)
		return false;
	s->functions[s->function_count++] = function;
	return true;
}

/* Tries every stack in which this function runs in the anchor's frame, after the lost ones. */
static void try_function(struct search *s, struct pf_function *function)
{
	float most = s->returned * pf_tree_most(s->tree, function);
	struct pf_tree_edge edges[PF_MAX_TREE_EDGES];

	if (!(most * s->link > s->least) || function->is_stub || !is_new(s, function))
		return;

	float factor = fitness_of(s, function);

	if (!(most * factor > s->least))
		return;
	factor *= prior_in_frame(s, function);
	if (!matters(s, most * factor))
		return;

	size_t count = pf_tree_edges(s->model, s->tree, function, s->least / (s->returned * factor),
				     edges);
	pf_lanes weight = s->scale * s->query->leaf_returns * factor;

	for (size_t i = 0; i < count; i++) {
		const struct pf_lost *node = &s->tree->nodes[edges[i].node];
		struct pf_hypothesis stack = s->in_place;

		stack.returned = node;
		stack.call = edges[i].call;
		try_stack(s, stack, mixed(s, weight * node->lasts) * node->prior * edges[i].prior);
	}
}

/* Under a call whose target the code does not name: those that anything else suggests. */
static void try_open_functions(struct search *s)
{
	const struct pf_query *query = s->query;
	const struct pf_caller_tree *tree = s->tree;
	struct pf_return named;

	if (query->stop.function)
		try_function(s, query->stop.function);
	if (query->return_address &&
	    pf_return_from_word(query->observation->space, query->return_address, &named) &&
	    named.call)
		try_function(s, named.call->function);
	for (size_t i = 0; i < PF_MIN(tree->caller_count, MAX_CALLERS_TRIED) &&
			   s->returned * s->link * tree->callers[i].weight > s->least;
	     i++)
		try_function(s, tree->callers[i].function);
	/* The tree lacks only callers that were never seen to call its heaviest nodes. */
	if (!(s->returned * s->link * tree->searched[0].by_name > s->least))
		return;

	const struct pf_edges *seen = pf_counts_callees(s->model->counts, s->anchor->to.call);

	for (size_t i = 0; i < PF_MIN(seen->count, MAX_SEEN_CALLEES); i++)
		if (pf_scope_holds(s->model->scope, seen->items[i]->callee->object))
			try_function(s, seen->items[i]->callee);
}

static void search_at(struct search *s)
{
	const struct pf_query *query = s->query;
	struct pf_function *leaf = query->leaf->function;

	if (pf_is_as_recorded(query, &s->in_place)) {
		add_candidate(s, s->in_place);
	} else if (!query->has_returned &&
		   (!s->anchor->to.call ||
		    pf_link_may_call(s->model->scope, s->anchor->to.call, leaf))) {
		float most = mixed(s, s->scale) * fitness_of(s, leaf);

		if (most > s->least)
			try_stack(s, s->in_place, most * prior_in_frame(s, leaf));
	}
	s->returned = mixed(s, s->scale * query->leaf_returns);
	if (!(s->returned * s->link > s->least) ||
	    !(s->tree || (s->tree = pf_caller_tree_of(s->model, query->kind, leaf, s->breadth))))
		return;

	const struct pf_reach *reach =
		s->anchor->to.call ? pf_link_reach(s->model->scope, s->anchor->to.call) : NULL;

	s->function_count = 0;
	if (s->child)
		try_function(s, s->child->to.call->function);
	for (size_t i = 0; reach && i < reach->count; i++)
		try_function(s, reach->items[i].function);
	if (!reach || reach->open_share > 0)
		try_open_functions(s);
}

static float most_of_stop(const struct search *s)
{
	if (s->query->kind == PF_QUERY_LATE_DUMP)
		return MOST_BY_LATE_SLOTS;
	return s->query->kind == PF_QUERY_SKID_TO_IP ? s->model->parameters->unknown_stop
						     : MOST_PATH;
}

static void search_from(struct search *s, struct innermost innermost)
{
	const struct pf_query *query = s->query;
	const struct pf_anchor *items = query->anchors.items;
	uint64_t recorded_slot = pf_recorded_slot(&query->recorded, 0);
	float share = innermost.share;
	int at = innermost.index;

	s->child = NULL;
	s->link = 1;
	s->scale = pf_lanes_of(share * most_of_stop(s));
	for (;;) {
		s->in_place = (struct pf_hypothesis){ .anchor = at, .innermost = innermost.index };
		s->anchor = &items[at];
		search_at(s);
		if (!pf_kind_is_skid(query->kind) || items[at].parent == PF_NO_ANCHOR)
			return;

		/* The likeliest chain is followed up to the recorded stack, whatever it weighs. */
		bool must_go_on =
			innermost.index == query->anchors.best && items[at].slot < recorded_slot;

		if (!must_go_on && !(mixed(s, s->scale) > s->least))
			return;
		s->scale =
			share * MOST_PATH * pf_paths_onward(s->model, query, at, innermost.index);
		if (!must_go_on && !(mixed(s, s->scale) > s->least))
			return;
		s->child = &items[at];
		s->link = pf_prior_of_link(s->model, query, at);
		s->scale /= s->link;
		share /= s->link;
		at = items[at].parent;
	}
}

void pf_propose(const struct pf_model *model, const struct pf_query *query, enum pf_breadth breadth,
		struct pf_candidates *ret)
{
	const struct pf_anchors *anchors = &query->anchors;
	struct innermost all[PF_MAX_ANCHORS + 1];
	size_t count = 0;
	struct search s;

	s.model = model;
	s.query = query;
	s.breadth = breadth;
	s.least_share = pf_function_is_hot(model, query->leaf->function) ? PF_LEAST_CANDIDATE_IF_HOT
									 : PF_LEAST_CANDIDATE;
	s.tree = NULL;
	s.found = ret;
	ret->total = ret->left_out = 0;
	ret->count = 0;
	set_least(&s);
	for (int i = 0; i < anchors->count; i++) {
		float lead = pf_anchor_lead(anchors, i);

		if (!anchors->items[i].may_be_innermost || lead < -MOST_LEAD)
			continue;

		struct innermost one = { i, pf_exp(PF_MIN(lead, MOST_LEAD)), 0 };

		one.guess = one.share * pf_typical_stop(model, query, i);
		PF_KEEP_HEAVIEST(all, count, one, guess);
	}
	for (size_t i = 0; i < count; i++)
		if (all[i].share * most_of_stop(&s) > s.least ||
		    anchors->items[all[i].index].slot == pf_recorded_slot(&query->recorded, 0))
			search_from(&s, all[i]);
}
