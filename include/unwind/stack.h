/*
 * The stack at the sampled instruction: a few frames that must be laid out anew, on top of a part
 * of the dump that is kept as it is.
 */
#ifndef PF_UNWIND_STACK_H
#define PF_UNWIND_STACK_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "unwind/capture.h"

/* The most frames that may return during one skid. */
#define PF_MAX_LOST 32

struct pf_stack_frame {
	uint64_t pc; /* the sampled IP in the leaf, then return addresses */
	uint64_t cfa;
};

struct pf_stack {
	size_t count;				       /* at least 1 */
	struct pf_stack_frame frames[PF_MAX_LOST + 2]; /* a chain may also have skipped one */
	/* The last frame's caller. Its RIP is unknown if that lies past the dump. */
	struct pf_registers caller;
	size_t kept_entry; /* in place of that, the entry from which a chain is kept */
	/* Nothing is known past the last frame's pc; `caller` and the CFAs mean nothing. */
	bool is_cut;
	bool is_lent; /* it is whole, and the dump is of another stack */
	/* Calls (negative: returns) made during the skid, net; the shadow stack moved by as many.
	 */
	int32_t net_calls;
};

#endif
