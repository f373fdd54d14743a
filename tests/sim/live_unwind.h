/*
 * Seeds the shadow stack of a thread that was stopped in mid-run, by unwinding the live process
 * with libunwind. An unwind counts only if the leaf has CFI, every return address follows a call,
 * and it ends at a root or at makecontext()'s trampoline. Otherwise the caller steps on and asks
 * again.
 */
#ifndef SIM_LIVE_UNWIND_H
#define SIM_LIVE_UNWIND_H

#include "task.h"

bool live_unwind(struct task *task);
void live_unwind_forget(struct space *space);

#endif
