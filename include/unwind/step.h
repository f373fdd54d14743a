/* From one frame's registers to its caller's, by one CFI row. */
#ifndef PF_UNWIND_STEP_H
#define PF_UNWIND_STEP_H

#include "code/cfi.h"
#include "unwind/capture.h"

/* CFI still points below RSP for a register that has been popped. What is its value then? */
enum pf_popped {
	PF_POPPED_IS_LOST, /* as perf has it */
	PF_POPPED_IS_LIVE, /* as it is */
};

enum pf_step_result {
	PF_STEP_OK,
	PF_STEP_ROOT,
	PF_STEP_PAST_DUMP, /* RSP is the CFA, if that could be found; RIP is unknown */
	PF_STEP_NO_REGISTER,
	PF_STEP_NONSENSE,
};

/* Memory comes from the capture; `regs` are replaced by the caller's. */
enum pf_step_result pf_step(const struct pf_row *row, const struct pf_capture *capture,
			    enum pf_popped popped, struct pf_registers *regs);

#endif
