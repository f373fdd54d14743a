#include "model/path_sums.h"

#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "model/callees.h"
#include "model/workspace.h"

#define MAX_ENTRIES 256
#define MAX_KEPT_CALLS 48
#define MAX_KEPT_STATES 32
#define MAX_KEPT_PLACES 64
#define LEAST_KEPT (PF_PATH_CUTOFF / 8)
/* Blocks with less than this part of a stop's weight are not listed. */
#define LEAST_PLACE 0.03F
#define LEAST_RARE_PLACE 0.0001F

struct entry {
	pf_lanes weight;
	uint64_t id;
};

struct entries {
	size_t count;
	struct entry items[MAX_ENTRIES];
};

struct place {
	pf_lanes entered;
	pf_lanes ends;
	struct pf_function *function;
	const struct pf_flow_block *block;
};

/* What the paths from one start add up to: stops and calls, or else the places of one stop. */
struct sums {
	const struct pf_model *model;
	bool lists_places;
	pf_lanes escapes;
	pf_lanes roams;
	struct entries stops;
	struct entries calls;
	uint64_t state_id; /* of the places */
	pf_lanes in_state;
	size_t place_count;
	struct place places[MAX_ENTRIES];
};

/* The walk in one function, which is the start's or one that it jumps to. */
struct leg {
	struct sums *sums;
	struct pf_function *function;
	unsigned jumps;
};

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

static void add_stop(struct sums *sums, struct pf_function *function,
		     const struct pf_flow_block *block, pf_lanes entered, pf_lanes lasts)
{
	pf_lanes ends = entered * (1 - lasts);
	uint64_t state_id = pf_state_id(*pf_block_state(function, block));

	if (!sums->lists_places)
		add_entry(&sums->stops, state_id, ends);
	if (!sums->lists_places || state_id != sums->state_id)
		return;
	sums->in_state += ends;
	if (sums->place_count < MAX_ENTRIES && pf_lanes_gauge(entered) >= LEAST_KEPT)
		sums->places[sums->place_count++] =
			(struct place){ entered, ends, function, block };
}

static void follow(struct sums *sums, struct pf_position at, unsigned jumps, pf_lanes scale);

static void continue_in(const struct leg *leg, struct pf_destination entry, pf_lanes weight)
{
	struct pf_position at = pf_position_at(entry.function, entry.vaddr);

	if (!at.block) {
		leg->sums->escapes += weight;
		return;
	}

	pf_lanes lasts = pf_skid_lasts(at.block->insn_count - at.index);

	add_stop(leg->sums, entry.function, at.block, weight, lasts);
	follow(leg->sums, at, leg->jumps + 1, weight * lasts);
}

/* A computed goto, as in an interpreter's dispatch. */
static void roam(struct sums *sums, struct pf_frame_state state, pf_lanes weight)
{
	pf_lanes stays = weight * sums->model->parameters->roam_stays;

	sums->roams += weight;
	if (!sums->lists_places)
		add_entry(&sums->stops, pf_state_id(state), stays);
	else if (pf_state_id(state) == sums->state_id)
		sums->in_state += stays;
}

static void depart(const struct leg *leg, const struct pf_departure *departure, pf_lanes weight)
{
	struct pf_callees callees;

	if (departure->target.kind == PF_TARGET_INDIRECT &&
	    departure->state.depth > PF_ENTRY_DEPTH) {
		roam(leg->sums, departure->state, weight);
		return;
	}
	callees.unknown = 1;
	callees.count = 0;
	if (leg->jumps < PF_MAX_JUMPS_WALKED && pf_lanes_gauge(weight) >= PF_JUMP_CUTOFF)
		pf_callees_of_jump(leg->sums->model, leg->function->object, departure->target,
				   &callees);
	leg->sums->escapes += callees.unknown * weight;
	for (size_t i = 0; i < callees.count; i++)
		continue_in(leg, callees.items[i].entry, weight * callees.items[i].chance);
}

static void add_visit(const struct leg *leg, const struct pf_walk *walk,
		      const struct pf_visit *visit, pf_lanes scale)
{
	const struct pf_flow *flow = walk->flow;
	const struct pf_flow_block *block = &flow->blocks[visit->block];
	struct sums *sums = leg->sums;
	pf_lanes lasts = pf_skid_lasts(block->insn_count);
	pf_lanes entered = pf_lanes_flush(scale * (visit->entered + visit->waiting));
	pf_lanes left = pf_lanes_flush(scale * (visit->left + visit->waiting * lasts));

	if (block->insn_count && pf_lanes_gauge(entered) > 0)
		add_stop(sums, leg->function, block, entered, lasts);
	if (block->transfer == PF_TRANSFER_CALL && !sums->lists_places)
		add_entry(&sums->calls, (uintptr_t)&flow->summary->calls[block->call], left);
	for (uint32_t edge = block->first_edge; edge < block->first_edge + block->edge_count;
	     edge++)
		if (flow->edges[edge] >= flow->block_count && walk->branches->chance[edge] > 0)
			depart(leg,
			       &flow->summary->departures[flow->edges[edge] - flow->block_count],
			       left * walk->branches->chance[edge]);
}

/* Adds the paths from the end of a block. Walks after more jumps may start meanwhile. */
static void follow(struct sums *sums, struct pf_position at, unsigned jumps, pf_lanes scale)
{
	struct pf_walk *walk = &sums->model->workspace->walks[jumps];
	const struct leg leg = { sums, at.function, jumps };

	walk->flow = pf_function_flow(at.function);
	walk->branches = pf_branches_of(sums->model, at.function);
	walk->returns = pf_returns_of(sums->model, at.function);
	if (!walk->branches || !walk->returns ||
	    !pf_walk_from(walk, (uint32_t)(at.block - walk->flow->blocks))) {
		sums->escapes += scale;
		return;
	}
	for (size_t i = 0; i < walk->count; i++)
		add_visit(&leg, walk, &walk->visits[i], scale);
}

/* They are too large to be zeroed. */
static void start_sums(const struct pf_model *model, bool lists_places, struct sums *ret)
{
	ret->model = model;
	ret->lists_places = lists_places;
	ret->escapes = ret->roams = ret->in_state = pf_lanes_of(0);
	ret->stops.count = ret->calls.count = ret->place_count = 0;
}

/* Raises a threshold until few enough entries pass it. */
static void keep_heaviest(struct entries *entries, size_t most)
{
	float threshold = LEAST_KEPT;

	do {
		size_t count = 0;

		for (size_t i = 0; i < entries->count; i++)
			if (pf_lanes_gauge(entries->items[i].weight) >= threshold)
				entries->items[count++] = entries->items[i];
		entries->count = count;
		threshold *= 2;
	} while (entries->count > most);
}

static const struct pf_path_sums *keep_sums(struct sums *sums, struct pf_key key)
{
	struct entries *stops = &sums->stops;
	struct entries *calls = &sums->calls;
	union {
		struct pf_path_sums head;
		char room[sizeof(struct pf_path_sums) +
			  sizeof(struct entry) * (MAX_KEPT_STATES + MAX_KEPT_CALLS)];
	} new;

	keep_heaviest(stops, MAX_KEPT_STATES);
	keep_heaviest(calls, MAX_KEPT_CALLS);
	new.head = (struct pf_path_sums){ key, pf_lanes_shorten(sums->escapes),
					  pf_lanes_shorten(sums->roams), (uint32_t)stops->count,
					  (uint32_t)calls->count };

	size_t count = stops->count + calls->count;
	char *ids = (char *)(new.head.weights + count);

	for (size_t i = 0; i < count; i++) {
		const struct entry *entry =
			i < stops->count ? &stops->items[i] : &calls->items[i - stops->count];

		new.head.weights[i] = pf_lanes_shorten(entry->weight);
		memcpy(ids + i * sizeof(entry->id), &entry->id, sizeof(entry->id));
	}
	return pf_memo_add(&sums->model->derived->blocks, &new,
			   (size_t)(ids - new.room) + count * sizeof(uint64_t));
}

const struct pf_path_sums *pf_path_sums_from(const struct pf_model *model, struct pf_position at)
{
	static const struct pf_path_sums unknown = { .escapes = PF_SHORT_LANES_OF_ONE };
	struct pf_key key = pf_model_key(model, PF_DERIVED_SUMS, at.block, 0);
	const struct pf_path_sums *kept =
		at.block ? pf_memo_find(&model->derived->blocks, key) : &unknown;
	struct sums sums;

	if (kept)
		return kept;
	start_sums(model, false, &sums);
	follow(&sums, at, 0, pf_lanes_of(1));
	kept = keep_sums(&sums, key);
	return kept ? kept : &unknown;
}

static const struct pf_places *keep_places(const struct sums *sums, struct pf_key key,
					   float least_share)
{
	union {
		struct pf_places places;
		char room[sizeof(struct pf_places) + sizeof(struct pf_place) * MAX_ENTRIES];
	} new;
	float least = least_share * pf_lanes_gauge(sums->in_state);

	do {
		new.places = (struct pf_places){ key, sums->in_state, 0 };
		for (size_t i = 0; i < sums->place_count; i++) {
			const struct place *place = &sums->places[i];

			if (!(pf_lanes_gauge(place->ends) > least))
				continue;
			new.places.elsewhere -= place->ends;
			new.places.items[new.places.count++] =
				(struct pf_place){ place->function, place->block,
						   pf_lanes_shorten(place->entered) };
		}
		least *= 2;
	} while (new.places.count > MAX_KEPT_PLACES);
	new.places.elsewhere = pf_lanes_flush(new.places.elsewhere);
	return pf_memo_add(&sums->model->derived->blocks, &new,
			   sizeof(new.places) + new.places.count * sizeof(new.places.items[0]));
}

const struct pf_places *pf_places_from(const struct pf_model *model, struct pf_position at,
				       uint64_t state_id, bool lists_rare)
{
	static const struct pf_places none;
	struct pf_key key =
		pf_model_key(model, PF_DERIVED_PLACES, at.block, state_id << 1 | lists_rare);
	const struct pf_places *places = pf_memo_find(&model->derived->blocks, key);
	struct sums sums;

	if (places)
		return places;
	start_sums(model, true, &sums);
	sums.state_id = state_id;
	follow(&sums, at, 0, pf_lanes_of(1));
	places = keep_places(&sums, key, lists_rare ? LEAST_RARE_PLACE : LEAST_PLACE);
	return places ? places : &none;
}
