/*
 * The self-test's program, and where it runs. It maps its own code many times, a stride apart, and
 * each calling context uses a copy of its own. So the copy that an IP lies in names its callers.
 *
 * It has no C library and a stack of its own: a recording of it needs no other file, and holds
 * nothing of the environment.
 */
#ifndef PF_WORKLOAD_ARENA_H
#define PF_WORKLOAD_ARENA_H

#include <stdint.h>

/* No count or time is likely to look like an address here. */
#define PF_ARENA UINT64_C(0x5a5a00000000)
/* An odd number of pages, so that the copies spread over the sets of the TLB. */
#define PF_STRIDE (UINT64_C(7) << 12)
#define PF_MAX_COPIES 512
#define PF_STACK_TOP (PF_ARENA - (UINT64_C(1) << 32))

/* How often a function may be on one stack. */
#define PF_MAX_RECURSION 4

/*
 * The program's first argument names a file of these. The nth makes one call lead to copy n + 1. A
 * tail call stays in its copy, as it changes no caller. A copy makes at most one indirect call.
 */
struct pf_redirection {
	uint32_t copy;
	uint32_t return_vaddr;
	uint32_t is_indirect;
};

#endif
