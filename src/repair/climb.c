#include "repair/climb.h"

#include <assert.h>

#include "base/array.h"
#include "repair/callers.h"
#include "repair/parameters.h"
#include "repair/paths.h"
#include "repair/stack.h"

#define MAX_CANDIDATES 64
#define MAX_LANDINGS 96
#define MAX_KNOWN_BRIDGES 256

static_assert(PF_WIDE_SEARCHED <= PF_MAX_SEARCHED, "each has a filter");

struct candidate {
	struct pf_rung rung;
	float likeliest; /* the weight by its call alone */
};

struct climber {
	const struct pf_model *model;
	enum pf_breadth breadth;
	struct pf_climb climb;
	float cutoff;
	size_t candidate_count;
	struct candidate candidates[MAX_CANDIDATES];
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

static float weight_of(const struct candidate *candidate)
{
	return pf_lanes_longest(candidate->rung.weight);
}

/* The calls from one function to one rung, with one frame size, are a single candidate. */
static void add_candidate(struct climber *c, struct pf_rung rung)
{
	struct candidate new = { rung, pf_lanes_longest(rung.weight) };
	size_t lightest = 0;

	for (size_t i = 0; i < c->candidate_count; i++) {
		struct candidate *known = &c->candidates[i];

		if (known->rung.function == rung.function && known->rung.below == rung.below &&
		    pf_call_state(known->rung.call).depth == pf_call_state(rung.call).depth) {
			known->rung.weight += rung.weight;
			if (new.likeliest > known->likeliest) {
				known->rung.call = rung.call;
				known->likeliest = new.likeliest;
			}
			return;
		}
		if (weight_of(known) < weight_of(&c->candidates[lightest]))
			lightest = i;
	}
	if (c->candidate_count < MAX_CANDIDATES)
		c->candidates[c->candidate_count++] = new;
	else if (weight_of(&c->candidates[lightest]) < new.likeliest)
		c->candidates[lightest] = new;
}

static void expand(struct climber *c, uint8_t index)
{
	const struct pf_rung *rung = &c->climb.rungs[index];
	const struct pf_sites *sites = pf_sites_of(c->model, rung->function, c->breadth);
	bool may_return = c->model->kind != PF_SKID_ONE_STEP && rung->height + 1 < PF_MAX_LOST;

	/* Relative to the leaf's likeliest caller: it has one, however unlikely they all are. */
	if (index == 0 && sites->count)
		c->cutoff *= PF_MIN(4 * sites->items[0].prior, 1);
	for (size_t i = 0; i < sites->count; i++) {
		const struct pf_call *call = sites->items[i].call;
		pf_lanes weight = rung->weight * sites->items[i].prior;

		add_bridge(c, (struct pf_bridge){ call, sites->items[i].prior, index },
			   pf_lanes_longest(weight));
		if (!may_return || pf_lanes_longest(weight) < c->cutoff)
			continue;
		weight *= pf_returns_after(c->model, call);
		if (pf_lanes_longest(weight) >= c->cutoff)
			add_candidate(c, (struct pf_rung){ weight, call->function, call, index,
							   rung->height + 1 });
	}
}

static struct pf_rung take_heaviest(struct climber *c)
{
	size_t heaviest = 0;

	for (size_t i = 1; i < c->candidate_count; i++)
		if (weight_of(&c->candidates[i]) > weight_of(&c->candidates[heaviest]))
			heaviest = i;

	struct pf_rung rung = c->candidates[heaviest].rung;

	c->candidates[heaviest] = c->candidates[--c->candidate_count];
	return rung;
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
	struct pf_memo *memo = c->model->memo;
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
	if (!climb->landings || !climb->bridges)
		return NULL;
	return pf_memo_add(memo, climb,
			   offsetof(struct pf_climb, rungs) +
				   climb->count * sizeof(climb->rungs[0]));
}

const struct pf_climb *pf_climb_from(const struct pf_model *model, struct pf_function *leaf,
				     enum pf_breadth breadth)
{
	struct pf_key key = pf_model_key(model, PF_DERIVED_CLIMB, leaf, breadth);
	const struct pf_climb *known = pf_memo_find(model->memo, key);

	if (known)
		return known;

	bool is_wide = breadth == PF_WIDE;
	struct climber c = {
		.model = model,
		.breadth = breadth,
		.climb.key = key,
		.cutoff = is_wide ? PF_WIDE_CUTOFF : PF_NARROW_CUTOFF,
	};
	struct pf_climb *climb = &c.climb;

	c.candidates[c.candidate_count++].rung =
		(struct pf_rung){ .weight = pf_lanes_of(1), .function = leaf };
	while (c.candidate_count && climb->count < PF_MAX_RUNGS) {
		climb->rungs[climb->count] = take_heaviest(&c);
		expand(&c, (uint8_t)climb->count++);
	}
	climb->searched_count =
		PF_MIN(climb->count, is_wide ? PF_WIDE_SEARCHED : PF_NARROW_SEARCHED);
	for (uint32_t i = 0; i < climb->searched_count; i++) {
		climb->filters[i] = pf_caller_filter_of(model, climb->rungs[i].function);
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
	return pf_lanes_longest(climb->rungs[rung].weight) *
	       pf_caller_filter_most(climb->filters[rung], caller);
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

		const struct pf_sites *sites =
			pf_sites_between(model, caller, climb->rungs[rung].function);

		for (size_t i = 0; i < sites->count && count < PF_MAX_BRIDGES; i++)
			ret[count++] = (struct pf_bridge){ sites->items[i].call,
							   sites->items[i].prior, (uint8_t)rung };
	}
	for (size_t i = 0; i < landing->bridge_count && count < PF_MAX_BRIDGES; i++)
		if (climb->bridges[landing->first_bridge + i].rung >= climb->searched_count)
			ret[count++] = climb->bridges[landing->first_bridge + i];
	return count;
}

size_t pf_bridge_calls(const struct pf_climb *climb, struct pf_bridge bridge,
		       const struct pf_call **ret)
{
	if (!bridge.call)
		return 0;

	const struct pf_rung *top = &climb->rungs[bridge.rung];

	ret[top->height] = bridge.call;
	for (const struct pf_rung *rung = top; rung->call; rung = &climb->rungs[rung->below])
		ret[rung->height - 1] = rung->call;
	return top->height + 1U;
}
