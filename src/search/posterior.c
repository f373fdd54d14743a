#include "search/posterior.h"

#include "base/array.h"
#include "base/maths.h"

/* The registers are read for stacks with such a share, unless one alone can have it. */
#define LEAST_TRACED 0.004F
#define CLEAR (1 - LEAST_TRACED)
#define DRAWN_CHOICES 4

static uint64_t id_of(const struct pf_query *query, const struct pf_hypothesis *stack)
{
	uint64_t id = query->anchors.items[stack->anchor].id;

	if (!stack->call)
		return id;
	id = pf_hash_mix(id, (uintptr_t)stack->call->function);
	for (const struct pf_lost *frame = stack->returned; frame->call; frame = frame->below)
		id = pf_hash_mix(id, (uintptr_t)frame->function);
	return id;
}

static void rank_classes(const struct pf_model *model, const struct pf_query *query,
			 struct pf_posterior *posterior)
{
	const struct pf_candidates *found = &posterior->candidates;
	double sum = model->parameters->none_of_these * query->typical +
		     model->parameters->left_out * found->left_out;
	struct pf_class classes[PF_MAX_CANDIDATES];
	size_t count = 0;

	for (const struct pf_candidate *one = found->items; one < found->items + found->count;
	     one++) {
		uint64_t id = id_of(query, &one->stack);
		size_t at = 0;

		while (at < count && classes[at].id != id)
			at++;
		if (at == count)
			classes[count++] = (struct pf_class){ .id = id, .likeliest = one };
		if (one->weight > classes[at].likeliest->weight)
			classes[at].likeliest = one;
		classes[at].weight += one->weight;
		sum += one->weight;
	}
	posterior->count = 0;
	for (size_t i = 0; i < count; i++) {
		/* Rounding can take it past 1, where it has no log odds. */
		classes[i].share = isnormal(sum) ? PF_MIN(classes[i].weight / sum, 1) : 0;
		classes[i].probability = classes[i].share;
		PF_KEEP_HEAVIEST(posterior->classes, posterior->count, classes[i], weight);
	}
}

/* After a ret, few samples are inferred, so the call site is worth a look too. */
static bool is_clear(const struct pf_query *query, const struct pf_posterior *posterior)
{
	const struct pf_class *best = posterior->classes;

	if (query->kind == PF_QUERY_RETURN && posterior->count &&
	    best->likeliest->weight < CLEAR * best->weight)
		return false;
	return posterior->count < 2 || best->share >= CLEAR;
}

/* The stacks that are left out are taken to fare as the others do. */
static void add_registers(const struct pf_model *model, const struct pf_query *query,
			  struct pf_candidates *found)
{
	size_t count = 0;
	float before = 0;
	float after = 0;

	for (size_t i = 0; i < found->count; i++) {
		struct pf_candidate *one = &found->items[count];

		*one = found->items[i];
		if (one->weight < LEAST_TRACED * found->total &&
		    !pf_is_as_recorded(query, &one->stack)) {
			found->left_out += one->weight;
			continue;
		}
		before += one->weight;
		one->weight =
			pf_exp(pf_score_add_registers(model, query, &one->stack, &one->score));
		after += one->weight;
		count += isnormal(one->weight) != 0;
	}
	found->count = count;
	found->left_out *= before > 0 ? after / before : 0;
}

void pf_posterior_sum_up(const struct pf_model *model, const struct pf_query *query,
			 struct pf_posterior *posterior)
{
	rank_classes(model, query, posterior);
	if (pf_query_reads_registers(query) && !is_clear(query, posterior)) {
		add_registers(model, query, &posterior->candidates);
		rank_classes(model, query, posterior);
	}
}

void pf_posterior_draw_choices(const struct pf_query *query, struct pf_posterior *posterior)
{
	struct pf_class *classes = posterior->classes;
	size_t draws = DRAWN_CHOICES;
	size_t next = PF_MAX_CHOICES - draws;
	size_t end = next;
	float step = 0;

	for (; end < posterior->count && classes[end].untilted >= PF_LEAST_CHOICE; end++)
		step += classes[end].weight / DRAWN_CHOICES;
	if (end <= PF_MAX_CHOICES)
		return;

	/* The draws lie a step apart along the weights. */
	float ahead = step * pf_observation_lot(query->observation, PF_MAX_CHOICES);

	for (size_t i = next; i < end; i++) {
		struct pf_class class = classes[i];

		ahead -= class.weight;
		for (class.weight = 0; ahead < 0 && draws; draws--) {
			class.weight += step;
			ahead += step;
		}
		classes[i] = class;
		if (class.weight > 0) {
			classes[i] = classes[next];
			classes[next++] = class;
		}
	}
}

static int by_probability(const void *left, const void *right)
{
	const struct pf_class *a = left;
	const struct pf_class *b = right;

	return a->probability != b->probability ? PF_COMPARE(b->probability, a->probability)
						: PF_COMPARE(b->share, a->share);
}

void pf_classes_sort(struct pf_class *classes, size_t count)
{
	pf_array_sort(classes, count, sizeof(*classes), by_probability);
}

pf_lanes pf_posterior_lanes(const struct pf_query *query, const struct pf_posterior *posterior)
{
	const struct pf_candidates *found = &posterior->candidates;
	pf_lanes lanes = pf_lanes_of(0);

	for (const struct pf_candidate *one = found->items; one < found->items + found->count;
	     one++)
		lanes += one->score.paths / pf_lanes_sum(one->score.paths * query->mixture) *
			 one->weight;
	return lanes;
}
