#include "complete/origins.h"

#include "base/array.h"
#include "code/point.h"
#include "process/callers.h"
#include "process/launch.h"

/* Next to a call that was seen at one junction. */
#define IN_SEEN_CALLER 0.3F
#define IN_UNSEEN_CALLER 0.05F
#define BY_POINTER 0.02F
/* Recursion would mostly have been seen. */
#define BY_ITSELF 0.1F
/* Callers that were never seen are decoded only if there are so few. */
#define FEW_CALLERS 48
#define MAX_CALLERS_READ 2048

struct finder {
	const struct pf_slot_index *slots;
	const struct pf_scope *scope;
	struct pf_function *callee;
	struct pf_origins origins;
};

struct pf_origin pf_origin_of(const struct pf_call *call, float prior)
{
	const struct pf_row *row =
		pf_row_at(call->function->object, pf_call_return_vaddr(call) - 1);

	return (struct pf_origin){ call, prior, row && pf_row_is_root(row) };
}

static void add(struct pf_origins *origins, const struct pf_call *call, float prior)
{
	struct pf_origin origin = { .call = call, .prior = prior };

	for (size_t i = 0; i < origins->count; i++)
		if (origins->items[i].call == call)
			return;
	if (origins->count == PF_MAX_ORIGINS)
		origins->elsewhere += PF_MIN(prior, origins->items[PF_MAX_ORIGINS - 1].prior);
	if (prior > 0)
		PF_KEEP_HEAVIEST(origins->items, origins->count, origin, prior);
}

static void add_seen(struct finder *f)
{
	const struct pf_junction *seen = pf_slot_index_callers(f->slots, f->callee);

	for (size_t i = 0; seen && i < seen->way_count; i++) {
		const struct pf_call *call = pf_point_call(seen->ways[i].point);

		if (call && pf_scope_holds(f->scope, call->function->object))
			add(&f->origins, call, (float)seen->ways[i].count);
	}
}

static void add_from_code(struct finder *f, const struct pf_entrances *entrances)
{
	struct pf_caller_cursor cursor = { 0 };
	struct pf_function *caller;
	struct pf_calls calls;

	for (size_t i = 0; i < MAX_CALLERS_READ && (caller = pf_next_caller(entrances, &cursor));
	     i++) {
		bool is_seen = pf_slot_index_callers(f->slots, caller);

		calls.count = 0;
		if (is_seen || entrances->caller_count <= FEW_CALLERS)
			pf_add_calls_to(entrances, caller, &calls);
		else
			f->origins.elsewhere += IN_UNSEEN_CALLER;
		for (size_t at = 0; at < calls.count; at++)
			add(&f->origins, calls.items[at],
			    pf_link_share(f->scope, calls.items[at], f->callee) *
				    (is_seen ? IN_SEEN_CALLER : IN_UNSEEN_CALLER) *
				    (caller == f->callee ? BY_ITSELF : 1));
	}
}

static void normalise(struct pf_origins *origins)
{
	float sum = origins->elsewhere;

	for (size_t i = 0; i < origins->count; i++)
		sum += origins->items[i].prior;
	for (size_t i = 0; i < origins->count; i++)
		origins->items[i] =
			pf_origin_of(origins->items[i].call, origins->items[i].prior / sum);
	origins->by_pointer = sum > 0 ? origins->by_pointer / sum : 0;
	origins->elsewhere = origins->count ? origins->elsewhere / sum : 1;
}

const struct pf_origins *pf_origins_of(struct pf_memo *cache, const struct pf_slot_index *slots,
				       const struct pf_scope *scope, struct pf_function *callee)
{
	const struct pf_origins *known = pf_memo_find(cache, PF_KEY(scope, callee));

	if (known)
		return known;

	struct finder f = { slots, scope, callee, { .key = PF_KEY(scope, callee) } };
	const struct pf_call *launch = pf_launch_of(scope, callee);

	if (launch) {
		add(&f.origins, launch, 1);
	} else {
		const struct pf_entrances *entrances = pf_entrances_of(scope, callee);

		add_seen(&f);
		add_from_code(&f, entrances);
		f.origins.by_pointer = entrances->is_address_taken ? BY_POINTER : 0;
		f.origins.elsewhere += f.origins.by_pointer;
	}
	normalise(&f.origins);
	return pf_memo_add(cache, &f.origins,
			   offsetof(struct pf_origins, items) +
				   f.origins.count * sizeof(f.origins.items[0]));
}
