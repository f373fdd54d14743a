/* What the repair is asked to do with a sample, and what it makes of one. */
#ifndef PF_REPAIR_JUDGEMENT_H
#define PF_REPAIR_JUDGEMENT_H

#include "code/function.h"
#include "deduce/observation.h"
#include "learn/precedents.h"
#include "model/terms.h"
#include "repair/verdict.h"
#include "rewrite/rebuild.h"
#include "unwind/unwind.h"

/*
 * A long skid has a doubtful stack in every third sample, and a wrong repair must be rare among
 * all samples. Where RSP is one step late, only a few in a thousand are doubtful, so less will do.
 */
#define PF_LONG_SKID_CONFIDENCE 0.95
#define PF_ONE_STEP_CONFIDENCE 0.75
#define PF_DEFAULT_MIN_CONFIDENCE (-1.0) /* one of those two */

enum pf_broken_policy {
	PF_BROKEN_GUESS,
	PF_BROKEN_CUT,
	PF_BROKEN_KEEP,
};

struct pf_engine_options {
	double min_confidence;
	enum pf_broken_policy broken;
	bool realign;
};

/* What a sample is to hold in place of its own: a chain, or else registers and a dump. */
struct pf_rewritten {
	size_t chain_count;
	struct pf_capture capture;
	union {
		uint64_t chain[PF_MAX_FRAMES];
		uint8_t dump[PF_DUMP_MAX];
	};
};

#define PF_MAX_DOUBTS 24

struct pf_doubt {
	const struct pf_function *function;
	float chance;	/* that it is among the true callers */
	float untilted; /* the same, but for search/tilt.h */
	bool is_written;
};

struct pf_doubts {
	bool are_known; /* or else any caller may be wrong, as far as the stack may */
	float unlisted; /* the chance of the stacks that those chances leave out */
	size_t count;
	struct pf_doubt items[PF_MAX_DOUBTS];
};

struct pf_judgement {
	enum pf_reason reason;
	bool inferred;	   /* weighed against other stacks, rather than deduced */
	double confidence; /* that the best stack's functions are right; 1 if deduced */
	/* That the stack is right, as recorded and as written; 0 if it is unchecked. */
	double chance_before;
	double chance_after;
	struct pf_doubts doubts;
	bool stops_early;      /* it is sound as far as it goes, but not for want of dump */
	bool starts_elsewhere; /* it is left as the interrupt had it, in another function */
	bool lacks_frame_pointers;
	size_t garbage; /* the entries at the end of its chain that go */
	bool drops_kernel_frames;
	bool was_guessed;     /* by an earlier run, which stated its chance */
	bool needs_statement; /* it stays as it is, and a later run could not find its chance again
			       */
	/* Unless NONE, the sample is to be marked so, and rewritten if `stack` has frames. */
	enum pf_mark mark;
	struct pf_stack stack;
	const struct pf_precedent *lent; /* or NULL; its callers follow the stack, in a chain */
	const struct pf_rewritten *rewritten; /* or NULL; it lasts until the next judgement */
	struct pf_binary *missing;	      /* that is missing, or lacks CFI or frame pointers */
	const struct pf_function *distrusted; /* PF_REASON_DISTRUSTED: whose share would move */
	uint64_t dump_wanted; /* PF_REASON_DUMP_TOO_SMALL: the size that adds a frame */
};

static inline bool pf_judgement_is_guess(const struct pf_judgement *judgement)
{
	return judgement->mark == PF_MARK_BROKEN && !judgement->stack.is_cut;
}

#define PF_HYPOTHESES_SHOWN 8
#define PF_HYPOTHESIS_FRAMES 12

/* One chain of functions, with the likeliest call sites for it. */
struct pf_weighed_stack {
	double probability;
	float terms[PF_TERM_COUNT];
	size_t lost; /* frames that returned during the skid */
	size_t count;
	uint64_t pcs[PF_HYPOTHESIS_FRAMES]; /* the sampled IP, then the first return addresses */
};

struct pf_hypotheses {
	size_t count; /* 0 where nothing was inferred */
	struct pf_weighed_stack items[PF_HYPOTHESES_SHOWN];
};

#endif
