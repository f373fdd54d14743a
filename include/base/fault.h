/*
 * Faults of the machine that must not become answers.
 *
 * The caches of code, and libelf and libdw below them, say "unknown" when memory or descriptors run
 * out, and what they say is kept and shared between threads. So each thread looks at errno after
 * each piece of work, and a shortage is remembered for the whole process. A run checks for one
 * before each sample, and before it publishes anything.
 *
 * A cache that cannot keep its results would work them out again at every use. So after a fault,
 * those that build on other caches say "unknown" at once.
 */
#ifndef PF_BASE_FAULT_H
#define PF_BASE_FAULT_H

#include <stdbool.h>

#include "base/error.h"

/* Remembers a shortage that errno shows. Call it before a system call that may replace errno. */
void pf_fault_poll(void);

/* A page of a mapped file has gone. Async-signal-safe. */
void pf_fault_note_lost_page(void);

/* Polls, and says whether there has been a fault on any thread. */
bool pf_fault_is_noted(void);

/* The same, for a shortage of memory alone. Async-signal-safe. */
bool pf_fault_lacks_memory(void);

/* Polls, and gives the error for it; or NULL. */
struct pf_error *pf_fault_check(void);

/* Forgets it. True if there was one: all that has been cached must then be dropped. */
bool pf_fault_clear(void);

/* Grows the main thread's stack to all that a run needs: later, a failure would be a SIGSEGV. */
struct pf_error *pf_fault_reserve_stack(void);

#endif
