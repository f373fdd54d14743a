/*
 * Where Go's stacks end, which its CFI does not say.
 *
 * A goroutine starts with a return address into runtime.goexit that no call has pushed. The
 * routines that move to the system stack load RSP, and their CFI goes on as if they had not. Some
 * leave the goroutine for good (mcall, morestack). Others come back to it (systemstack,
 * asmcgocall), so their callers are on its stack.
 */
#ifndef PF_CODE_GO_H
#define PF_CODE_GO_H

#include "code/function.h"

enum pf_go_frame {
	PF_GO_ORDINARY,
	PF_GO_ROOT,
	PF_GO_SWITCHED,
};

/* The function must be one of Go's own. */
enum pf_go_frame pf_go_frame_at(const struct pf_function *function, uint64_t vaddr);

#endif
