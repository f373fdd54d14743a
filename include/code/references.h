/*
 * Who may call a function. Decoding a whole object would take seconds, so this index is made by
 * looking for displacements at every byte. It holds all true references and a few false ones: it
 * only proposes callers, and their summaries have the last word.
 */
#ifndef PF_CODE_REFERENCES_H
#define PF_CODE_REFERENCES_H

#include "code/function.h"

enum pf_reference_kind {
	PF_BY_CALL,
	PF_BY_JUMP,
};

struct pf_referrers {
	struct pf_function *functions; /* all of the object's */
	const uint32_t *indexes;       /* into them, ascending */
	size_t count;
};

/* The functions of its object that call it, or jump to or into it. */
struct pf_referrers pf_function_referrers(const struct pf_function *function,
					  enum pf_reference_kind kind);

/* The functions that call or jump through a GOT slot, PLT stubs among them. */
struct pf_referrers pf_slot_referrers(struct pf_object *object, uint64_t slot,
				      enum pf_reference_kind kind);

/* Whether its object holds or computes a pointer to it. */
bool pf_function_is_address_taken(const struct pf_function *function);

#endif
