#include "repair/climb.h"

#include "base/array.h"
#include "repair/callers.h"
#include "repair/parameters.h"
#include "repair/paths.h"
#include "repair/stack.h"

#define MAX_CANDIDATES 64

struct candidate {
	struct pf_rung rung;
	float likeliest; /* the weight by its call alone */
};

struct climber {
	const struct pf_model *model;
	enum pf_breadth breadth;
	struct pf_climb climb;
	float scale;
	size_t candidate_count;
	struct candidate candidates[MAX_CANDIDATES];
	struct pf_function *frontier[PF_MAX_FRONTIER];
	float frontier_weights[PF_MAX_FRONTIER];
};

static void add_to_frontier(struct climber *c, struct pf_function *function, float weight)
{
	size_t lightest = 0;

	for (size_t i = 0; i < c->climb.frontier_count; i++) {
		if (c->frontier[i] == function) {
			c->frontier_weights[i] += weight;
			return;
		}
		if (c->frontier_weights[i] < c->frontier_weights[lightest])
			lightest = i;
	}
	if (c->climb.frontier_count < PF_MAX_FRONTIER)
		lightest = c->climb.frontier_count++;
	else if (c->frontier_weights[lightest] >= weight)
		return;
	c->frontier[lightest] = function;
	c->frontier_weights[lightest] = weight;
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
	float cutoff = c->breadth == PF_WIDE ? PF_WIDE_CUTOFF : PF_NARROW_CUTOFF;

	/* Relative to the likeliest caller: the leaf has one, however unlikely they all are. */
	if (index == 0 && sites->count)
		c->scale = PF_MIN(4 * sites->items[0].prior, 1);
	cutoff *= c->scale;
	bool may_return = c->model->kind != PF_SKID_ONE_STEP && rung->height + 1 < PF_MAX_LOST;

	for (size_t i = 0; i < sites->count; i++) {
		const struct pf_call *call = sites->items[i].call;
		pf_lanes weight = rung->weight * sites->items[i].prior;
		struct pf_outlook outlook;

		add_to_frontier(c, call->function, pf_lanes_longest(weight));
		if (!may_return || pf_lanes_longest(weight) < cutoff)
			continue;
		pf_outlook_after(c->model, call, &outlook);
		weight *= pf_outlook_returns(c->model, &outlook);
		if (pf_lanes_longest(weight) >= cutoff)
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

const struct pf_climb *pf_climb_from(const struct pf_model *model, struct pf_function *leaf,
				     enum pf_breadth breadth)
{
	struct pf_key key = pf_model_key(model, PF_DERIVED_CLIMB + breadth, leaf, NULL);
	const struct pf_climb *known = pf_memo_find(model->memo, key);

	if (known)
		return known;

	struct climber c = { .model = model, .breadth = breadth, .climb.key = key };
	struct pf_climb *climb = &c.climb;

	c.candidates[c.candidate_count++].rung =
		(struct pf_rung){ .weight = pf_lanes_of(1), .function = leaf };
	while (c.candidate_count && climb->count < PF_MAX_RUNGS) {
		climb->rungs[climb->count] = take_heaviest(&c);
		expand(&c, (uint8_t)climb->count++);
	}
	climb->frontier = pf_memo_keep(model->memo, c.frontier,
				       climb->frontier_count * sizeof(c.frontier[0]));
	if (!climb->frontier)
		return NULL;
	return pf_memo_add(model->memo, climb,
			   offsetof(struct pf_climb, rungs) +
				   climb->count * sizeof(climb->rungs[0]));
}

static void add_bridge(struct pf_bridges *bridges, struct pf_bridge bridge)
{
	float weight = pf_lanes_longest(bridge.weight);
	size_t at = bridges->count;

	if (at == PF_MAX_BRIDGES && pf_lanes_longest(bridges->items[--at].weight) >= weight)
		return;
	bridges->count = at + 1;
	for (; at > 0 && pf_lanes_longest(bridges->items[at - 1].weight) < weight; at--)
		bridges->items[at] = bridges->items[at - 1];
	bridges->items[at] = bridge;
}

const struct pf_bridges *pf_climb_bridges(const struct pf_model *model,
					  const struct pf_climb *climb, struct pf_function *caller)
{
	static const struct pf_bridges none;
	struct pf_key key = pf_model_key(model, PF_DERIVED_BRIDGES, climb, caller);
	const struct pf_bridges *known = pf_memo_find(model->memo, key);

	if (known)
		return known;

	struct pf_bridges bridges = { .key = key };

	for (size_t i = 0; i < climb->count; i++) {
		const struct pf_rung *rung = &climb->rungs[i];
		struct pf_sites sites;

		pf_sites_between(model, caller, rung->function, &sites);
		for (size_t j = 0; j < sites.count; j++)
			add_bridge(&bridges,
				   (struct pf_bridge){ rung->weight * sites.items[j].prior,
						       sites.items[j].call, rung });
	}
	known = pf_memo_add(model->memo, &bridges,
			    offsetof(struct pf_bridges, items) +
				    bridges.count * sizeof(bridges.items[0]));
	return known ? known : &none;
}
