/*
 * What the dynamic linker would put in an object's GOT, and what the object offers to others.
 *
 * A name is the hash of a symbol. A slot that is bound within its object gets a name of its own
 * making, so that all slots are looked up alike. An IFUNC stands for every function that its
 * resolver may return.
 */
#ifndef PF_CODE_BINDINGS_H
#define PF_CODE_BINDINGS_H

#include "code/pairs.h"

struct pf_object;

struct pf_bindings {
	struct pf_pairs name_of_slot;
	struct pf_pairs slots_of_name;
	struct pf_pairs vaddrs_of_name;
	struct pf_pairs names_of_vaddr;
	struct pf_pairs resolver_of_slot; /* where no symbol is involved */
	struct pf_pairs string_of_slot;	  /* an offset in section `strings` */
	size_t strings;
};

/* Never NULL. */
const struct pf_bindings *pf_object_bindings(struct pf_object *object);

/* The vaddr of a function that it offers to others, or 0. */
uint64_t pf_object_export(struct pf_object *object, const char *symbol);

/* The text of the symbol that the slot is bound to, or NULL. */
const char *pf_slot_symbol(struct pf_object *object, uint64_t slot);

#endif
