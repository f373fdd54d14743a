/*
 * A second opinion: unwinds a capture with libunwind, as perf's libunwind back end does. It takes
 * only the bytes of each ELF file from the rest of the program, and none of its CFI code. It never
 * guesses: where there is no CFI, it stops and says so. One checker serves one thread.
 */
#ifndef PF_UNWIND_LIBUNWIND_CHECK_H
#define PF_UNWIND_LIBUNWIND_CHECK_H

#include "base/error.h"
#include "unwind/unwind.h"

struct pf_checker;

enum pf_check_end {
	PF_CHECK_ROOT,	     /* the CFI says that the last frame is the outermost */
	PF_CHECK_DUMP,	     /* the dump ends, or PF_MAX_FRAMES is reached */
	PF_CHECK_UNREADABLE, /* the last frame's object is missing, or libunwind finds no CFI in it
			      */
	PF_CHECK_BROKEN,
};

struct pf_checked_stack {
	enum pf_check_end end;
	size_t count; /* at least 1 */
	uint64_t pcs[PF_MAX_FRAMES];
};

/* The first call sets up libunwind, and must return before any other thread makes one. */
struct pf_error *pf_checker_create(struct pf_checker **ret);
void pf_checker_destroy(struct pf_checker *checker);

/* RIP and RSP must be known. All spaces given to one checker are of one recording. */
void pf_checker_unwind(struct pf_checker *checker, const struct pf_space *space,
		       const struct pf_capture *capture, struct pf_checked_stack *ret);

#endif
