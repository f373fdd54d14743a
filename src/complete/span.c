#include "complete/span.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"

#define MAX_PLACES 2048
#define MAX_STEPS 8192
#define MAX_WAITING 48
#define BUCKETS 128
#define LEAST_SHARE 1e-4 /* of a place that is followed, next to the heaviest waiting */
/* The loader's first frame and the program's start this near to one another. */
#define ROOTS_APART 32
#define CLEAR_LEAD (2 * PF_COMPLETION_CONFIDENCE - 1)

/* Next to a confirmed chain: the chance that a false one ends on a seen junction. */
#define UNCONFIRMED 0.01
/* The odds for a call that was seen in the very slot, and its prior if it is through a pointer. */
#define SEEN_IN_SLOT 10
#define NEW_TARGET 0.2
/* For a call through a pointer that only other lives have made; one junction is then too few. */
#define BY_POINTER_ELSEWHERE 0.001
/* That a frame ends where its function was seen, with a size that was not; and above such a one. */
#define SEEN_WITH_OTHER_SIZE 0.02
#define SEEN_AT_ANY_SLOT 0.3

/* The mass of some chains, and by how much those with one first caller outweigh all others. */
struct chains {
	double mass;
	double lead;
	const struct pf_function *leader;
};

/* A function with its return address in a slot; or above that, after a frame of variable size. */
struct place {
	struct pf_function *function;
	uint64_t slot;
	bool is_exact;
	struct chains in; /* that lead to it */
	double worth;	  /* of those that lead on from it */
	size_t first_step;
	size_t step_count;
	struct place *next_in_bucket;
};

struct step {
	const struct pf_call *call;
	uint64_t next_slot;
	double weight;
	struct place *to; /* NULL if the chain ends, and `weight` is all that it is worth */
	bool is_root;
	bool is_confirmed;
};

struct pf_span_search {
	const struct pf_span_start *start;
	uint64_t root_slot;	 /* or 0 */
	struct chains confirmed; /* that end on a seen junction */
	size_t place_count;
	size_t step_count;
	size_t waiting_count;
	size_t followed_count;
	struct place *waiting[MAX_WAITING];
	struct place *buckets[BUCKETS];	    /* the same, by function */
	struct place *followed[MAX_PLACES]; /* by rising slot */
	struct place places[MAX_PLACES];
	struct step steps[MAX_STEPS];
	union {
		struct pf_span span;
		char room[sizeof(struct pf_span) + PF_MAX_FRAMES * sizeof(struct pf_span_frame)];
	} result;
};

struct pf_span_search *pf_span_search_create(void)
{
	return malloc(sizeof(struct pf_span_search));
}

/* As in a majority vote, so the lead is never too low. */
static void merge(struct chains *chains, struct chains more)
{
	chains->mass += more.mass;
	chains->lead += chains->leader == more.leader ? more.lead : -more.lead;
	chains->leader = chains->lead < 0 ? more.leader : chains->leader;
	chains->lead = fabs(chains->lead);
}

static struct chains extended(struct chains chains, const struct step *step)
{
	return (struct chains){ chains.mass * step->weight, chains.lead * step->weight,
				chains.leader ? chains.leader : step->call->function };
}

/* The link to the waiting place that is the same, or else a NULL at the end of its bucket. */
static struct place **link_to(struct pf_span_search *s, const struct place *place)
{
	struct place **link = &s->buckets[pf_hash_mix(0, (uintptr_t)place->function) % BUCKETS];

	while (*link && ((*link)->function != place->function || (*link)->slot != place->slot ||
			 (*link)->is_exact != place->is_exact))
		link = &(*link)->next_in_bucket;
	return link;
}

static struct place *take_waiting(struct pf_span_search *s, size_t index)
{
	struct place *place = s->waiting[index];

	*link_to(s, place) = place->next_in_bucket;
	return place;
}

/* For one that is not waiting yet. NULL if there is no room for it. */
static struct place *wait_at(struct pf_span_search *s, struct place place)
{
	size_t at = s->waiting_count < MAX_WAITING ? s->waiting_count : 0;

	for (size_t i = 1; s->waiting_count == MAX_WAITING && i < MAX_WAITING; i++)
		at = s->waiting[i]->in.mass < s->waiting[at]->in.mass ? i : at;
	if (s->place_count == MAX_PLACES ||
	    (at < s->waiting_count && s->waiting[at]->in.mass >= place.in.mass))
		return NULL;
	if (at < s->waiting_count)
		take_waiting(s, at);
	else
		s->waiting_count++;
	place.worth = UNCONFIRMED;
	s->places[s->place_count] = place;
	return *link_to(s, &place) = s->waiting[at] = &s->places[s->place_count++];
}

static void lead_on(struct pf_span_search *s, const struct place *from, const struct pf_way *seen,
		    struct step *step)
{
	const struct pf_span_start *start = s->start;
	struct pf_function *caller = step->call->function;
	int32_t depth = step->call->state.depth;
	struct place to = { caller,
			    from->slot + (uint64_t)PF_MAX(depth, 2 * PF_WORD * (depth <= 0)),
			    from->is_exact && depth > 0, .worth = 0 };

	if (!to.is_exact && seen && seen->next_slot > from->slot)
		to = (struct place){ caller, seen->next_slot, true, .worth = 0 };

	/* One that waits has been found unconfirmed, and short of the root. */
	step->to = *link_to(s, &to);
	if (step->to) {
		step->weight *= seen ? SEEN_IN_SLOT : 1;
		merge(&step->to->in, extended(from->in, step));
		return;
	}

	uint64_t usual =
		to.is_exact ? 0
			    : pf_slot_index_only_place(start->slots, start->life, caller, to.slot);

	step->next_slot = to.is_exact ? to.slot : usual;
	step->is_confirmed =
		step->next_slot && pf_slot_index_junction(start->slots, start->life,
							  step->next_slot, (uintptr_t)caller);
	if (s->root_slot && to.slot > s->root_slot + ROOTS_APART) {
		step->weight = 0;
	} else if (step->is_confirmed) {
		step->weight *= to.is_exact	 ? 1
				: from->is_exact ? SEEN_WITH_OTHER_SIZE
						 : SEEN_AT_ANY_SLOT;
	} else {
		step->weight *= seen ? SEEN_IN_SLOT : 1;
		to.in = extended(from->in, step);
		step->to = wait_at(s, to);
		step->weight *= step->to ? 1 : UNCONFIRMED;
	}
}

/* A root makes its call once, so its callee has one place, however near another root is. */
static bool misses_root(const struct pf_span_search *s, const struct place *callee)
{
	uint64_t seen = pf_slot_index_only_place(s->start->slots, s->start->life, callee->function,
						 callee->slot - ROOTS_APART);

	return callee->slot + ROOTS_APART < s->root_slot || (seen && seen != callee->slot);
}

static void add_step(struct pf_span_search *s, struct place *from, struct pf_origin origin,
		     double factor, const struct pf_way *seen)
{
	struct step *step = &s->steps[s->step_count++];

	from->step_count++;
	*step = (struct step){ .call = origin.call,
			       .weight = origin.prior * factor,
			       .is_root = origin.is_root };
	if (!step->is_root)
		lead_on(s, from, seen, step);
	else if (s->root_slot && from->is_exact && misses_root(s, from))
		step->weight = 0;
}

/* Returns the weight of the calls that are not listed. */
static double follow(struct pf_span_search *s, struct place *from, const struct pf_origins *origins)
{
	const struct pf_span_start *start = s->start;
	const struct pf_junction *in_slot =
		from->is_exact ? pf_slot_index_ways(start->slots, start->life, from->slot) : NULL;
	const struct pf_call *calls[PF_MAX_WAYS];
	size_t count = in_slot ? in_slot->way_count : 0;
	bool is_stranger = origins->by_pointer > 0 &&
			   !pf_slot_index_has_seen(start->slots, start->life, from->function);

	for (size_t i = 0; i < count; i++)
		calls[i] = in_slot->ways[i].point ? pf_point_call(in_slot->ways[i].point) : NULL;
	from->first_step = s->step_count;
	for (const struct pf_origin *origin = origins->items;
	     origin < origins->items + origins->count; origin++) {
		size_t at = 0;

		while (at < count && (!calls[at] || calls[at] != origin->call))
			at++;

		bool is_hearsay = is_stranger && at == count &&
				  origin->call->target.kind == PF_TARGET_INDIRECT &&
				  origin->call->function->object == from->function->object;

		add_step(s, from, *origin, is_hearsay ? BY_POINTER_ELSEWHERE : 1,
			 at < count ? &in_slot->ways[at] : NULL);
		if (at < count)
			calls[at] = NULL;
	}
	for (size_t i = 0; i < count && origins->by_pointer > 0; i++)
		if (calls[i] && pf_link_reach(start->scope, calls[i])->open_share > 0)
			add_step(s, from, pf_origin_of(calls[i], origins->by_pointer), NEW_TARGET,
				 &in_slot->ways[i]);
	return origins->elsewhere * UNCONFIRMED;
}

static struct place *take_lowest(struct pf_span_search *s, double *ret_heaviest)
{
	size_t lowest = 0;

	*ret_heaviest = 0;
	for (size_t i = 0; i < s->waiting_count; i++) {
		lowest = s->waiting[i]->slot < s->waiting[lowest]->slot ? i : lowest;
		*ret_heaviest = PF_MAX(*ret_heaviest, s->waiting[i]->in.mass);
	}

	struct place *place = take_waiting(s, lowest);

	s->waiting[lowest] = s->waiting[--s->waiting_count];
	return place;
}

/* Once chains have merged, nothing further up can tell their first callers apart. */
static bool may_be_decided(const struct pf_span_search *s)
{
	for (size_t i = 0; i < s->waiting_count; i++)
		if (s->waiting[i]->in.lead > CLEAR_LEAD * s->waiting[i]->in.mass)
			return true;
	return s->confirmed.lead > CLEAR_LEAD * s->confirmed.mass;
}

static bool explore(struct pf_span_search *s)
{
	const struct pf_span_start *start = s->start;
	double heaviest;

	while (s->waiting_count && may_be_decided(s) &&
	       s->step_count + PF_MAX_ORIGINS + PF_MAX_WAYS <= MAX_STEPS) {
		struct place *place = take_lowest(s, &heaviest);

		if (place->in.mass < LEAST_SHARE * PF_MAX(heaviest, s->confirmed.mass))
			continue;

		const struct pf_origins *origins =
			pf_origins_of(start->cache, start->slots, start->scope, place->function);

		if (!origins)
			return false;
		place->worth = follow(s, place, origins);
		s->followed[s->followed_count++] = place;
		for (size_t i = place->first_step; i < s->step_count; i++)
			if (s->steps[i].is_confirmed)
				merge(&s->confirmed, extended(place->in, &s->steps[i]));
	}
	return true;
}

static double worth_of(const struct step *step)
{
	return step->to ? step->weight * step->to->worth : step->weight;
}

/* The best step, and the chance of its function. */
static const struct step *choose(const struct pf_span_search *s, const struct place *place,
				 float *ret_chance)
{
	const struct step *steps = &s->steps[place->first_step];
	const struct step *best = steps;
	bool may_recurse = false;
	double sum = 0;

	for (size_t i = 0; i < place->step_count; i++) {
		best = worth_of(&steps[i]) > worth_of(best) ? &steps[i] : best;
		may_recurse |= steps[i].call->function == place->function;
	}
	for (size_t i = 0; i < place->step_count; i++)
		sum += steps[i].call->function == best->call->function ? worth_of(&steps[i]) : 0;
	/* Only addresses tell how deep a recursion goes. */
	bool recurses = best->call->function == place->function;
	bool is_placed = s->root_slot || best->is_confirmed || (recurses && s->confirmed.mass > 0);
	bool has_no_depth =
		may_recurse && (!is_placed || (recurses && best->to && !best->to->is_exact));

	*ret_chance = has_no_depth ? 0 : (float)(sum / place->worth);
	return best;
}

const struct pf_span *pf_span_from(struct pf_span_search *s, const struct pf_span_start *start)
{
	struct pf_key key = { pf_hash_mix(pf_hash_mix(start->life, start->slot + start->is_exact),
					  start->scope->key.a),
			      (uintptr_t)start->function };
	const struct pf_span *known = pf_memo_find(start->cache, key);
	struct pf_span *span = &s->result.span;

	if (known)
		return known;
	s->start = start;
	s->root_slot =
		pf_slot_index_root_slot(start->slots, start->life, start->slot - ROOTS_APART);
	s->confirmed = (struct chains){ 0 };
	s->place_count = s->step_count = s->waiting_count = s->followed_count = 0;
	memset(s->buckets, 0, sizeof(s->buckets));

	const struct place *place =
		wait_at(s, (struct place){ start->function, start->slot, start->is_exact,
					   .in = { 1, 1, NULL } });

	if (!explore(s))
		return NULL;
	for (size_t i = s->followed_count; i-- > 0;)
		for (size_t at = 0; at < s->followed[i]->step_count; at++)
			s->followed[i]->worth +=
				worth_of(&s->steps[s->followed[i]->first_step + at]);
	*span = (struct pf_span){ .key = key };
	while (place && place->step_count && place->worth > 0 && span->count < PF_MAX_FRAMES) {
		float chance;
		const struct step *step = choose(s, place, &chance);

		/* If even the best chain is refuted, the start was misplaced, as after a skid. */
		if (step->weight == 0) {
			span->count = 0;
			break;
		}
		span->frames[span->count++] = (struct pf_span_frame){
			step->call, step->is_confirmed ? step->next_slot : 0, chance, step->is_root
		};
		place = step->to;
	}
	return pf_memo_add(start->cache, span,
			   sizeof(*span) + span->count * sizeof(span->frames[0]));
}
