/* Who may call a function, by the code alone. The search and the completion both ask here. */
#ifndef PF_PROCESS_CALLERS_H
#define PF_PROCESS_CALLERS_H

#include "process/link.h"

#define PF_CALLER_FILTER_BITS 512

/* The function itself, one that may jump on to it, or a slot bound to either. */
struct pf_entrance {
	struct pf_object *object;
	uint64_t vaddr;
	struct pf_function *function; /* NULL for a slot */
};

/* The targets by which a call may end up in a function. pf_link_share() has the last word. */
struct pf_entrances {
	struct pf_key key;
	bool is_address_taken; /* any of them: an indirect call may end up in the function too */
	bool is_by_any_call;   /* a return thunk has too many entrances to list */
	uint64_t filter[PF_CALLER_FILTER_BITS / 64];
	size_t caller_count;
	size_t count;
	struct pf_entrance items[];
};

/* Never NULL. It needs the index of the whole object; see code/references.h. */
const struct pf_entrances *pf_entrances_of(const struct pf_scope *scope,
					   struct pf_function *function);

/* As pf_link_may_call(), but a pointer leads only to a function whose address is taken. */
static inline bool pf_code_allows(const struct pf_scope *scope, const struct pf_call *call,
				  struct pf_function *callee)
{
	return pf_link_share(scope, call, callee) > 0 ||
	       (pf_link_reach(scope, call)->open_share > 0 &&
		pf_entrances_of(scope, callee)->is_address_taken);
}

/* By the function's address in its object, so that every run prunes alike. */
static inline size_t pf_caller_filter_bit(const struct pf_function *caller)
{
	return pf_hash_mix(0, caller->start) % PF_CALLER_FILTER_BITS;
}

/* False for nearly every function that calls none of them. */
static inline bool pf_may_name(const struct pf_entrances *entrances,
			       const struct pf_function *caller)
{
	size_t bit = pf_caller_filter_bit(caller);

	return entrances->filter[bit / 64] >> bit % 64 & 1;
}

struct pf_caller_cursor {
	size_t entrance;
	size_t caller;
};

/* The functions that call one of them, from a zeroed cursor until NULL. Some may repeat. */
struct pf_function *pf_next_caller(const struct pf_entrances *entrances,
				   struct pf_caller_cursor *cursor);

#define PF_MAX_CALLS_LISTED 256

struct pf_calls {
	size_t count;
	const struct pf_call *items[PF_MAX_CALLS_LISTED];
};

/* Each of these adds calls that `caller` makes. First, those to any of the entrances. */
void pf_add_calls_to(const struct pf_entrances *entrances, struct pf_function *caller,
		     struct pf_calls *calls);

/* Those that name the callee itself, even through a stub. It needs no index. */
void pf_add_calls_naming(const struct pf_scope *scope, const struct pf_function *callee,
			 struct pf_function *caller, struct pf_calls *calls);

/* Those that may lead to it in any way. It needs no index either, but decodes all that they call.
 */
void pf_add_calls_reaching(const struct pf_scope *scope, struct pf_function *callee,
			   struct pf_function *caller, struct pf_calls *calls);

/* Those that may lead to any function whose address is taken. */
void pf_add_open_calls(const struct pf_scope *scope, struct pf_function *caller,
		       struct pf_calls *calls);

#endif
