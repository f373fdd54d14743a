#include "repair/summary.h"

#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "repair/parameters.h"
#include "repair/paths.h"
#include "repair/prior.h"
#include "repair/profile.h"

#define MAX_VISITS 1024
#define MAX_ENTRIES 256
#define MAX_KEPT_CALLS 48
#define MAX_KEPT_STATES 32
#define MAX_KEPT_BLOCKS 128
#define LEAST_KEPT (PF_PATH_CUTOFF / 8)
/* A loop is gone round until what is left is this small a part of what went before. */
#define LOOP_RESIDUE 0.03F

struct entry {
	pf_lanes weight;
	uint64_t id;
};

struct entries {
	size_t count;
	struct entry items[MAX_ENTRIES];
};

struct visit {
	pf_lanes waiting; /* at its start, not yet passed on */
	pf_lanes entered;
	pf_lanes left;
	uint32_t walk; /* which one the rest is of */
	bool is_queued;
};

struct level_scratch {
	struct visit *visits; /* by block */
	size_t capacity;
	uint32_t walk;
	uint64_t queue[MAX_VISITS]; /* a heap of rank << 32 | block */
	size_t queue_len;
	uint32_t touched[MAX_VISITS];
	size_t touched_count;
	struct entries stops;
	struct entries calls;
};

struct pf_path_scratch {
	struct level_scratch levels[PF_SUMMARY_LEVELS];
};

struct walk {
	const struct pf_model *model;
	struct pf_function *function;
	const struct pf_flow *flow;
	const struct pf_profile *profile;
	unsigned level;
	struct level_scratch *s;
	pf_lanes returns;
	pf_lanes escapes;
};

static const struct pf_summary nothing_known = { .escapes = { 1, 1, 1, 1 } };

struct pf_path_scratch *pf_path_scratch_create(void)
{
	return calloc(1, sizeof(struct pf_path_scratch));
}

void pf_path_scratch_destroy(struct pf_path_scratch *scratch)
{
	for (size_t i = 0; scratch && i < PF_SUMMARY_LEVELS; i++)
		free(scratch->levels[i].visits);
	free(scratch);
}

static void add_entry(struct entries *entries, uint64_t id, pf_lanes weight)
{
	for (size_t i = entries->count; i-- > 0;) {
		if (entries->items[i].id == id) {
			entries->items[i].weight += weight;
			return;
		}
	}
	if (entries->count < MAX_ENTRIES)
		entries->items[entries->count++] = (struct entry){ weight, id };
}

static void queue_push(struct level_scratch *s, uint64_t item)
{
	size_t at = s->queue_len++;

	for (; at > 0 && s->queue[(at - 1) / 2] > item; at = (at - 1) / 2)
		s->queue[at] = s->queue[(at - 1) / 2];
	s->queue[at] = item;
}

static uint32_t queue_pop(struct level_scratch *s)
{
	uint64_t first = s->queue[0];
	uint64_t item = s->queue[--s->queue_len];
	size_t at = 0;

	for (size_t child = 1; child < s->queue_len; at = child, child = 2 * at + 1) {
		child += child + 1 < s->queue_len && s->queue[child + 1] < s->queue[child];
		if (item <= s->queue[child])
			break;
		s->queue[at] = s->queue[child];
	}
	s->queue[at] = item;
	return (uint32_t)first;
}

/* NULL once too many blocks have been touched. */
static struct visit *visit_of(struct walk *w, uint32_t block)
{
	struct level_scratch *s = w->s;
	struct visit *visit = &s->visits[block];

	if (visit->walk == s->walk)
		return visit;
	if (s->touched_count == MAX_VISITS)
		return NULL;
	s->touched[s->touched_count++] = block;
	*visit = (struct visit){ .walk = s->walk };
	return visit;
}

static void arrive(struct walk *w, uint32_t block, pf_lanes weight)
{
	struct visit *visit = visit_of(w, block);

	if (!visit)
		return;
	visit->waiting += weight;

	float waiting = pf_lanes_longest(visit->waiting);

	if (visit->is_queued || waiting < PF_PATH_CUTOFF ||
	    waiting < LOOP_RESIDUE * pf_lanes_longest(visit->entered))
		return;
	visit->is_queued = true;
	queue_push(w->s, (uint64_t)w->profile->rank[block] << 32 | block);
}

/* As if its length were geometric too. */
static pf_lanes unknown_returns(void)
{
	return PF_LANE_MEANS / (PF_LANE_MEANS + PF_UNKNOWN_CALLEE_LENGTH) * pf_skid_lasts(2);
}

static bool may_look_into(const struct walk *w, pf_lanes weight)
{
	return w->level > 0 && pf_lanes_longest(weight) >= PF_CALLEE_CUTOFF;
}

static bool is_worth_decoding(const struct walk *w, const struct pf_function *callee)
{
	return (float)callee->size <= PF_LARGE_CALLEE ||
	       pf_evidence_activity(w->model->evidence, callee) > 0;
}

static const struct pf_summary *look_into(const struct walk *w, enum pf_skid_kind kind,
					  struct pf_destination entry,
					  const struct pf_flow_block **ret_block,
					  pf_lanes *ret_lasts)
{
	const struct pf_flow_block *block = pf_block_at(entry.function, entry.vaddr);

	*ret_block = block;
	*ret_lasts = pf_lanes_of(1);
	if (!block)
		return &nothing_known;
	*ret_lasts = pf_skid_lasts(block->insn_count -
				   pf_block_position(entry.function, block, entry.vaddr));
	struct pf_model model = *w->model;

	model.kind = kind;
	return pf_summary_of(&model, entry.function, block, w->level - 1);
}

static pf_lanes returns_from(const struct walk *w, const struct pf_call *call, pf_lanes weight)
{
	if (!may_look_into(w, weight))
		return weight * unknown_returns();

	const struct pf_callees *callees = pf_prior_callees(w->model, call);
	pf_lanes returns = callees->unknown * unknown_returns();

	for (size_t i = 0; i < callees->count; i++) {
		const struct pf_callee *callee = &callees->items[i];
		const struct pf_flow_block *block;
		pf_lanes lasts = pf_lanes_of(1);
		const struct pf_summary *summary =
			may_look_into(w, weight * callee->chance) &&
					is_worth_decoding(w, callee->entry.function)
				? look_into(w, PF_SKID_LONG, callee->entry, &block, &lasts)
				: &nothing_known;

		returns += callee->chance * lasts *
			   (summary->returns + summary->escapes * unknown_returns());
	}
	return weight * returns;
}

static void add_stop(struct walk *w, struct pf_function *function,
		     const struct pf_flow_block *block, pf_lanes entered, pf_lanes left)
{
	if (w->model->kind != PF_SKID_LONG_BY_BLOCK) {
		add_entry(&w->s->stops, pf_state_id(block->state), entered - left);
		return;
	}

	struct pf_place new = { PF_KEY(block, PF_DERIVED_PLACE), function, block, block->state };
	const struct pf_place *place = pf_memo_find(w->model->memo, new.key);

	if (!place && pf_lanes_longest(entered) >= LEAST_KEPT)
		place = pf_memo_add(w->model->memo, &new, sizeof(new));
	if (place && pf_lanes_longest(entered) >= LEAST_KEPT)
		add_entry(&w->s->stops, (uintptr_t)place, entered);
}

static void continue_in(struct walk *w, struct pf_destination entry, pf_lanes weight)
{
	const struct pf_flow_block *block;
	pf_lanes lasts;
	const struct pf_summary *summary = look_into(w, w->model->kind, entry, &block, &lasts);
	const uint64_t *ids = pf_summary_ids(summary);

	if (block)
		add_stop(w, entry.function, block, weight, weight * lasts);
	weight *= lasts;
	w->returns += weight * summary->returns;
	w->escapes += weight * summary->escapes;
	for (uint32_t i = 0; i < summary->stop_count + summary->call_count; i++)
		add_entry(i < summary->stop_count ? &w->s->stops : &w->s->calls, ids[i],
			  weight * summary->weights[i]);
}

static void depart(struct walk *w, const struct pf_departure *departure, pf_lanes weight)
{
	struct pf_callees callees = { .unknown = 1 };

	if (may_look_into(w, weight))
		pf_prior_jump(w->model, w->function->object, departure->target, &callees);
	w->escapes += callees.unknown * weight;
	for (size_t i = 0; i < callees.count; i++)
		continue_in(w, callees.items[i].entry, weight * callees.items[i].chance);
}

/* Departures are settled at the end, once each. */
static void leave(struct walk *w, uint32_t index, pf_lanes weight)
{
	const struct pf_flow_block *block = &w->flow->blocks[index];

	w->s->visits[index].left += weight;
	if (block->transfer == PF_TRANSFER_CALL && block->edge_count)
		weight = pf_lanes_flush(returns_from(w, &w->flow->calls[block->call], weight));
	for (uint32_t edge = block->first_edge; edge < block->first_edge + block->edge_count;
	     edge++)
		if (w->flow->edges[edge] < w->flow->block_count)
			arrive(w, w->flow->edges[edge], weight * w->profile->chance[edge]);
}

static void settle(struct walk *w, uint32_t index)
{
	const struct pf_flow_block *block = &w->flow->blocks[index];
	const struct visit *visit = &w->s->visits[index];
	pf_lanes lasts = pf_skid_lasts(block->insn_count);
	pf_lanes entered = visit->entered + visit->waiting;
	pf_lanes left = visit->left + visit->waiting * lasts;

	if (block->insn_count && pf_lanes_longest(entered) > 0)
		add_stop(w, w->function, block, entered, entered * lasts);
	if (block->transfer == PF_TRANSFER_RETURN)
		w->returns += left;
	if (block->transfer == PF_TRANSFER_CALL)
		add_entry(&w->s->calls, (uintptr_t)&w->flow->calls[block->call], left);
	for (uint32_t edge = block->first_edge; edge < block->first_edge + block->edge_count;
	     edge++)
		if (w->flow->edges[edge] >= w->flow->block_count && w->profile->chance[edge] > 0)
			depart(w, &w->flow->departures[w->flow->edges[edge] - w->flow->block_count],
			       left * w->profile->chance[edge]);
}

static void walk_from(struct walk *w, uint32_t start)
{
	struct level_scratch *s = w->s;

	visit_of(w, start);
	leave(w, start, pf_lanes_of(1));
	for (size_t visits = 0; s->queue_len && visits < MAX_VISITS; visits++) {
		uint32_t index = queue_pop(s);
		struct visit *visit = &s->visits[index];
		pf_lanes weight = visit->waiting;

		visit->is_queued = false;
		visit->waiting = pf_lanes_of(0);
		visit->entered += weight;
		leave(w, index,
		      pf_lanes_flush(weight * pf_skid_lasts(w->flow->blocks[index].insn_count)));
	}
	for (size_t i = 0; i < s->touched_count; i++)
		settle(w, s->touched[i]);
}

/* Raises a threshold until few enough entries pass it. */
static void keep_heaviest(struct entries *entries, size_t most)
{
	float threshold = LEAST_KEPT;

	do {
		size_t count = 0;

		for (size_t i = 0; i < entries->count; i++)
			if (pf_lanes_longest(entries->items[i].weight) >= threshold)
				entries->items[count++] = entries->items[i];
		entries->count = count;
		threshold *= 2;
	} while (entries->count > most);
}

static const struct pf_summary *keep(struct walk *w, struct pf_key key)
{
	struct entries *stops = &w->s->stops;
	struct entries *calls = &w->s->calls;
	union {
		struct pf_summary summary;
		char room[sizeof(struct pf_summary) +
			  sizeof(struct entry) * (MAX_ENTRIES + MAX_KEPT_CALLS)];
	} new;

	keep_heaviest(stops,
		      w->model->kind == PF_SKID_LONG_BY_BLOCK ? MAX_KEPT_BLOCKS : MAX_KEPT_STATES);
	keep_heaviest(calls, MAX_KEPT_CALLS);
	new.summary =
		(struct pf_summary){ key, pf_lanes_flush(w->returns), pf_lanes_flush(w->escapes),
				     (uint32_t)stops->count, (uint32_t)calls->count };

	size_t count = stops->count + calls->count;
	char *ids = (char *)(new.summary.weights + count);

	for (size_t i = 0; i < count; i++) {
		const struct entry *entry =
			i < stops->count ? &stops->items[i] : &calls->items[i - stops->count];

		new.summary.weights[i] = pf_lanes_flush(entry->weight);
		memcpy(ids + i * sizeof(entry->id), &entry->id, sizeof(entry->id));
	}
	return pf_memo_add(w->model->memo, &new,
			   (size_t)(ids - new.room) + count * sizeof(uint64_t));
}

static bool start_walk(struct level_scratch *s, size_t block_count)
{
	size_t old_capacity = s->capacity;

	if (!PF_RESERVE(s->visits, s->capacity, block_count))
		return false;
	if (++s->walk == 0 || s->capacity != old_capacity) {
		memset(s->visits, 0, s->capacity * sizeof(*s->visits));
		s->walk = 1;
	}
	s->queue_len = 0;
	s->touched_count = 0;
	s->stops.count = 0;
	s->calls.count = 0;
	return true;
}

const struct pf_summary *pf_summary_of(const struct pf_model *model, struct pf_function *function,
				       const struct pf_flow_block *block, unsigned level)
{
	struct pf_key key = pf_model_key(model, PF_DERIVED_SUMMARY + level, block, NULL);
	const struct pf_summary *summary = pf_memo_find(model->memo, key);

	if (summary)
		return summary;

	struct walk w = {
		.model = model,
		.function = function,
		.flow = pf_function_flow(function),
		.profile = pf_profile_of(model, function),
		.level = level,
		.s = &model->scratch->levels[level],
	};

	if (!w.profile || !start_walk(w.s, w.flow->block_count))
		return &nothing_known;
	walk_from(&w, (uint32_t)(block - w.flow->blocks));
	summary = keep(&w, key);
	return summary ? summary : &nothing_known;
}
