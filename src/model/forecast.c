#include "model/forecast.h"

#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/fault.h"
#include "model/calls.h"
#include "model/walk.h"

#define MAX_ENTRIES 256
#define MAX_KEPT_CALLS 48
#define MAX_KEPT_STATES 32
#define MAX_KEPT_PLACES 64
#define LEAST_KEPT (PF_PATH_CUTOFF / 8)
/* Blocks with less than this part of a stop's weight are not listed. */
#define LEAST_PLACE 0.01F
#define LEAST_RARE_PLACE 0.0001F
/* A function that was never seen, and has more bytes than this, is not looked into. */
#define LARGE_CALLEE 600.0F
#define TOP_LEVEL (PF_FORECAST_LEVELS - 1)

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

/* What the paths from one start add up to. */
struct sums {
	const struct pf_model *model;
	enum pf_derivation detail; /* EXITS, SUMMARY or PLACES */
	struct pf_exits exits;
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
	unsigned level;
};

struct pf_path_scratch {
	struct pf_walk walks[PF_FORECAST_LEVELS];
	struct sums sums[PF_FORECAST_LEVELS];
};

struct kept_exits {
	struct pf_key key;
	struct pf_exits exits;
};

const struct pf_forecast pf_unknown_forecast = { .exits.escapes = { 1, 1, 1, 1 } };

struct pf_path_scratch *pf_path_scratch_create(void)
{
	return calloc(1, sizeof(struct pf_path_scratch));
}

void pf_path_scratch_destroy(struct pf_path_scratch *scratch)
{
	for (size_t i = 0; scratch && i < PF_FORECAST_LEVELS; i++)
		pf_walk_deinit(&scratch->walks[i]);
	free(scratch);
}

pf_lanes pf_unknown_returns(const struct pf_model *model)
{
	return PF_LANE_MEANS / (PF_LANE_MEANS + model->parameters->unknown_callee_length) *
	       pf_skid_lasts(2);
}

static const struct pf_exits *exits_at(const struct pf_model *model, struct pf_function *function,
				       const struct pf_flow_block *block, unsigned level);

static uint32_t instructions_from(struct pf_destination entry, const struct pf_flow_block *block)
{
	return block->insn_count - pf_block_position(entry.function, block, entry.vaddr);
}

static pf_lanes returns_from(const struct pf_model *model, struct pf_destination entry,
			     unsigned level)
{
	bool is_worth_decoding = (float)entry.function->size <= LARGE_CALLEE ||
				 pf_evidence_activity(model->evidence, entry.function) > 0;
	const struct pf_flow_block *block =
		is_worth_decoding ? pf_block_at(entry.function, entry.vaddr) : NULL;

	if (!block)
		return pf_unknown_returns(model);

	const struct pf_exits *exits = exits_at(model, entry.function, block, level);

	return pf_skid_lasts(instructions_from(entry, block)) *
	       (exits->returns + exits->escapes * pf_unknown_returns(model));
}

static pf_lanes through_call(void *context, const struct pf_call *call)
{
	const struct leg *leg = context;
	const struct pf_model *model = leg->sums->model;

	if (leg->level == 0)
		return pf_unknown_returns(model);

	const struct pf_callees *callees = pf_prior_callees(model, call);
	struct kept_exits new = {
		.key = pf_model_key(model, PF_DERIVED_THROUGH_CALL, callees, leg->level),
		.exits.returns = callees->unknown * pf_unknown_returns(model),
	};
	const struct kept_exits *known = pf_memo_find(&model->derived->small, new.key);

	if (known)
		return known->exits.returns;
	for (size_t i = 0; i < callees->count; i++)
		new.exits.returns += callees->items[i].chance *(
			callees->items[i].chance < PF_CALLEE_CUTOFF
				? pf_unknown_returns(model)
				: returns_from(model, callees->items[i].entry, leg->level - 1));
	pf_memo_add(&model->derived->small, &new, sizeof(new));
	return new.exits.returns;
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

static void add_stop(struct sums *sums, struct pf_function *function,
		     const struct pf_flow_block *block, pf_lanes entered, pf_lanes lasts)
{
	pf_lanes ends = entered * (1 - lasts);

	if (sums->detail == PF_DERIVED_FORECAST)
		add_entry(&sums->stops, pf_state_id(block->state), ends);
	if (sums->detail != PF_DERIVED_PLACES || pf_state_id(block->state) != sums->state_id)
		return;
	sums->in_state += ends;
	if (sums->place_count < MAX_ENTRIES && pf_lanes_gauge(entered) >= LEAST_KEPT)
		sums->places[sums->place_count++] =
			(struct place){ entered, ends, function, block };
}

static void follow(struct sums *sums, struct pf_function *function,
		   const struct pf_flow_block *start, unsigned level, pf_lanes scale);

static void continue_in(const struct leg *leg, struct pf_destination entry, pf_lanes weight)
{
	struct sums *sums = leg->sums;
	const struct pf_flow_block *block = pf_block_at(entry.function, entry.vaddr);

	if (!block) {
		sums->exits.escapes += weight;
		return;
	}

	pf_lanes lasts = pf_skid_lasts(instructions_from(entry, block));

	add_stop(sums, entry.function, block, weight, lasts);
	weight *= lasts;
	if (sums->detail != PF_DERIVED_EXITS) {
		follow(sums, entry.function, block, leg->level - 1, weight);
		return;
	}

	const struct pf_exits *exits = exits_at(sums->model, entry.function, block, leg->level - 1);

	sums->exits.returns += weight * exits->returns;
	sums->exits.escapes += weight * exits->escapes;
}

/* A computed goto, as in an interpreter's dispatch. */
static void roam(const struct leg *leg, const struct pf_departure *departure, pf_lanes weight)
{
	struct sums *sums = leg->sums;
	struct pf_frame_state state =
		pf_function_flow(leg->function)->blocks[departure->block].state;

	sums->exits.roams += weight;
	sums->exits.returns +=
		weight * sums->model->parameters->roam_returns * pf_unknown_returns(sums->model);
	if (sums->detail == PF_DERIVED_FORECAST)
		add_entry(&sums->stops, pf_state_id(state),
			  weight * sums->model->parameters->roam_stays);
	if (sums->detail == PF_DERIVED_PLACES && pf_state_id(state) == sums->state_id)
		sums->in_state += weight * sums->model->parameters->roam_stays;
}

static void depart(const struct leg *leg, const struct pf_departure *departure, pf_lanes weight)
{
	struct pf_callees callees;

	if (departure->target.kind == PF_TARGET_INDIRECT && departure->depth > PF_ENTRY_DEPTH) {
		roam(leg, departure, weight);
		return;
	}
	callees.unknown = 1;
	callees.count = 0;
	if (leg->level > 0 && pf_lanes_gauge(weight) >= PF_CALLEE_CUTOFF)
		pf_prior_jump(leg->sums->model, leg->function->object, departure->target, &callees);
	leg->sums->exits.escapes += callees.unknown * weight;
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
	if (block->transfer == PF_TRANSFER_RETURN)
		sums->exits.returns += left;
	if (block->transfer == PF_TRANSFER_CALL && sums->detail == PF_DERIVED_FORECAST)
		add_entry(&sums->calls, (uintptr_t)&flow->calls[block->call], left);
	for (uint32_t edge = block->first_edge; edge < block->first_edge + block->edge_count;
	     edge++)
		if (flow->edges[edge] >= flow->block_count && walk->branches->chance[edge] > 0)
			depart(leg, &flow->departures[flow->edges[edge] - flow->block_count],
			       left * walk->branches->chance[edge]);
}

/* Adds the paths from the end of a block. Walks of lower levels may start meanwhile. */
static void follow(struct sums *sums, struct pf_function *function,
		   const struct pf_flow_block *start, unsigned level, pf_lanes scale)
{
	struct pf_walk *walk = &sums->model->scratch->walks[level];
	struct leg leg = { sums, function, level };

	walk->flow = pf_function_flow(function);
	walk->branches = pf_branches_of(sums->model, function);
	walk->through_call = through_call;
	walk->context = &leg;
	walk->through_unknown = pf_unknown_returns(sums->model);
	if (pf_fault_is_noted() || !walk->branches ||
	    !pf_walk_from(walk, (uint32_t)(start - walk->flow->blocks))) {
		sums->exits.escapes += scale;
		return;
	}
	for (size_t i = 0; i < walk->count; i++)
		add_visit(&leg, walk, &walk->visits[i], scale);
}

static struct sums *start_sums(const struct pf_model *model, enum pf_derivation detail,
			       unsigned level)
{
	struct sums *sums = &model->scratch->sums[level];

	sums->model = model;
	sums->detail = detail;
	sums->exits = (struct pf_exits){ 0 };
	sums->in_state = pf_lanes_of(0);
	sums->stops.count = sums->calls.count = sums->place_count = 0;
	return sums;
}

static struct pf_exits flushed(struct pf_exits exits)
{
	return (struct pf_exits){ pf_lanes_flush(exits.returns), pf_lanes_flush(exits.escapes),
				  pf_lanes_flush(exits.roams) };
}

static const struct pf_exits *exits_at(const struct pf_model *model, struct pf_function *function,
				       const struct pf_flow_block *block, unsigned level)
{
	struct pf_key key = pf_model_key(model, PF_DERIVED_EXITS, block, level);
	const struct kept_exits *kept = pf_memo_find(&model->derived->small, key);

	if (kept)
		return &kept->exits;

	struct sums *sums = start_sums(model, PF_DERIVED_EXITS, level);

	follow(sums, function, block, level, pf_lanes_of(1));
	kept = pf_memo_add(&model->derived->small,
			   &(struct kept_exits){ key, flushed(sums->exits) }, sizeof(*kept));
	return kept ? &kept->exits : &pf_unknown_forecast.exits;
}

const struct pf_exits *pf_exits_of(const struct pf_model *model, struct pf_function *function,
				   const struct pf_flow_block *block)
{
	return exits_at(model, function, block, TOP_LEVEL);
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

static const struct pf_forecast *keep_forecast(struct sums *sums, struct pf_key key)
{
	struct entries *stops = &sums->stops;
	struct entries *calls = &sums->calls;
	union {
		struct pf_forecast forecast;
		char room[sizeof(struct pf_forecast) +
			  sizeof(struct entry) * (MAX_KEPT_STATES + MAX_KEPT_CALLS)];
	} new;

	keep_heaviest(stops, MAX_KEPT_STATES);
	keep_heaviest(calls, MAX_KEPT_CALLS);
	new.forecast = (struct pf_forecast){ key, flushed(sums->exits), (uint32_t)stops->count,
					     (uint32_t)calls->count };

	size_t count = stops->count + calls->count;
	char *ids = (char *)(new.forecast.weights + count);

	for (size_t i = 0; i < count; i++) {
		const struct entry *entry =
			i < stops->count ? &stops->items[i] : &calls->items[i - stops->count];

		new.forecast.weights[i] = pf_lanes_shorten(entry->weight);
		memcpy(ids + i * sizeof(entry->id), &entry->id, sizeof(entry->id));
	}
	return pf_memo_add(&sums->model->derived->bulk, &new,
			   (size_t)(ids - new.room) + count * sizeof(uint64_t));
}

const struct pf_forecast *pf_forecast_of(const struct pf_model *model, struct pf_function *function,
					 const struct pf_flow_block *block)
{
	struct pf_key key = pf_model_key(model, PF_DERIVED_FORECAST, block, 0);
	const struct pf_forecast *forecast = pf_memo_find(&model->derived->bulk, key);

	if (forecast)
		return forecast;

	struct sums *sums = start_sums(model, PF_DERIVED_FORECAST, TOP_LEVEL);

	follow(sums, function, block, TOP_LEVEL, pf_lanes_of(1));
	forecast = keep_forecast(sums, key);
	return forecast ? forecast : &pf_unknown_forecast;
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
	return pf_memo_add(&sums->model->derived->bulk, &new,
			   sizeof(new.places) + new.places.count * sizeof(new.places.items[0]));
}

const struct pf_places *pf_places_of(const struct pf_model *model, struct pf_function *function,
				     const struct pf_flow_block *block, uint64_t state_id,
				     bool lists_rare)
{
	static const struct pf_places none;
	struct pf_key key =
		pf_model_key(model, PF_DERIVED_PLACES, block, state_id << 1 | lists_rare);
	const struct pf_places *places = pf_memo_find(&model->derived->bulk, key);

	if (places)
		return places;

	struct sums *sums = start_sums(model, PF_DERIVED_PLACES, TOP_LEVEL);

	sums->state_id = state_id;
	follow(sums, function, block, TOP_LEVEL, pf_lanes_of(1));
	places = keep_places(sums, key, lists_rare ? LEAST_RARE_PLACE : LEAST_PLACE);
	return places ? places : &none;
}
