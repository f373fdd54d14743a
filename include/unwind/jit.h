/* From a frame in code that has no rows, such as a JIT's, to its caller's. */
#ifndef PF_UNWIND_JIT_H
#define PF_UNWIND_JIT_H

#include "process/space.h"
#include "unwind/step.h"

/* Larger than any frame: an RBP further above RSP than this is no frame pointer. */
#define PF_MAX_FRAME_SIZE (UINT64_C(1) << 14)

enum pf_step_result pf_step_by_rbp(const struct pf_capture *capture, struct pf_registers *regs);

/*
 * For "python -X perf", CPython enters its interpreter through a copy of "sub $8,%rsp; call *%rcx"
 * for each function; later versions push RBP. `callee` is NULL in a leaf. False, with `regs` as
 * they were, if the frame is no such trampoline's.
 */
bool pf_step_over_trampoline(const struct pf_space *space, const struct pf_capture *capture,
			     const struct pf_point *callee, struct pf_registers *regs,
			     enum pf_step_result *ret);

#endif
