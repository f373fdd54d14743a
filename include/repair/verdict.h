/* One reason is given to every precise sample. The summary, JSON and --explain share its words. */
#ifndef PF_REPAIR_VERDICT_H
#define PF_REPAIR_VERDICT_H

enum pf_verdict {
	PF_CONSISTENT,
	PF_REPAIRED,
	PF_BROKEN,
	PF_UNCHECKED,
	PF_VERDICT_COUNT,
};

enum pf_reason {
	/* consistent */
	PF_REASON_SOUND,
	PF_REASON_DUMP_TOO_SMALL,
	PF_REASON_CONTEXT_STACK,
	PF_REASON_FIXED_IBS,
	PF_REASON_LATE_CHAIN,
	PF_REASON_ALREADY_REPAIRED,
	PF_REASON_ALREADY_RESOLVED,
	/* repaired */
	PF_REASON_PUSH_POP,
	PF_REASON_CALL,
	PF_REASON_RET,
	PF_REASON_RSP_ARITHMETIC,
	PF_REASON_FRAME_POINTER,
	PF_REASON_EPILOGUE,
	PF_REASON_STALE_CFI,
	PF_REASON_SKID_IN_FRAME,
	PF_REASON_SKID_CALLED,
	PF_REASON_SKID_RETURNED,
	PF_REASON_SKIPPED_CALLER,
	/* broken */
	PF_REASON_AMBIGUOUS,
	PF_REASON_NO_EXPLANATION,
	PF_REASON_OTHER_STACK,
	PF_REASON_NO_STACK,
	PF_REASON_ALREADY_BROKEN,
	/* unchecked */
	PF_REASON_MISSING_OBJECT,
	PF_REASON_NO_MAPPING,
	PF_REASON_JIT_CODE,
	PF_REASON_NO_CFI,
	PF_REASON_UNDECODABLE,
	PF_REASON_MISSING_REGISTER,
	PF_REASON_UNSUPPORTED_ABI,
	PF_REASON_HOLD_BACK_LIMIT,
	PF_REASON_DISTRUSTED,
	PF_REASON_UNWRITABLE,
	PF_REASON_NO_FRAME_POINTER,
	PF_REASON_COUNT,
};

enum pf_verdict pf_reason_verdict(enum pf_reason reason);

/* JSON keys, such as "repaired" and "push_pop". */
const char *pf_verdict_name(enum pf_verdict verdict);
const char *pf_reason_name(enum pf_reason reason);

/* One sentence, without a full stop. */
const char *pf_reason_meaning(enum pf_reason reason);

#endif
