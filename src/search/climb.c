#include "search/climb.h"

#include "base/array.h"
#include "model/score.h"

#define MAX_WAITING 128
#define MAX_LANDINGS 512
#define MAX_KNOWN_BRIDGES 2048

struct waiting_rung {
	struct pf_returned frame;
	float likeliest; /* the weight by its call alone */
};

struct climber {
	const struct pf_model *model;
	const struct pf_cutoffs *cutoffs;
	struct pf_climb climb;
	float least;
	struct pf_returned rungs[PF_MAX_RUNGS];
	size_t waiting_count;
	struct waiting_rung waiting[MAX_WAITING];
	struct pf_landing landings[MAX_LANDINGS];
	size_t bridge_count;
	struct pf_bridge bridges[MAX_KNOWN_BRIDGES];
};

static void add_bridge(struct climber *c, struct pf_bridge bridge, float weight)
{
	size_t at = 0;

	while (at < c->climb.landing_count && c->landings[at].function != bridge.call->function)
		at++;
	if (at == MAX_LANDINGS || c->bridge_count == MAX_KNOWN_BRIDGES)
		return;
	if (at == c->climb.landing_count)
		c->landings[c->climb.landing_count++] =
			(struct pf_landing){ .function = bridge.call->function };
	c->landings[at].weight += weight;
	c->bridges[c->bridge_count++] = bridge;
}

static float weight_of(const struct pf_returned *frame)
{
	return frame->prior * pf_lanes_gauge(frame->lasts);
}

/* The calls from one function to one rung, with one frame size, make a single rung. */
static void add_waiting(struct climber *c, struct pf_returned frame)
{
	struct waiting_rung new = { frame, weight_of(&frame) };
	struct waiting_rung *lightest = c->waiting;

	for (struct waiting_rung *known = c->waiting; known < c->waiting + c->waiting_count;
	     known++) {
		struct pf_returned *same = &known->frame;

		if (same->function == frame.function && same->below == frame.below &&
		    pf_call_state(same->call).depth == pf_call_state(frame.call).depth) {
			same->lasts = (same->lasts * same->prior + frame.lasts * frame.prior) /
				      (same->prior + frame.prior);
			same->prior += frame.prior;
			same->call = new.likeliest > known->likeliest ? frame.call : same->call;
			known->likeliest = PF_MAX(known->likeliest, new.likeliest);
			return;
		}
		lightest = weight_of(same) < weight_of(&lightest->frame) ? known : lightest;
	}
	if (c->waiting_count < MAX_WAITING)
		c->waiting[c->waiting_count++] = new;
	else if (weight_of(&lightest->frame) < new.likeliest)
		*lightest = new;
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

		struct pf_returned above = pf_returned_caller(c->model, rung, site->call);

		if (weight_of(&above) > c->least)
			add_waiting(c, above);
	}
}

static struct pf_returned take_heaviest(struct climber *c)
{
	struct waiting_rung *heaviest = c->waiting;

	for (size_t i = 1; i < c->waiting_count; i++)
		if (weight_of(&c->waiting[i].frame) > weight_of(&heaviest->frame))
			heaviest = &c->waiting[i];

	struct pf_returned frame = heaviest->frame;

	*heaviest = c->waiting[--c->waiting_count];
	return frame;
}

static int by_weight(const void *left, const void *right)
{
	const struct pf_landing *a = left;
	const struct pf_landing *b = right;

	return a->weight != b->weight ? PF_COMPARE(b->weight, a->weight)
				      : pf_function_compare(a->function, b->function);
}

static const struct pf_climb *keep(struct climber *c)
{
	struct pf_climb *climb = &c->climb;
	struct pf_memo *memo = &c->model->derived->small;
	struct pf_bridge grouped[MAX_KNOWN_BRIDGES];
	uint16_t count = 0;

	pf_array_sort(c->landings, climb->landing_count, sizeof(c->landings[0]), by_weight);
	for (size_t i = 0; i < climb->landing_count; i++) {
		struct pf_landing *landing = &c->landings[i];

		landing->first_bridge = count;
		for (size_t j = 0; j < c->bridge_count; j++)
			if (c->bridges[j].call->function == landing->function)
				grouped[count++] = c->bridges[j];
		landing->bridge_count = count - landing->first_bridge;
	}
	climb->landings =
		pf_memo_keep(memo, c->landings, climb->landing_count * sizeof(c->landings[0]));
	climb->bridges = pf_memo_keep(memo, grouped, count * sizeof(grouped[0]));

	struct pf_returned *rungs =
		pf_memo_keep(memo, c->rungs, climb->count * sizeof(c->rungs[0]));

	if (!climb->landings || !climb->bridges || !rungs)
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

	if (known)
		return known;

	struct climber c = { .model = model,
			     .cutoffs = cutoffs,
			     .climb.key = key,
			     .least = cutoffs->least_climbed };
	struct pf_climb *climb = &c.climb;

	c.waiting[c.waiting_count++].frame = pf_returned_leaf(leaf);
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

	for (uint32_t i = 0; i < climb->landing_count; i++)
		if (climb->landings[i].function == function)
			return &climb->landings[i];
	return &none;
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
