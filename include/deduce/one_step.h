/*
 * Finds the sampled frame from registers that are one instruction late. Such registers are the true
 * state at the next instruction, so its CFI row gives the frame, whatever the sampled one did. A
 * call is undone by hand; a ret loses its return address, which only inference can bring back.
 */
#ifndef PF_DEDUCE_ONE_STEP_H
#define PF_DEDUCE_ONE_STEP_H

#include "deduce/leaf.h"
#include "deduce/returns.h"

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

/* If a signal handler has returned, which leaves RSP at the kernel's ucontext. */
bool pf_deduce_signal_return(const struct pf_observation *observation, struct pf_deduction *ret);

/* Whether the backtrace's first caller is the deduced one. */
static inline bool pf_deduction_is_first_caller(const struct pf_deduction *deduction,
						const struct pf_backtrace *backtrace)
{
	return backtrace->count > 1 && backtrace->frames[1].sp == deduction->caller.value[PF_RSP] &&
	       backtrace->frames[1].pc == deduction->caller.value[PF_RIP];
}

/* Whether the instruction may change where its row finds the frame. */
bool pf_leaf_moves_frame(const struct pf_leaf *leaf);

#endif
