/*
 * The callers of a Go function, from the table that Go's runtime makes its own tracebacks with.
 *
 * A stack ends at runtime.goexit, whose return address no call has pushed, or at a function that is
 * marked as loading RSP (runtime.systemstack, runtime.morestack) and is past its first load: the
 * callers of that one are on another stack.
 */
#ifndef SIM_GO_UNWIND_H
#define SIM_GO_UNWIND_H

#include "task.h"

/* Whether the thread is stopped in a program built by Go 1.18 or later. */
bool go_is_running(struct task *task);

/* Sets task->callers. False, with those untouched, inside such a function. */
bool go_unwind(struct task *task);

/* For other code that Go has called: forgets the callers above such a function. */
void go_end_callers_at_switch(struct task *task);

#endif
