/* Unwinds a capture by the CFI as it stands, and as unwind/jit.h says where there is none. */
#ifndef PF_UNWIND_UNWIND_H
#define PF_UNWIND_UNWIND_H

#include <stddef.h>
#include <stdint.h>

#include "code/point.h"
#include "process/space.h"
#include "unwind/capture.h"

#define PF_MAX_FRAMES 1024

struct pf_frame {
	uint64_t pc;
	uint64_t sp;
	/* pc is a return address, so the call is at pc - 1. Not so in a leaf or after a signal. */
	bool is_return;
	struct pf_point *point; /* NULL where there is no CFI */
};

/* Of an entry in a callchain, which has no RSP. */
static inline struct pf_frame pf_frame_at(const struct pf_space *space, uint64_t pc, bool is_return)
{
	const struct pf_region *region = pf_space_find(space, pc - is_return);

	return (struct pf_frame){ pc, 0, is_return,
				  region && region->object
					  ? pf_point_at(region->object,
							pc - is_return - region->bias)
					  : NULL };
}

enum pf_unwind_end {
	PF_END_ROOT, /* the outermost frame of a thread or a context */
	PF_END_DUMP, /* the next return address lies past the dump, or PF_MAX_FRAMES is reached */
	PF_END_MISSING,	  /* the last frame is in an object that is not available */
	PF_END_NO_CFI,	  /* the last frame is in code without CFI, and RBP leads nowhere */
	PF_END_REGISTER,  /* the CFI needs a register that is not recorded, or is saved below RSP */
	PF_END_ELSEWHERE, /* the last frame, or its caller, is on another stack */
	PF_END_BROKEN,	  /* the next return address is not in code */
};

struct pf_backtrace {
	enum pf_unwind_end end;
	uint64_t reach;	 /* PF_END_DUMP: the dump length that the next frame needs */
	uint64_t slot;	 /* of the return address that could not be read, or 0 */
	uint64_t stray;	 /* PF_END_BROKEN: the return address that is in no region, or 0 */
	size_t count;	 /* at least 1: frames[0] is the leaf */
	bool has_rbp;	 /* in the last frame */
	bool is_context; /* PF_END_ROOT: the root is a coroutine's */
	struct pf_frame frames[PF_MAX_FRAMES];
};

/* It goes as far as the dump allows. */
static inline bool pf_backtrace_is_complete(const struct pf_backtrace *backtrace)
{
	return backtrace->end == PF_END_ROOT || backtrace->end == PF_END_DUMP ||
	       backtrace->end == PF_END_ELSEWHERE;
}

/*
 * The next return address lies past the dump, by the CFI or by the RBP of JIT code. The latter is
 * not complete, as nothing says that this RBP is a frame pointer.
 */
bool pf_backtrace_outruns_dump(const struct pf_space *space, const struct pf_backtrace *backtrace);

/* Thread-safe. RIP and RSP must be known. Every frame but the leaf lies in a region. */
void pf_unwind(const struct pf_space *space, const struct pf_capture *capture,
	       struct pf_backtrace *ret);

/* The same, but that a register which an epilogue has popped keeps its value, as in samply. */
void pf_unwind_with_popped(const struct pf_space *space, const struct pf_capture *capture,
			   struct pf_backtrace *ret);

/* The same from a frame further up, whose registers are `regs`; its RIP is a return address. */
void pf_unwind_from(const struct pf_space *space, const struct pf_capture *capture,
		    const struct pf_registers *regs, struct pf_backtrace *ret);

#endif
