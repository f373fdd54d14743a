/* The reverse of a call's reach: the targets by which a call may end up in a given function. */
#ifndef PF_PROCESS_LINK_ENTRANCES_H
#define PF_PROCESS_LINK_ENTRANCES_H

#include "code/pairs.h"
#include "code/references.h"
#include "process/link.h"

/* memcpy() has a slot and a stub, under several names, in each of a program's libraries. */
#define PF_MAX_ENTRANCES 1024

/* The function itself, one that may jump on to it, or a slot bound to either. */
struct pf_entrance {
	struct pf_object *object;
	uint64_t vaddr;
	struct pf_function *function; /* NULL for a slot */
};

static inline struct pf_referrers pf_entrance_callers(const struct pf_entrance *entrance)
{
	return entrance->function
		       ? pf_function_referrers(entrance->function, PF_BY_CALL)
		       : pf_slot_referrers(entrance->object, entrance->vaddr, PF_BY_CALL);
}

/* Candidates only: pf_link_share() has the last word. */
struct pf_entrances {
	struct pf_key key;
	bool is_address_taken; /* any of them: an indirect call may end up in the function too */
	bool is_by_any_call;   /* a return thunk has too many entrances to list */
	size_t count;
	struct pf_entrance items[];
};

/* Never NULL. */
const struct pf_entrances *pf_link_entrances(const struct pf_scope *scope,
					     struct pf_function *function);

#define PF_UNKNOWN_TARGET 0

/* Pairs of a target's vaddr, or PF_UNKNOWN_TARGET, and the index of a call in the function. */
struct pf_pairs pf_link_calls_by_target(const struct pf_scope *scope, struct pf_function *function);

#endif
