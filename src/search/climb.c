#include "search/climb.h"

#include "base/array.h"
#include "base/fault.h"
#include "model/score.h"

#define MAX_WAITING 128
#define MAX_LANDINGS 512
#define MAX_KNOWN_BRIDGES 2048
#define MAX_SLOTS (2 * MAX_LANDINGS)

/* What is compared of a waiting frame. */
struct waiting_rung {
	const struct pf_function *function;
	const struct pf_returned *below;
	int32_t depth;
	float weight;
	float likeliest; /* the weight by its call alone */
};

/* Too large to be zeroed. */
struct climber {
	const struct pf_model *model;
	const struct pf_cutoffs *cutoffs;
	struct pf_climb climb;
	float least;
	struct pf_returned rungs[PF_MAX_RUNGS];
	size_t waiting_count;
	struct waiting_rung waiting[MAX_WAITING];
	struct pf_returned waiting_frames[MAX_WAITING];
	struct pf_landing landings[MAX_LANDINGS];
	uint16_t slots[MAX_SLOTS];
	size_t bridge_count;
	struct pf_bridge bridges[MAX_KNOWN_BRIDGES];
};

/* That of the function's landing, or the empty one where it would go. */
static size_t slot_of(const struct pf_climb *climb, const struct pf_function *function)
{
	size_t at = pf_hash_mix(0, (uintptr_t)function) & climb->slot_mask;

	while (climb->slots[at] && climb->landings[climb->slots[at] - 1].function != function)
		at = (at + 1) & climb->slot_mask;
	return at;
}

static void add_bridge(struct climber *c, struct pf_bridge bridge, float weight)
{
	uint16_t *slot = &c->slots[slot_of(&c->climb, bridge.call->function)];

	if ((!*slot && c->climb.landing_count == MAX_LANDINGS) ||
	    c->bridge_count == MAX_KNOWN_BRIDGES)
		return;
	if (!*slot) {
		c->landings[c->climb.landing_count++] =
			(struct pf_landing){ .function = bridge.call->function };
		*slot = (uint16_t)c->climb.landing_count;
	}
	c->landings[*slot - 1].weight += weight;
	c->landings[*slot - 1].bridge_count++;
	c->bridges[c->bridge_count++] = bridge;
}

static float weight_of(const struct pf_returned *frame)
{
	return frame->prior * pf_lanes_gauge(frame->lasts);
}

static void join_waiting(struct climber *c, size_t at, const struct pf_returned *frame)
{
	struct waiting_rung *known = &c->waiting[at];
	struct pf_returned *same = &c->waiting_frames[at];

	same->lasts = (same->lasts * same->prior + frame->lasts * frame->prior) /
		      (same->prior + frame->prior);
	same->prior += frame->prior;
	same->call = weight_of(frame) > known->likeliest ? frame->call : same->call;
	known->likeliest = PF_MAX(known->likeliest, weight_of(frame));
	known->weight = weight_of(same);
}

/* The calls from one function to one rung, with one frame size, make a single rung. */
static void add_waiting(struct climber *c, const struct pf_returned *frame)
{
	struct waiting_rung new = { frame->function, frame->below, pf_call_state(frame->call).depth,
				    weight_of(frame), weight_of(frame) };
	size_t at = 0;

	for (; at < c->waiting_count; at++) {
		const struct waiting_rung *known = &c->waiting[at];

		if (known->function == new.function && known->below == new.below &&
		    known->depth == new.depth) {
			join_waiting(c, at, frame);
			return;
		}
	}
	if (at == MAX_WAITING) {
		at = 0;
		for (size_t i = 1; i < MAX_WAITING; i++)
			at = c->waiting[i].weight < c->waiting[at].weight ? i : at;
		if (!(c->waiting[at].weight < new.weight))
			return;
	} else {
		c->waiting_count++;
	}
	c->waiting[at] = new;
	c->waiting_frames[at] = *frame;
}

static void expand(struct climber *c, uint32_t index)
{
	const struct pf_returned *rung = &c->rungs[index];
	const struct pf_callers *sites = pf_callers_of(c->model, rung->function, c->cutoffs);

	/* Relative to the leaf's likeliest caller: it has one, however unlikely they all are. */
	if (index == 0 && sites->count)
		c->least *= PF_MIN(4 * sites->items[0].prior, 1);
	for (const struct pf_caller *site = sites->items; site < sites->items + sites->count;
	     site++) {
		float weight = weight_of(rung) * site->prior;

		add_bridge(c, (struct pf_bridge){ site->call, site->prior, index }, weight);
		if (rung->count == PF_MAX_LOST || weight < c->least)
			continue;

		struct pf_returned above = pf_returned_by(c->model, rung, site->call, site->prior);

		if (weight_of(&above) > c->least)
			add_waiting(c, &above);
	}
}

static struct pf_returned take_heaviest(struct climber *c)
{
	size_t heaviest = 0;

	for (size_t i = 1; i < c->waiting_count; i++)
		heaviest = c->waiting[i].weight > c->waiting[heaviest].weight ? i : heaviest;

	struct pf_returned frame = c->waiting_frames[heaviest];

	c->waiting[heaviest] = c->waiting[--c->waiting_count];
	c->waiting_frames[heaviest] = c->waiting_frames[c->waiting_count];
	return frame;
}

static int by_weight(const void *left, const void *right)
{
	const struct pf_landing *a = left;
	const struct pf_landing *b = right;

	return a->weight != b->weight ? PF_COMPARE(b->weight, a->weight)
				      : pf_function_compare(a->function, b->function);
}

/* Sorts the landings, gives them a table of their own size, and groups the bridges by them. */
static void arrange(struct climber *c, struct pf_bridge *ret_grouped)
{
	struct pf_climb *climb = &c->climb;
	uint16_t end = 0;

	pf_array_sort(c->landings, climb->landing_count, sizeof(c->landings[0]), by_weight);
	while (climb->slot_mask / 2 >= 2 * climb->landing_count && climb->slot_mask)
		climb->slot_mask /= 2;
	memset(c->slots, 0, (climb->slot_mask + 1) * sizeof(c->slots[0]));
	for (uint32_t i = 0; i < climb->landing_count; i++) {
		c->slots[slot_of(climb, c->landings[i].function)] = (uint16_t)(i + 1);
		c->landings[i].first_bridge = end += c->landings[i].bridge_count;
	}
	for (size_t i = c->bridge_count; i-- > 0;) {
		size_t landing = c->slots[slot_of(climb, c->bridges[i].call->function)] - 1U;

		ret_grouped[--c->landings[landing].first_bridge] = c->bridges[i];
	}
}

static const struct pf_climb *keep(struct climber *c)
{
	struct pf_climb *climb = &c->climb;
	struct pf_memo *memo = &c->model->derived->small;
	struct pf_bridge grouped[MAX_KNOWN_BRIDGES];

	arrange(c, grouped);
	climb->slots = pf_memo_keep(memo, c->slots, (climb->slot_mask + 1) * sizeof(c->slots[0]));
	climb->landings =
		pf_memo_keep(memo, c->landings, climb->landing_count * sizeof(c->landings[0]));
	climb->bridges = pf_memo_keep(memo, grouped, c->bridge_count * sizeof(grouped[0]));

	struct pf_returned *rungs =
		pf_memo_keep(memo, c->rungs, climb->count * sizeof(c->rungs[0]));

	if (!climb->slots || !climb->landings || !climb->bridges || !rungs)
		return NULL;
	for (uint32_t i = 1; i < climb->count; i++)
		rungs[i].below = rungs + (rungs[i].below - c->rungs);
	climb->rungs = rungs;
	return pf_memo_add(memo, climb, sizeof(*climb));
}

const struct pf_climb *pf_climb_from(const struct pf_model *model, struct pf_function *leaf,
				     const struct pf_cutoffs *cutoffs)
{
	struct pf_key key = pf_model_key(model, PF_DERIVED_CLIMB, leaf, (uintptr_t)cutoffs);
	const struct pf_climb *known = pf_memo_find(&model->derived->small, key);

	if (known || pf_fault_is_noted())
		return known;

	struct climber c;
	struct pf_climb *climb = &c.climb;

	c.model = model;
	c.cutoffs = cutoffs;
	c.least = cutoffs->least_climbed;
	c.waiting_count = c.bridge_count = 0;
	memset(c.slots, 0, sizeof(c.slots));
	*climb = (struct pf_climb){
		.key = key, .landings = c.landings, .slots = c.slots, .slot_mask = MAX_SLOTS - 1
	};
	c.rungs[0] = pf_returned_leaf(leaf);
	expand(&c, climb->count++);
	while (c.waiting_count && climb->count < cutoffs->rungs) {
		c.rungs[climb->count] = take_heaviest(&c);
		expand(&c, climb->count++);
	}
	climb->searched_count = PF_MIN(climb->count, cutoffs->searched_rungs);
	for (uint32_t i = 0; i < climb->searched_count; i++) {
		climb->filters[i] = pf_caller_filter_of(model, c.rungs[i].function);
		if (!climb->filters[i])
			return NULL;
	}
	return keep(&c);
}

static const struct pf_landing *landing_in(const struct pf_climb *climb,
					   const struct pf_function *function)
{
	static const struct pf_landing none;
	uint16_t number = climb->slots[slot_of(climb, function)];

	return number ? &climb->landings[number - 1] : &none;
}

static float most_by_search(const struct pf_climb *climb, uint32_t rung,
			    const struct pf_function *caller)
{
	return weight_of(&climb->rungs[rung]) * pf_caller_filter_most(climb->filters[rung], caller);
}

float pf_climb_most(const struct pf_climb *climb, const struct pf_function *caller)
{
	float most = landing_in(climb, caller)->weight;

	for (uint32_t rung = 0; rung < climb->searched_count; rung++)
		most = PF_MAX(most, most_by_search(climb, rung, caller));
	return most;
}

size_t pf_climb_bridges(const struct pf_model *model, const struct pf_climb *climb,
			struct pf_function *caller, float least,
			struct pf_bridge ret[PF_MAX_BRIDGES])
{
	const struct pf_landing *landing = landing_in(climb, caller);
	size_t count = 0;

	for (uint32_t rung = 0; rung < climb->searched_count; rung++) {
		if (!(most_by_search(climb, rung, caller) > least))
			continue;

		const struct pf_callers *sites =
			pf_callers_between(model, caller, climb->rungs[rung].function);

		for (size_t i = 0; i < sites->count && count < PF_MAX_BRIDGES; i++)
			ret[count++] = (struct pf_bridge){ sites->items[i].call,
							   sites->items[i].prior, rung };
	}
	for (size_t i = 0; i < landing->bridge_count && count < PF_MAX_BRIDGES; i++)
		if (climb->bridges[landing->first_bridge + i].rung >= climb->searched_count)
			ret[count++] = climb->bridges[landing->first_bridge + i];
	return count;
}
