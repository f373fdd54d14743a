/* The DWARF operations that turn up in CFI: PLTs, signal frames, realigned and hand-made frames. */
#ifndef PF_UNWIND_EXPRESSION_H
#define PF_UNWIND_EXPRESSION_H

#include "code/cfi.h"
#include "unwind/capture.h"

/* `cfa` is NULL while the CFA itself is evaluated. */
bool pf_evaluate(const struct pf_expression *expression, const struct pf_capture *capture,
		 const struct pf_registers *regs, const uint64_t *cfa, uint64_t *ret);

#endif
