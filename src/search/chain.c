#include "search/chain.h"

#include "base/array.h"
#include "deduce/chain.h"
#include "model/calls.h"
#include "model/slots.h"
#include "process/callers.h"
#include "search/caller_tree.h"

#define MAX_SKIPPED 32
#define MAX_SEEN_OWNERS 8

struct finder {
	const struct pf_model *model;
	struct pf_query *query;
	const struct pf_frame_state *state; /* at the stop; NULL if that cannot be read */
	struct pf_return first; /* of the chain's return addresses into code that can be read */
	struct pf_function *stopped; /* where the skipped call leads; NULL if out of its object */
};

static bool may_leave_object(const struct pf_model *model, const struct pf_call *call)
{
	const struct pf_reach *reach = pf_link_reach(model->scope, call);

	return reach->may_bind || reach->open_share > 0 || call->target.kind == PF_TARGET_SLOT;
}

static void add_skipped(const struct finder *f, const struct pf_call *call)
{
	const struct pf_space *space = f->query->observation->space;
	struct pf_anchors *anchors = &f->query->anchors;
	struct pf_return found;

	for (int i = 0; i < anchors->count; i++)
		if (anchors->items[i].to.call == call)
			return;
	if (anchors->count < MAX_SKIPPED && pf_has_frame_pointer(call->state) &&
	    pf_return_from_word(space, pf_return_address_of(space, call), &found) && found.call)
		anchors->items[anchors->count++] = pf_anchor_at(PF_WORD, found);
}

static void add_sites(const struct finder *f, const struct pf_call_sites *sites,
		      const struct pf_function *owner)
{
	for (size_t i = 0; i < sites->count; i++)
		if (sites->items[i].call->function == owner)
			add_skipped(f, sites->items[i].call);
}

/* The calls of a function that RBP may have pointed to the frame of. */
static void try_owner(const struct finder *f, struct pf_function *owner)
{
	const struct pf_model *model = f->model;
	enum pf_query_kind kind = f->query->kind;

	if (f->first.call ? !pf_link_may_call(model->scope, f->first.call, owner)
			  : !pf_entrances_of(model->scope, owner)->is_address_taken)
		return;
	if (f->stopped) {
		add_sites(f, pf_seen_sites(model, kind, f->stopped), owner);
		add_sites(f, pf_unseen_sites(model, kind, owner, f->stopped, PF_LOOKUP_BY_INDEX),
			  owner);
		return;
	}

	const struct pf_summary *summary = pf_function_summary(owner);

	for (uint32_t i = 0; i < summary->call_count; i++)
		if (may_leave_object(model, &summary->calls[i]))
			add_skipped(f, &summary->calls[i]);
}

static void find_skipped(const struct finder *f)
{
	const struct pf_model *model = f->model;
	const struct pf_reach *reach =
		f->first.call ? pf_link_reach(model->scope, f->first.call) : NULL;
	const struct pf_edges *seen = pf_counts_callees(model->counts, f->first.call);

	for (size_t i = 0; reach && i < reach->count; i++)
		try_owner(f, reach->items[i].function);
	if (reach && reach->open_share == 0)
		return;
	try_owner(f, f->query->leaf->function);
	for (size_t i = 0; i < PF_MIN(seen->count, MAX_SEEN_OWNERS); i++)
		try_owner(f, seen->items[i]->callee);

	const struct pf_caller_tree *tree = pf_caller_tree_of(
		model, PF_QUERY_RETURN, f->stopped ? f->stopped : f->query->leaf->function,
		PF_WIDE_SEARCH);

	for (size_t i = 0; tree && i < PF_MIN(tree->caller_count, MAX_SKIPPED); i++)
		try_owner(f, tree->callers[i].function);
}

/* Returns the number of skipped calls. */
static int find_stop(struct finder *f)
{
	struct pf_query *query = f->query;
	bool is_skid = pf_kind_is_skid(query->kind);

	if (is_skid && f->state && !query->stop.function->is_stub)
		query->kind = PF_QUERY_SKID_TO_IP;
	if (f->state && pf_has_frame_pointer(*f->state))
		return 0;
	f->stopped = query->stop.function;
	find_skipped(f);
	/* A library without frame pointers may have made more calls of its own. */
	if (is_skid && !query->anchors.count && f->stopped) {
		query->kind = PF_QUERY_SKID_OUTSIDE;
		f->stopped = NULL;
		find_skipped(f);
	}
	return query->anchors.count;
}

void pf_find_anchors_in_chain(const struct pf_model *model, struct pf_query *query)
{
	const struct pf_backtrace *chain = query->recorded.backtrace;
	const struct pf_space *space = query->observation->space;
	struct pf_anchors *anchors = &query->anchors;
	const struct pf_flow_block *block = query->stop.block;
	struct finder f = { .model = model,
			    .query = query,
			    .state = block ? pf_block_state(query->stop.function, block) : NULL };
	size_t entry = 1;

	while (!block && entry + 1 < chain->count && !chain->frames[entry].point)
		entry++;
	anchors->count = 0;
	anchors->are_all = true;

	int skipped = entry < chain->count &&
				      pf_return_from_word(space, chain->frames[entry].pc, &f.first)
			      ? find_stop(&f)
			      : 0;

	for (struct pf_return found;
	     entry < chain->count && pf_return_from_word(space, chain->frames[entry].pc, &found);
	     entry++) {
		anchors->items[anchors->count++] =
			pf_anchor_at(chain->frames[entry].sp - PF_WORD, found);
		if (!found.call)
			break;
	}
	/* Code that cannot be read may have had a frame pointer, or not. */
	if (anchors->count > skipped)
		anchors->items[skipped].may_be_innermost =
			block ? pf_has_frame_pointer(*f.state)
			      : f.first.call && may_leave_object(model, f.first.call);
	for (int i = anchors->count - 1; i >= 0; i--) {
		anchors->items[i].may_be_innermost |= i < skipped;
		if (i + 1 < anchors->count)
			anchors->items[i].parent = PF_MAX(i + 1, skipped);
		pf_slots_weigh_entry(model, query, i, i < skipped);
	}
	anchors->items[anchors->count++] =
		pf_anchor_at(UINT32_MAX, (struct pf_return){ .kind = PF_RETURN_UNREAD });
}
