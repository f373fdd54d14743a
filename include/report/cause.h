/* Why one stack does not reach its root. */
#ifndef PF_REPORT_CAUSE_H
#define PF_REPORT_CAUSE_H

#include "report/sample.h"

/* perf shows no more frames unless it is told to, and the kernel follows no more frame pointers. */
#define PF_PERF_MAX_STACK 127

enum pf_cause {
	PF_CAUSE_DUMP_TOO_SMALL,
	PF_CAUSE_OTHER_STACK,
	PF_CAUSE_NO_CFI,
	PF_CAUSE_JIT_CODE,
	PF_CAUSE_MISSING_OBJECT,
	PF_CAUSE_NO_FRAME_POINTER,
	PF_CAUSE_TOO_DEEP,
	PF_CAUSE_BROKEN,
	/* These stop perf, but not --resolve. */
	PF_CAUSE_MOVED_TEXT,
	PF_CAUSE_MAPPED_AS_DATA,
	PF_CAUSE_OLD_MAPPING,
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
	uint64_t cause; /* enum pf_cause */
};

struct pf_ending {
	struct pf_culprit culprit;
	size_t frames;
	bool is_shifted; /* see pf_object_has_shifted_code() */
};

/* False if the sample has no user stack. */
bool pf_ending_of(const struct pf_sample_result *sample, struct pf_ending *ret);

#endif
