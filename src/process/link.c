#include "process/link.h"

#include <stdlib.h>

#include "base/array.h"
#include "code/bindings.h"
#include "code/object.h"
#include "code/references.h"

#define MAX_TAIL_CALLS 5
/* What one of a function's jumps is worth, not knowing how often it is taken. */
#define TAIL_SHARE 0.4F
#define COLD_SHARE 0.1F
#define BINDING_SHARE 0.01F
#define RESOLVER_DEPTH 24

static int by_identity(const void *left, const void *right)
{
	uint64_t a = pf_object_identity(*(struct pf_object *const *)left);
	uint64_t b = pf_object_identity(*(struct pf_object *const *)right);

	return PF_COMPARE(a, b);
}

const struct pf_scope *pf_scope_of(struct pf_memo *memo, const struct pf_space *space)
{
	struct pf_object **objects = calloc(space->count + 1, sizeof(*objects));
	struct pf_scope scope = { .memo = memo };
	size_t count = 0;

	if (!objects)
		return NULL;
	for (size_t i = 0; i < space->count; i++)
		if (space->regions[i].object)
			objects[count++] = space->regions[i].object;
	pf_array_sort(objects, count, sizeof(*objects), by_identity);
	for (size_t i = 0; i < count; i++) {
		if (scope.count && objects[scope.count - 1] == objects[i])
			continue;
		objects[scope.count++] = objects[i];
		scope.has_large_object |= pf_object_is_large(objects[i]);
		scope.key.a = pf_hash_mix(scope.key.a + 1, (uintptr_t)objects[i]);
	}

	const struct pf_scope *kept = pf_memo_find(memo, scope.key);

	if (!kept) {
		scope.objects = pf_memo_keep(memo, objects, scope.count * sizeof(*objects));
		kept = scope.objects ? pf_memo_add(memo, &scope, sizeof(scope)) : NULL;
	}
	free(objects);
	return kept;
}

bool pf_scope_holds(const struct pf_scope *scope, const struct pf_object *object)
{
	for (size_t i = 0; i < scope->count; i++)
		if (scope->objects[i] == object)
			return true;
	return false;
}

struct pf_object *pf_scope_member(const struct pf_scope *scope, struct pf_object *guest,
				  size_t index)
{
	if (index < scope->count)
		return scope->objects[index];
	return index == scope->count && !pf_scope_holds(scope, guest) ? guest : NULL;
}

/* The load order is not recorded, so every definition of the name counts. */
static size_t bound_to(const struct pf_scope *scope, struct pf_object *object, uint64_t slot,
		       struct pf_destination *ret)
{
	struct pf_pairs name = pf_pairs_find(pf_object_bindings(object)->name_of_slot, slot);
	size_t count = 0;

	for (size_t i = 0; name.count && pf_scope_member(scope, object, i); i++) {
		struct pf_object *definer = pf_scope_member(scope, object, i);
		struct pf_pairs vaddrs = pf_pairs_find(pf_object_bindings(definer)->vaddrs_of_name,
						       name.items[0].value);

		for (size_t j = 0; j < vaddrs.count && count < PF_MAX_DESTINATIONS; j++) {
			uint64_t vaddr = vaddrs.items[j].value;

			ret[count] =
				(struct pf_destination){ pf_function_at(definer, vaddr), vaddr };
			count += ret[count].function != NULL;
		}
	}
	return count;
}

size_t pf_link_destinations(const struct pf_scope *scope, struct pf_object *object,
			    struct pf_target target, bool skip_stubs,
			    struct pf_destination ret[PF_MAX_DESTINATIONS])
{
	if (target.kind == PF_TARGET_SLOT)
		return bound_to(scope, object, target.vaddr, ret);

	struct pf_function *function =
		target.kind == PF_TARGET_DIRECT ? pf_function_at(object, target.vaddr) : NULL;

	if (!function)
		return 0;
	if (skip_stubs && function->is_stub) {
		const struct pf_summary *summary = pf_function_summary(function);

		if (summary->departure_count &&
		    summary->departures[0].target.kind == PF_TARGET_SLOT)
			return bound_to(scope, object, summary->departures[0].target.vaddr, ret);
	}
	ret[0] = (struct pf_destination){ function, target.vaddr };
	return 1;
}

bool pf_link_lands_in(const struct pf_scope *scope, struct pf_object *object,
		      struct pf_target target, const struct pf_function *function)
{
	struct pf_destination places[PF_MAX_DESTINATIONS];

	for (size_t i = pf_link_destinations(scope, object, target, true, places); i-- > 0;)
		if (places[i].function == function)
			return true;
	return false;
}

struct reach_draft {
	struct pf_reach *reach;
	uint8_t jumps[PF_MAX_REACH]; /* on the way to each item */
};

static void reach_target(const struct pf_scope *scope, struct reach_draft *draft,
			 struct pf_object *object, struct pf_target target, float share,
			 uint8_t jumps)
{
	struct pf_reach *reach = draft->reach;
	struct pf_destination destinations[PF_MAX_DESTINATIONS];
	size_t count = pf_link_destinations(scope, object, target, false, destinations);

	if (count == 0 || jumps > MAX_TAIL_CALLS || reach->count + count > PF_MAX_REACH) {
		reach->open_share = PF_MAX(reach->open_share, share);
		return;
	}
	for (size_t i = 0; i < count; i++) {
		size_t at = 0;

		while (at < reach->count && reach->items[at].function != destinations[i].function)
			at++;
		if (at < reach->count)
			continue;
		draft->jumps[reach->count] = jumps;
		reach->items[reach->count++] =
			(struct pf_reached){ destinations[i].function, share };
	}
}

static void reach_departures(const struct pf_scope *scope, struct reach_draft *draft, size_t index)
{
	struct pf_reached from = draft->reach->items[index];
	const struct pf_summary *summary = pf_function_summary(from.function);
	bool is_stub = from.function->is_stub;
	float tail_share =
		is_stub || (!summary->has_return && summary->departure_count == 1) ? 1 : TAIL_SHARE;

	draft->reach->may_bind = draft->reach->may_bind || is_stub;
	if (summary->decoded_size < from.function->size)
		draft->reach->open_share =
			PF_MAX(draft->reach->open_share, from.share * COLD_SHARE);
	for (uint32_t i = 0; i < summary->departure_count; i++) {
		const struct pf_departure *departure = &summary->departures[i];
		bool keeps_frame = departure->state.depth != PF_ENTRY_DEPTH && !is_stub;

		/* The rest of a stub is lazy binding, which runs once. */
		if (is_stub && i > 0)
			break;
		/* Generated code, such as V8's, moves its return address before a tail call. */
		if (keeps_frame && departure->target.kind != PF_TARGET_DIRECT &&
		    from.function->source != PF_FROM_INSTRUCTIONS)
			continue;
		reach_target(scope, draft, from.function->object, departure->target,
			     from.share * (keeps_frame ? COLD_SHARE : tail_share),
			     draft->jumps[index] + !is_stub);
	}
}

static const struct pf_reach *reach_of(const struct pf_scope *scope, struct pf_object *object,
				       struct pf_target target)
{
	static const struct pf_reach unknown = { .open_share = 1 };

	if (target.kind == PF_TARGET_INDIRECT)
		return &unknown;

	/* All calls to one target share an entry. A scope's own key has 0 for its second half. */
	struct pf_key key = { pf_hash_mix(pf_hash_mix(scope->key.a, (uintptr_t)object), 1),
			      target.vaddr << 2 | (target.kind + 1) };
	const struct pf_reach *reach = pf_memo_find(scope->memo, key);

	if (reach)
		return reach;

	union {
		struct pf_reach reach;
		char room[sizeof(struct pf_reach) + PF_MAX_REACH * sizeof(struct pf_reached)];
	} new = { .reach.key = key };
	struct reach_draft draft = { .reach = &new.reach };

	reach_target(scope, &draft, object, target, 1, 0);
	for (size_t i = 0; i < new.reach.count; i++)
		reach_departures(scope, &draft, i);
	reach = pf_memo_add(scope->memo, &new,
			    sizeof(new.reach) + new.reach.count * sizeof(struct pf_reached));
	return reach ? reach : &unknown;
}

const struct pf_reach *pf_link_reach(const struct pf_scope *scope, const struct pf_call *call)
{
	return reach_of(scope, call->function->object, call->target);
}

static float share_in(const struct pf_reach *reach, const struct pf_function *function)
{
	for (size_t i = 0; i < reach->count; i++)
		if (reach->items[i].function == function)
			return reach->items[i].share;
	return 0;
}

bool pf_link_may_become(const struct pf_scope *scope, struct pf_function *from,
			const struct pf_function *to)
{
	const struct pf_target entry = { PF_TARGET_DIRECT, from->start };

	return from == to || (pf_function_summary(from)->departure_count &&
			      share_in(reach_of(scope, from->object, entry), to) > 0);
}

/* The PLT's first entry is jumped to with one more word on the stack, and the resolver with two. */
static bool is_binder(struct pf_function *function)
{
	const struct pf_summary *summary = pf_function_summary(function);
	int32_t depth = summary->change_count ? summary->changes[0].state.depth : PF_ENTRY_DEPTH;

	if (function->is_stub)
		return depth != PF_ENTRY_DEPTH;
	return depth == RESOLVER_DEPTH && pf_function_is_address_taken(function);
}

float pf_link_share(const struct pf_scope *scope, const struct pf_call *call,
		    struct pf_function *callee)
{
	if (pf_call_is_to(call, callee))
		return 1;

	const struct pf_reach *reach = pf_link_reach(scope, call);
	float share = share_in(reach, callee);

	return share == 0 && reach->may_bind && is_binder(callee) ? BINDING_SHARE : share;
}
