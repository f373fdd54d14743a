/* The stack that a sample unwinds to as it is. No search may overlook it. */
#ifndef PF_MODEL_RECORDED_H
#define PF_MODEL_RECORDED_H

#include "unwind/unwind.h"

struct pf_recorded {
	const struct pf_backtrace *backtrace;
	/* It goes to the root or to the end of the dump, and each call can lead to the frame below.
	 */
	bool is_coherent;
	/* The same but for one call, as in patched code. A stale frame spoils two. */
	bool is_nearly_coherent;
};

/* Where the return address of a frame is; 0 past the last. */
static inline uint64_t pf_recorded_slot(const struct pf_recorded *recorded, size_t frame)
{
	const struct pf_backtrace *backtrace = recorded->backtrace;

	return frame + 1 < backtrace->count ? backtrace->frames[frame + 1].sp - PF_WORD : 0;
}

#endif
