/*
 * Call targets across the objects of one program: through PLT stubs, GOT slots and IFUNCs, and on
 * through tail calls and cold parts. A scope is the objects that a space lists; processes with the
 * same share one, wherever they map it. Thread-safe.
 */
#ifndef PF_PROCESS_LINK_H
#define PF_PROCESS_LINK_H

#include "base/memo.h"
#include "code/summary.h"
#include "process/space.h"

#define PF_MAX_DESTINATIONS 24
#define PF_MAX_REACH 64

struct pf_scope {
	struct pf_key key;
	struct pf_memo *memo;
	bool has_large_object; /* see pf_object_is_large() */
	size_t count;
	struct pf_object *const *objects; /* sorted by identity */
};

/* Scopes, and all that is worked out for them, are kept in `memo`. NULL if out of memory. */
const struct pf_scope *pf_scope_of(struct pf_memo *memo, const struct pf_space *space);

bool pf_scope_holds(const struct pf_scope *scope, const struct pf_object *object);

/* The scope's objects, then the guest if it is not one of them, and then NULL. */
struct pf_object *pf_scope_member(const struct pf_scope *scope, struct pf_object *guest,
				  size_t index);

struct pf_destination {
	struct pf_function *function;
	uint64_t vaddr;
};

/*
 * Where a jump or call in `object` lands: several places for an IFUNC or an interposed symbol, none
 * if that is unknown. With skip_stubs, a PLT stub is looked through.
 */
size_t pf_link_destinations(const struct pf_scope *scope, struct pf_object *object,
			    struct pf_target target, bool skip_stubs,
			    struct pf_destination ret[PF_MAX_DESTINATIONS]);

/* Whether the function is among those places, stubs aside. */
bool pf_link_lands_in(const struct pf_scope *scope, struct pf_object *object,
		      struct pf_target target, const struct pf_function *function);

struct pf_reached {
	struct pf_function *function;
	float share; /* 1 for the callee itself; less for each choice on the way */
};

/* The functions that may run in the frame that a call makes. */
struct pf_reach {
	struct pf_key key;
	float open_share; /* that it goes on to a function that cannot be told from the code */
	bool may_bind; /* it goes through a stub, so the dynamic linker may run in its frame first
			*/
	size_t count;
	struct pf_reached items[];
};

/* Never NULL. */
const struct pf_reach *pf_link_reach(const struct pf_scope *scope, const struct pf_call *call);

/* The callee's share in the call's reach, or 0. */
float pf_link_share(const struct pf_scope *scope, const struct pf_call *call,
		    struct pf_function *callee);

/* Whether the code allows the call to end up in that function, by name or through a pointer. */
static inline bool pf_link_may_call(const struct pf_scope *scope, const struct pf_call *call,
				    struct pf_function *callee)
{
	return call->target.kind == PF_TARGET_INDIRECT || pf_link_share(scope, call, callee) > 0 ||
	       pf_link_reach(scope, call)->open_share > 0;
}

/* Whether `from` is `to`, or may jump on to it by name. */
bool pf_link_may_become(const struct pf_scope *scope, struct pf_function *from,
			const struct pf_function *to);

#endif
