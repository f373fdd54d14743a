/*
 * Where Go's stacks end, which its CFI does not say.
 *
 * A goroutine starts with a return address into runtime.goexit that no call has pushed. The
 * routines that move to the system stack (systemstack, morestack, mcall, asmcgocall) load RSP, and
 * their CFI goes on as if they had not: their callers are on the other stack.
 */
#ifndef PF_CODE_GO_H
#define PF_CODE_GO_H

#include "code/function.h"

/* The function must be one of Go's own. */
bool pf_go_is_root(const struct pf_function *function, uint64_t vaddr);

#endif
