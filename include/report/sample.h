/* What became of one sample. Nothing that it points to is kept past the call that takes it. */
#ifndef PF_REPORT_SAMPLE_H
#define PF_REPORT_SAMPLE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "complete/completer.h"
#include "process/space.h"
#include "repair/engine.h"
#include "unwind/capture.h"

/* A sample as recorded, and as written. */
enum pf_side {
	PF_BEFORE,
	PF_AFTER,
	PF_SIDE_COUNT,
};

struct pf_sample_id {
	uint64_t offset; /* of the record, as --explain takes it */
	uint64_t time;	 /* ns, or 0 */
	uint32_t pid;
	uint32_t tid;
};

enum pf_resolution {
	PF_RESOLUTION_NONE,	 /* not asked for, not needed, or there is no dump */
	PF_RESOLUTION_RESOLVED,	 /* the dump became a callchain */
	PF_RESOLUTION_KEPT_DUMP, /* a reader, or a later run, may get more frames from it */
	PF_RESOLUTION_LOST_DUMP, /* and it went all the same */
};

/* The entries of a callchain that are in one mode, leaf first, 8 bytes each. */
struct pf_chain_part {
	const uint8_t *entries;
	size_t count;
};

struct pf_sample_result {
	struct pf_sample_id id;
	uint32_t event;
	uint64_t ip;
	uint64_t period;
	bool in_kernel;
	bool has_dump;	/* as recorded, dyn_size is not 0 */
	bool is_framed; /* its chain is of frame pointers */
	bool has_data_address;
	bool is_32_bit;
	bool was_whole;	    /* an earlier run resolved it down to its root */
	bool was_completed; /* or tried to */
	uint64_t weight;    /* how many samples it stands for in the diagnosis */
	enum pf_resolution resolution;
	struct pf_binary *resolution_needs; /* the missing binary that it stops at, or NULL */

	/* NULL unless the sample counts as precise. Its reason is the final one. */
	const struct pf_judgement *judgement;
	const struct pf_hypotheses *hypotheses; /* if pf_report_selects() it, else NULL */

	/* These are needed for precise samples, and for all if pf_report_wants_stacks(). */
	const struct pf_space *space;	 /* NULL for a guest or another architecture */
	const char *comm;		 /* pf_view_comm(), or NULL */
	const struct pf_capture *before; /* NULL without 64-bit user registers */
	const struct pf_capture *after;	 /* NULL unless repaired, cut or guessed */
	/* The dump as written, unwound and completed; NULL unless it has a weight or is resolved.
	 */
	const struct pf_backtrace *written;
	bool needs_popped; /* see pf_unwind_with_popped() */
	struct pf_completion completion;
	/* In user mode. After is empty unless the chain itself was repaired, cut or guessed. */
	struct pf_chain_part chains[PF_SIDE_COUNT];
	struct pf_chain_part kernel_chain;
};

/* What it weighs in a share: never 0, and so little that sums of them do not wrap. */
static inline uint64_t pf_sample_period(const struct pf_sample_result *sample)
{
	return PF_MIN(PF_MAX(sample->period, 1), UINT32_MAX);
}

static inline size_t pf_sample_added_frames(const struct pf_sample_result *sample)
{
	return sample->completion.joined + sample->completion.inferred;
}

static inline bool pf_sample_becomes_chain(const struct pf_sample_result *sample)
{
	return sample->resolution == PF_RESOLUTION_RESOLVED ||
	       sample->resolution == PF_RESOLUTION_LOST_DUMP;
}

/* `capture` is the sample's, before or after. */
static inline bool pf_sample_can_unwind(const struct pf_sample_result *sample,
					const struct pf_capture *capture)
{
	return sample->space && capture && pf_capture_can_unwind(capture);
}

#endif
