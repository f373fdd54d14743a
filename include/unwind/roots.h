/* The outermost frames that no CFI marks: of a process, and of a coroutine. */
#ifndef PF_UNWIND_ROOTS_H
#define PF_UNWIND_ROOTS_H

#include "process/space.h"

/* Whether the address is in the code that a process starts with. */
bool pf_is_process_root(const struct pf_region *region, uint64_t address);

/* Whether the address, found as a return address, is where a coroutine's stack starts. */
bool pf_is_context_root(const struct pf_region *region, uint64_t address);

#endif
