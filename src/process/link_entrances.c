#include "process/link_entrances.h"

#include <stdlib.h>

#include "base/fault.h"
#include "code/bindings.h"
#include "code/references.h"

#define MAX_JUMPS 4
#define MAX_JUMPERS 48
#define MAX_WRAPPER_SIZE 128
#define MAX_PRELUDE_SIZE 64

/* The second half of a key, apart from those of a scope (0) and of a reach (never a multiple of 4).
 */
enum key_kind {
	KEY_ENTRANCES = 4,
	KEY_CALLS = 8,
};

struct draft {
	struct pf_entrances *entrances;
	uint8_t jumps[PF_MAX_ENTRANCES];
};

static void add(struct draft *draft, struct pf_entrance entrance, uint8_t jumps)
{
	struct pf_entrances *all = draft->entrances;

	for (size_t i = 0; i < all->count; i++)
		if (all->items[i].object == entrance.object &&
		    all->items[i].vaddr == entrance.vaddr)
			return;
	if (all->count == PF_MAX_ENTRANCES || jumps > MAX_JUMPS)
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

	const struct pf_flow *flow = pf_function_flow(before);

	for (uint32_t i = 0; i < flow->departure_count; i++)
		if (flow->departures[i].target.vaddr == function->start)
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

const struct pf_entrances *pf_link_entrances(const struct pf_scope *scope,
					     struct pf_function *function)
{
	static const struct pf_entrances unknown = { .is_address_taken = true };
	struct pf_key key = { pf_hash_mix(scope->key.a, (uintptr_t)function), KEY_ENTRANCES };
	const struct pf_entrances *entrances = pf_memo_find(scope->memo, key);

	if (entrances)
		return entrances;

	union {
		struct pf_entrances all;
		char room[sizeof(struct pf_entrances) +
			  PF_MAX_ENTRANCES * sizeof(struct pf_entrance)];
	} new = { .all.key = key };
	struct draft draft = { .entrances = &new.all };

	new.all.is_by_any_call = pf_function_thunk(function) == PF_THUNK_RETURN;
	new.all.is_address_taken = new.all.is_by_any_call;
	add(&draft, (struct pf_entrance){ function->object, function->start, function }, 0);
	for (size_t i = 0; i < new.all.count; i++)
		expand(scope, &draft, i);
	entrances = pf_memo_add(scope->memo, &new,
				sizeof(new.all) + new.all.count * sizeof(struct pf_entrance));
	return entrances ? entrances : &unknown;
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

struct pf_pairs pf_link_calls_by_target(const struct pf_scope *scope, struct pf_function *function)
{
	struct entry {
		struct pf_key key;
		struct pf_pairs calls;
	} new = { .key = { pf_hash_mix(scope->key.a, (uintptr_t)function), KEY_CALLS } };
	const struct entry *known = pf_memo_find(scope->memo, new.key);

	if (known)
		return known->calls;
	if (pf_fault_is_noted())
		return new.calls;

	const struct pf_flow *flow = pf_function_flow(function);
	struct pf_pairs slots = pf_object_bindings(function->object)->name_of_slot;
	struct pf_pair_list list = { 0 };

	for (uint32_t i = 0; i < flow->call_count; i++) {
		struct pf_target target = flow->calls[i].target;
		bool is_known =
			target.kind == PF_TARGET_DIRECT ||
			(target.kind == PF_TARGET_SLOT && pf_pairs_find(slots, target.vaddr).count);

		if (is_known)
			pf_pair_list_add(&list, target.vaddr, i);
		if (!is_known || calls_wrapper_of_unknown(scope, &flow->calls[i]))
			pf_pair_list_add(&list, PF_UNKNOWN_TARGET, i);
	}
	new.calls = pf_pair_list_keep(&list, scope->memo);
	free(list.items);
	pf_memo_add(scope->memo, &new, sizeof(new));
	return new.calls;
}
