/*
 * One sample, captured at each moment at which some kernel would have taken it. Every recording of
 * a run is made from the same captures, so they differ only in what their regimes say.
 */
#ifndef SIM_SKID_H
#define SIM_SKID_H

#include "task.h"

enum {
	LARGEST_DUMP = 65528
};

enum skid_model {
	SKID_NONE,     /* just before the sampled instruction */
	SKID_ONE_STEP, /* after it, or after the fused pair that it starts */
	SKID_LONG,     /* 1 to 64 instructions later, log-uniform */
	SKID_IBS,      /* as measured on Zen 3 */
	SKID_ZEN4,     /* and on Zen 4 */
	/* Those two as times: stretches of code skid a third to three times as far as usual. */
	SKID_IBS_TIMED,
	SKID_ZEN4_TIMED,
	SKID_MODELS,
};

struct moment {
	unsigned instructions_late;
	struct user_regs_struct registers;
	struct callers callers;
	struct branches branches;
	size_t stack_size;
	uint8_t stack[LARGEST_DUMP];
};

struct capture {
	pid_t pid, tid;
	uint64_t time;
	unsigned longest_skid; /* that was drawn */
	bool has_truth;	       /* the callers of the sampled instruction are known */
	struct instruction instruction;
	struct moment at[SKID_MODELS];
	/* The stack from the SP of SKID_ONE_STEP, as it is at SKID_LONG. */
	uint8_t late_bytes[LARGEST_DUMP];
};

struct skid_plan {
	bool wanted[SKID_MODELS];
	size_t dump_size;
	double moved_share; /* of samples that move on to the next call or return */
	struct random random;
};

/* Both step a stopped thread, and return false if a syscall or a surprise prevents the sample. */
bool skid_choose_instruction(struct skid_plan *plan, struct task *task);
bool skid_capture(struct skid_plan *plan, struct task *task, struct capture *ret);

#endif
