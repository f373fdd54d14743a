#include "repair/verdict.h"

static const struct {
	enum pf_verdict verdict;
	const char *name;
	const char *meaning;
} reasons[PF_REASON_COUNT] = {
#define REASON(id, verdict, name, meaning) [PF_REASON_##id] = { PF_##verdict, name, meaning }
	REASON(SOUND, CONSISTENT, "sound", "the stack unwinds properly as recorded"),
	REASON(DUMP_TOO_SMALL, CONSISTENT, "dump_too_small",
	       "the stack is right as far as it goes, but the dump ends before its root"),
	REASON(CONTEXT_STACK, CONSISTENT, "context_stack",
	       "the stack is a coroutine's, and rightly ends where that started"),
	REASON(FIXED_IBS, CONSISTENT, "fixed_ibs",
	       "this kernel records the interrupt's own IP with the stack, so the two agree"),
	REASON(LATE_CHAIN, CONSISTENT, "late_chain",
	       "the chain of frame pointers is the interrupt's, and is left as it is"),
	REASON(ALREADY_REPAIRED, CONSISTENT, "already_repaired", "an earlier run repaired it"),
	REASON(ALREADY_RESOLVED, CONSISTENT, "already_resolved",
	       "an earlier run found it sound, and replaced its dump by a callchain"),
	REASON(PUSH_POP, REPAIRED, "push_pop", "the sampled push or pop had already moved RSP"),
	REASON(CALL, REPAIRED, "call",
	       "the sampled call or jump had already entered another function"),
	REASON(RET, REPAIRED, "ret", "the sampled ret had already taken its return address"),
	REASON(RSP_ARITHMETIC, REPAIRED, "rsp_arithmetic",
	       "the sampled instruction had already changed RSP"),
	REASON(FRAME_POINTER, REPAIRED, "frame_pointer",
	       "the sampled instruction had already changed the register that locates the frame"),
	REASON(EPILOGUE, REPAIRED, "epilogue",
	       "RBP was already popped, but the CFI still looks for it below RSP"),
	REASON(STALE_CFI, REPAIRED, "stale_cfi",
	       "the CFI does not describe the frame at the sampled instruction"),
	REASON(SKID_IN_FRAME, REPAIRED, "skid_in_frame",
	       "the sampled function changed its frame before the interrupt"),
	REASON(SKID_CALLED, REPAIRED, "skid_called",
	       "the sampled function called another before the interrupt"),
	REASON(SKID_RETURNED, REPAIRED, "skid_returned",
	       "the sampled function returned before the interrupt"),
	REASON(SKIPPED_CALLER, REPAIRED, "skipped_caller",
	       "RBP was still the caller's at the interrupt, so the chain left the caller out"),
	REASON(GARBAGE, REPAIRED, "garbage",
	       "the chain held entries that were not the sample's, and they were cut"),
	REASON(KERNEL_FRAMES, REPAIRED, "kernel_frames",
	       "the interrupt fell in the kernel, whose frames were taken off"),
	REASON(AMBIGUOUS, BROKEN, "ambiguous", "several stacks fit, and none is likely enough"),
	REASON(NO_EXPLANATION, BROKEN, "no_explanation",
	       "no path leads from the sampled instruction to the recorded stack"),
	REASON(OTHER_STACK, BROKEN, "other_stack",
	       "the sampled function switched to another stack before the interrupt"),
	REASON(NO_STACK, BROKEN, "no_stack", "the kernel recorded no user stack"),
	REASON(WRONG_CHAIN, BROKEN, "wrong_chain",
	       "the chain starts in another function, skips a caller or holds garbage"),
	REASON(ALREADY_BROKEN, BROKEN, "already_broken",
	       "an earlier run cut or guessed it, or left it in doubt"),
	REASON(MISSING_OBJECT, UNCHECKED, "missing_object",
	       "a binary that the decision needs is missing, or is not the recorded one"),
	REASON(NO_MAPPING, UNCHECKED, "no_mapping", "the recording has no mapping for the IP"),
	REASON(JIT_CODE, UNCHECKED, "jit_code", "the decision needs JIT code, which has no CFI"),
	REASON(NO_CFI, UNCHECKED, "no_cfi", "the decision needs code that has no CFI"),
	REASON(UNDECODABLE, UNCHECKED, "undecodable", "the sampled instruction does not decode"),
	REASON(MISSING_REGISTER, UNCHECKED, "missing_register",
	       "a register that the decision needs was not recorded"),
	REASON(UNSUPPORTED_ABI, UNCHECKED, "unsupported_abi",
	       "the task is not 64-bit x86, or the sample's layout is not known"),
	REASON(HOLD_BACK_LIMIT, UNCHECKED, "hold_back_limit",
	       "the pipe could not be held back until the sample's mappings were certain"),
	REASON(DISTRUSTED, UNCHECKED, "distrusted",
	       "the repair would take a caller's share far from its share at the interrupts"),
	REASON(UNWRITABLE, UNCHECKED, "unwritable",
	       "no registers and dump make a reader find its stack"),
	REASON(NO_FRAME_POINTER, UNCHECKED, "no_frame_pointer",
	       "the chain passes through code that keeps no frame pointer"),
#undef REASON
};

enum pf_verdict pf_reason_verdict(enum pf_reason reason)
{
	return reasons[reason].verdict;
}

const char *pf_verdict_name(enum pf_verdict verdict)
{
	static const char *const names[PF_VERDICT_COUNT] = { "consistent", "repaired", "broken",
							     "unchecked" };

	return names[verdict];
}

const char *pf_reason_name(enum pf_reason reason)
{
	return reasons[reason].name;
}

const char *pf_reason_meaning(enum pf_reason reason)
{
	return reasons[reason].meaning;
}
