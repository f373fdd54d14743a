#include "process/callers.h"

#include <stdlib.h>

#include "base/array.h"
#include "base/fault.h"
#include "code/bindings.h"
#include "code/references.h"

/* memcpy() has a slot and a stub, under several names, in each of a program's libraries. */
#define MAX_ENTRANCES 1024
#define MAX_JUMPS 4
#define MAX_JUMPERS 48
#define MAX_WRAPPER_SIZE 128
#define MAX_PRELUDE_SIZE 64
/* Of a filter of one function's targets, which spares most entrances a pass over its calls. */
#define TARGET_BITS 4096

/* The second half of a key, apart from those of a scope (0) and of a reach (never a multiple of 4).
 */
enum key_kind {
	KEY_ENTRANCES = 4,
	KEY_OPEN_CALLS = 8,
};

struct draft {
	struct pf_entrances *entrances;
	uint8_t jumps[MAX_ENTRANCES];
};

static void add(struct draft *draft, struct pf_entrance entrance, uint8_t jumps)
{
	struct pf_entrances *all = draft->entrances;

	for (size_t i = 0; i < all->count; i++)
		if (all->items[i].object == entrance.object &&
		    all->items[i].vaddr == entrance.vaddr)
			return;
	if (all->count == MAX_ENTRANCES || jumps > MAX_JUMPS)
		return;
	draft->jumps[all->count] = jumps;
	all->items[all->count++] = entrance;
}

static void add_jumpers(struct draft *draft, struct pf_referrers jumpers, uint8_t jumps)
{
	for (size_t i = 0; i < jumpers.count && i < MAX_JUMPERS; i++) {
		struct pf_function *function = &jumpers.functions[jumpers.indexes[i]];

		add(draft, (struct pf_entrance){ function->object, function->start, function },
		    jumps + !function->is_stub);
	}
}

static void add_slots(const struct pf_scope *scope, struct draft *draft, struct pf_object *definer,
		      uint64_t name, uint8_t jumps)
{
	for (size_t i = 0; pf_scope_member(scope, definer, i); i++) {
		struct pf_object *user = pf_scope_member(scope, definer, i);
		struct pf_pairs slots =
			pf_pairs_find(pf_object_bindings(user)->slots_of_name, name);

		for (size_t j = 0; j < slots.count; j++)
			add(draft, (struct pf_entrance){ user, slots.items[j].value, NULL }, jumps);
	}
}

/* glibc's strcasecmp() is a few instructions that run on into strcasecmp_l(). */
static void add_prelude(struct draft *draft, const struct pf_function *function, uint8_t jumps)
{
	struct pf_function *before = pf_function_at(function->object, function->start - 1);

	if (!before || before->size > MAX_PRELUDE_SIZE)
		return;

	const struct pf_summary *summary = pf_function_summary(before);

	for (uint32_t i = 0; i < summary->departure_count; i++)
		if (summary->departures[i].target.vaddr == function->start)
			add(draft, (struct pf_entrance){ before->object, before->start, before },
			    jumps + 1);
}

static void expand(const struct pf_scope *scope, struct draft *draft, size_t index)
{
	struct pf_entrance entrance = draft->entrances->items[index];
	uint8_t jumps = draft->jumps[index];

	if (!entrance.function) {
		add_jumpers(draft, pf_slot_referrers(entrance.object, entrance.vaddr, PF_BY_JUMP),
			    jumps);
		return;
	}

	struct pf_pairs names =
		pf_pairs_find(pf_object_bindings(entrance.object)->names_of_vaddr, entrance.vaddr);

	/* What is exported can be had from dlsym(), or from a pointer in another object. */
	if (names.count || pf_function_is_address_taken(entrance.function))
		draft->entrances->is_address_taken = true;
	for (size_t i = 0; i < names.count; i++)
		add_slots(scope, draft, entrance.object, names.items[i].value, jumps);
	add_jumpers(draft, pf_function_referrers(entrance.function, PF_BY_JUMP), jumps);
	if (!entrance.function->is_stub)
		add_prelude(draft, entrance.function, jumps);
}

static struct pf_referrers callers_of(const struct pf_entrance *entrance)
{
	return entrance->function
		       ? pf_function_referrers(entrance->function, PF_BY_CALL)
		       : pf_slot_referrers(entrance->object, entrance->vaddr, PF_BY_CALL);
}

static void fill_filter(struct pf_entrances *all)
{
	struct pf_caller_cursor cursor = { 0 };

	for (size_t i = 0; i < all->count; i++)
		all->caller_count += callers_of(&all->items[i]).count;
	if (all->is_by_any_call || all->caller_count > PF_CALLER_FILTER_BITS) {
		memset(all->filter, UINT8_MAX, sizeof(all->filter));
		return;
	}
	for (const struct pf_function *caller; (caller = pf_next_caller(all, &cursor));) {
		size_t bit = pf_caller_filter_bit(caller);

		all->filter[bit / 64] |= UINT64_C(1) << bit % 64;
	}
}

const struct pf_entrances *pf_entrances_of(const struct pf_scope *scope,
					   struct pf_function *function)
{
	static const struct pf_entrances unknown = { .is_address_taken = true };
	struct pf_key key = { pf_hash_mix(scope->key.a, (uintptr_t)function), KEY_ENTRANCES };
	const struct pf_entrances *entrances = pf_memo_find(scope->memo, key);

	if (entrances)
		return entrances;

	union {
		struct pf_entrances all;
		char room[sizeof(struct pf_entrances) + MAX_ENTRANCES * sizeof(struct pf_entrance)];
	} new;
	struct draft draft = { .entrances = &new.all };

	/* The items are too many to be zeroed. */
	new.all = (struct pf_entrances){ .key = key };
	new.all.is_by_any_call = pf_function_thunk(function) == PF_THUNK_RETURN;
	new.all.is_address_taken = new.all.is_by_any_call;
	add(&draft, (struct pf_entrance){ function->object, function->start, function }, 0);
	for (size_t i = 0; i < new.all.count; i++)
		expand(scope, &draft, i);
	fill_filter(&new.all);
	entrances = pf_memo_add(scope->memo, &new,
				sizeof(new.all) + new.all.count * sizeof(struct pf_entrance));
	return entrances ? entrances : &unknown;
}

struct pf_function *pf_next_caller(const struct pf_entrances *entrances,
				   struct pf_caller_cursor *cursor)
{
	for (; cursor->entrance < entrances->count; cursor->entrance++, cursor->caller = 0) {
		struct pf_referrers callers = callers_of(&entrances->items[cursor->entrance]);

		if (cursor->caller < callers.count)
			return &callers.functions[callers.indexes[cursor->caller++]];
	}
	return NULL;
}

static void add_call(struct pf_calls *calls, const struct pf_call *call)
{
	if (calls->count < PF_MAX_CALLS_LISTED)
		calls->items[calls->count++] = call;
}

void pf_add_calls_to(const struct pf_entrances *entrances, struct pf_function *caller,
		     struct pf_calls *calls)
{
	const struct pf_summary *summary = pf_function_summary(caller);
	uint64_t called[TARGET_BITS / 64] = { 0 };

	for (uint32_t at = 0; at < summary->call_count; at++) {
		size_t bit = pf_hash_mix(0, summary->calls[at].target.vaddr) % TARGET_BITS;

		called[bit / 64] |= UINT64_C(1) << bit % 64;
		if (entrances->is_by_any_call)
			add_call(calls, &summary->calls[at]);
	}
	for (size_t i = 0; !entrances->is_by_any_call && i < entrances->count; i++) {
		const struct pf_entrance *entrance = &entrances->items[i];
		size_t bit = pf_hash_mix(0, entrance->vaddr) % TARGET_BITS;

		if (entrance->object != caller->object || !(called[bit / 64] >> bit % 64 & 1))
			continue;
		for (uint32_t at = 0; at < summary->call_count; at++)
			if (summary->calls[at].target.vaddr == entrance->vaddr)
				add_call(calls, &summary->calls[at]);
	}
}

void pf_add_calls_reaching(const struct pf_scope *scope, struct pf_function *callee,
			   struct pf_function *caller, struct pf_calls *calls)
{
	const struct pf_summary *summary = pf_function_summary(caller);

	for (uint32_t at = 0; at < summary->call_count; at++)
		if (pf_link_may_call(scope, &summary->calls[at], callee))
			add_call(calls, &summary->calls[at]);
}

void pf_add_calls_naming(const struct pf_scope *scope, const struct pf_function *callee,
			 struct pf_function *caller, struct pf_calls *calls)
{
	const struct pf_summary *summary = pf_function_summary(caller);

	for (uint32_t at = 0; at < summary->call_count; at++) {
		const struct pf_call *call = &summary->calls[at];

		if (pf_call_is_to(call, callee) ||
		    (caller->object != callee->object &&
		     pf_link_lands_in(scope, caller->object, call->target, callee)))
			add_call(calls, call);
	}
}

/* Only small callees are looked into, as decoding them all would take too long. */
static bool calls_wrapper_of_unknown(const struct pf_scope *scope, const struct pf_call *call)
{
	struct pf_destination destinations[PF_MAX_DESTINATIONS];

	return pf_link_destinations(scope, call->function->object, call->target, true,
				    destinations) == 1 &&
	       destinations[0].function->size <= MAX_WRAPPER_SIZE &&
	       pf_link_reach(scope, call)->open_share > 0;
}

static bool is_open(const struct pf_scope *scope, const struct pf_call *call)
{
	if (call->target.kind == PF_TARGET_SLOT &&
	    !pf_pairs_find(pf_object_bindings(call->function->object)->name_of_slot,
			   call->target.vaddr)
		     .count)
		return true;
	return call->target.kind == PF_TARGET_INDIRECT || calls_wrapper_of_unknown(scope, call);
}

void pf_add_open_calls(const struct pf_scope *scope, struct pf_function *caller,
		       struct pf_calls *calls)
{
	struct pf_key key = { pf_hash_mix(scope->key.a, (uintptr_t)caller), KEY_OPEN_CALLS };
	struct entry {
		struct pf_key key;
		struct pf_calls calls;
	} new;
	const struct entry *known = pf_memo_find(scope->memo, key);

	if (!known && !pf_fault_is_noted()) {
		const struct pf_summary *summary = pf_function_summary(caller);

		new.key = key;
		new.calls.count = 0;
		for (uint32_t at = 0; at < summary->call_count; at++)
			if (is_open(scope, &summary->calls[at]))
				add_call(&new.calls, &summary->calls[at]);
		known = pf_memo_add(scope->memo, &new,
				    offsetof(struct entry, calls.items) +
					    new.calls.count * sizeof(new.calls.items[0]));
	}
	for (size_t i = 0; known && i < known->calls.count; i++)
		add_call(calls, known->calls.items[i]);
}
