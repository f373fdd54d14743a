/* Why one stack does not reach its root. */
#ifndef PF_REPORT_CAUSE_H
#define PF_REPORT_CAUSE_H

#include "deduce/chain.h"
#include "report/language.h"
#include "report/sample.h"

enum pf_cause {
	PF_CAUSE_DUMP_TOO_SMALL,
	PF_CAUSE_OTHER_STACK,
	PF_CAUSE_NO_CFI,
	PF_CAUSE_JIT_CODE,
	PF_CAUSE_MISSING_OBJECT,
	PF_CAUSE_NO_MAPPING,
	PF_CAUSE_NO_FRAME_POINTER,
	PF_CAUSE_TOO_DEEP,
	PF_CAUSE_NO_STACK,
	PF_CAUSE_UNSUPPORTED_ABI,
	PF_CAUSE_BROKEN,
	/* These stop perf alone; see report/obstacle.h. */
	PF_CAUSE_JIT_FRAMES,
	PF_CAUSE_EPILOGUE,
	PF_CAUSE_MOVED_TEXT,
	PF_CAUSE_OUT_OF_REACH,
	PF_CAUSE_MAPPED_AS_DATA,
	PF_CAUSE_OLD_MAPPING,
	PF_CAUSE_REUSED_ADDRESS,
	PF_CAUSE_SHIFTED_CODE,
	PF_CAUSE_DEBUG_FRAME_ONLY,
	PF_CAUSE_NO_FRAME_INDEX,
	PF_CAUSE_COUNT,
	PF_CAUSE_NONE = PF_CAUSE_COUNT,
};

/* The code at fault. Any of its members may be 0. */
struct pf_culprit {
	struct pf_binary *binary;
	struct pf_object *object;
	uint64_t vaddr;
	uint32_t cause;	       /* enum pf_cause; it is hashed, so it has no padding */
	uint32_t jit_language; /* enum pf_language */
};

struct pf_ending {
	struct pf_culprit culprit;
	size_t frames;
};

/* False if the sample is not one that should have a user stack, or that cannot be told. */
bool pf_ending_of(const struct pf_sample_result *sample, struct pf_ending *ret);

#endif
