/* Whether a word is a return address, and whether its call can have led to a given function. */
#ifndef PF_DEDUCE_RETURNS_H
#define PF_DEDUCE_RETURNS_H

#include "code/summary.h"
#include "process/link.h"
#include "unwind/unwind.h"

enum pf_return_kind {
	PF_RETURN_TO_CALL,
	PF_RETURN_TO_START,  /* of a signal handler's frames, or of a context's */
	PF_RETURN_TO_OPAQUE, /* code that is missing or has no CFI */
	PF_RETURN_UNREAD,    /* it lies past the dump */
};

struct pf_return {
	enum pf_return_kind kind;
	uint64_t address;
	const struct pf_region *region;
	const struct pf_call *call; /* or NULL */
	const struct pf_row *row;   /* or NULL */
};

/* False if the word cannot be a return address. */
bool pf_return_from_word(const struct pf_space *space, uint64_t word, struct pf_return *ret);

/* The offset in the dump of the first from `offset` on; if there is none, past its last word. */
uint64_t pf_next_return(const struct pf_space *space, const struct pf_capture *capture,
			uint64_t offset, struct pf_return *ret);

/* Both are for opaque code. A word that is known to follow no call is mostly a pointer to data. */
bool pf_follows_no_call(const struct pf_return *to);
bool pf_follows_call_of(const struct pf_scope *scope, const struct pf_return *to,
			const struct pf_function *callee);

/* Where the call returns to in this address space, or 0. */
uint64_t pf_return_address_of(const struct pf_space *space, const struct pf_call *call);

enum pf_fit {
	PF_FIT_NO_REGISTER,
	PF_FIT_NOT_CODE,   /* the return address is not in code */
	PF_FIT_NOT_CALL,   /* it follows no call */
	PF_FIT_OTHER_CALL, /* it follows a call that cannot lead to this function */
	PF_FIT_UNTESTED, /* there is none, or it is past the dump or in code that cannot be read */
	PF_FIT_POSSIBLE, /* it follows an indirect call */
	PF_FIT_CERTAIN,
};

enum pf_fit pf_fit_of_return(const struct pf_scope *scope, const struct pf_space *space,
			     uint64_t address, struct pf_function *callee);

/*
 * How many of the calls cannot lead to the frame below them; it stops at `most`. The frame on
 * either side of such a call may be stale, so the calls next to it count too if they could lead
 * anywhere.
 */
size_t pf_disagreeing_calls(const struct pf_scope *scope, const struct pf_space *space,
			    const struct pf_backtrace *backtrace, size_t most);

#endif
