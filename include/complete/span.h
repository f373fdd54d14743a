/*
 * The frames between a junction that no sample has seen and one that some have, from the code.
 *
 * Each call fixes the size of its frame, and so where the next return address lies. Chains of calls
 * are followed upwards in the order of those addresses. One that ends on a seen junction is
 * confirmed, one that passes the root is refuted, and what is not followed counts for little.
 */
#ifndef PF_COMPLETE_SPAN_H
#define PF_COMPLETE_SPAN_H

#include "complete/origins.h"
#include "unwind/unwind.h"

/* Frames are added for as long as all of them together are this likely. */
#define PF_COMPLETION_CONFIDENCE 0.9F

struct pf_span_frame {
	const struct pf_call *call;
	uint64_t next_slot; /* 0 at a root, or if unknown */
	float chance;	    /* of its function, given those before it */
	bool is_root;
};

struct pf_span {
	struct pf_key key;
	size_t count;
	struct pf_span_frame frames[];
};

/* One thread's room to search in. */
struct pf_span_search;

struct pf_span_search *pf_span_search_create(void);

struct pf_span_start {
	const struct pf_slot_index *slots;
	struct pf_memo *cache; /* see complete/origins.h */
	const struct pf_scope *scope;
	uint64_t life;
	struct pf_function *function;
	uint64_t slot; /* of its return address; or below that, unless exact */
	bool is_exact;
};

/* NULL if memory is short. */
const struct pf_span *pf_span_from(struct pf_span_search *search,
				   const struct pf_span_start *start);

#endif
