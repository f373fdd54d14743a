/* Turns a stack into the registers and dump from which any unwinder finds it. */
#ifndef PF_REWRITE_REBUILD_H
#define PF_REWRITE_REBUILD_H

#include "process/space.h"
#include "unwind/capture.h"
#include "unwind/stack.h"

enum pf_rebuilt {
	PF_REBUILT_NOT,
	PF_REBUILT_SHORT, /* further up, the result stops before the root and the end of the dump */
	PF_REBUILT_COMPLETE,
};

/*
 * Writes recorded->dump_room bytes to ret_dump, which must not overlap the recorded dump; those
 * past ret->dump_len are zero. The record keeps its length and its set of registers.
 *
 * It fails if the result does not unwind to `stack`, as when a register that it needs is not
 * recorded. The sample must then stay as it is. Thread-safe.
 */
enum pf_rebuilt pf_rebuild(const struct pf_space *space, const struct pf_capture *recorded,
			   const struct pf_stack *stack, uint8_t *ret_dump, struct pf_capture *ret);

#endif
