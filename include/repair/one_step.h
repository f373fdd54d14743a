/*
 * Finds the sampled frame from registers that are one instruction late. Such registers are the true
 * state at the next instruction, so its CFI row gives the frame, whatever the sampled one did. A
 * call is undone by hand; a ret loses its return address, which only inference can bring back.
 */
#ifndef PF_REPAIR_ONE_STEP_H
#define PF_REPAIR_ONE_STEP_H

#include "process/link.h"
#include "repair/leaf.h"
#include "unwind/unwind.h"

enum pf_fit {
	PF_FIT_NO_REGISTER,
	PF_FIT_NOT_CODE,   /* the return address is not in code */
	PF_FIT_NOT_CALL,   /* it follows no call */
	PF_FIT_OTHER_CALL, /* it follows a call that cannot lead to this function */
	PF_FIT_UNTESTED, /* there is none, or it is past the dump or in code that cannot be read */
	PF_FIT_POSSIBLE, /* it follows an indirect call */
	PF_FIT_CERTAIN,
};

struct pf_deduction {
	enum pf_fit fit;
	struct pf_registers caller; /* RSP is the CFA, if known */
	bool has_run;		    /* the sampled instruction */
	bool is_root;
	bool is_stale; /* the CFI was wrong, and the instructions were right */
};

/* The registers are from just after the instruction, which is no ret. */
void pf_deduce_after(const struct pf_scope *scope, const struct pf_observation *observation,
		     const struct pf_leaf *leaf, struct pf_deduction *ret);

/* The registers are from just before the instruction. */
void pf_deduce_before(const struct pf_scope *scope, const struct pf_observation *observation,
		      const struct pf_leaf *leaf, struct pf_deduction *ret);

/* If the instruction is the ret of a signal handler, which leaves RSP at the kernel's ucontext. */
bool pf_deduce_signal_return(const struct pf_observation *observation, struct pf_deduction *ret);

enum pf_fit pf_fit_of_return(const struct pf_scope *scope, const struct pf_space *space,
			     uint64_t address, struct pf_function *callee);

/*
 * How many of the calls cannot lead to the frame below them, up to `most`. The frame that makes
 * such a call may be stale, so the next call counts too unless it surely leads there.
 */
size_t pf_disagreeing_calls(const struct pf_scope *scope, const struct pf_space *space,
			    const struct pf_backtrace *backtrace, size_t most);

/* Whether the instruction may change where its row finds the frame. */
bool pf_leaf_moves_frame(const struct pf_leaf *leaf);

/* Why a stack that differs from the deduced one did so. */
enum pf_reason pf_deduction_reason(const struct pf_leaf *leaf, const struct pf_deduction *deduction,
				   bool is_same_frame);

#endif
