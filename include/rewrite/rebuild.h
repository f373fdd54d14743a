/* Turns a stack into the registers and dump from which any unwinder finds it. */
#ifndef PF_REWRITE_REBUILD_H
#define PF_REWRITE_REBUILD_H

#include "process/space.h"
#include "repair/stack.h"
#include "unwind/capture.h"

/*
 * Writes recorded->dump_room bytes to ret_dump, which must not overlap the recorded dump; those
 * past ret->dump_len are zero. The record keeps its length and its set of registers.
 *
 * False if the result does not unwind to `stack`, as when a register that it needs is not recorded.
 * The sample must then stay as it is, with PF_REASON_MISSING_REGISTER. Thread-safe.
 */
bool pf_rebuild(const struct pf_space *space, const struct pf_capture *recorded,
		const struct pf_stack *stack, uint8_t *ret_dump, struct pf_capture *ret);

#endif
