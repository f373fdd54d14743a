/* The calls that a function may have been entered by: those seen in any life, and those in the
 * code. */
#ifndef PF_COMPLETE_ORIGINS_H
#define PF_COMPLETE_ORIGINS_H

#include "complete/slot_index.h"
#include "process/link.h"

#define PF_MAX_ORIGINS 64

struct pf_origin {
	const struct pf_call *call;
	float prior;
	bool is_root; /* the caller has none itself */
};

struct pf_origin pf_origin_of(const struct pf_call *call, float prior);

struct pf_origins {
	struct pf_key key;
	float elsewhere;  /* the prior of a call that is not listed */
	float by_pointer; /* the part of that through a pointer */
	size_t count;
	struct pf_origin items[PF_MAX_ORIGINS];
};

/* Kept in `cache`, which must be cleared when the slot index changes. NULL if memory is short. */
const struct pf_origins *pf_origins_of(struct pf_memo *cache, const struct pf_slot_index *slots,
				       const struct pf_scope *scope, struct pf_function *callee);

#endif
