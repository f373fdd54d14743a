/*
 * Readable names for addresses. An object's symbols are read when first asked for. Names are
 * interned: they live as long as the pf_symbols, and equal names are the same pointer. They come
 * from files, so whoever prints them escapes them. Thread-safe.
 */
#ifndef PF_CODE_SYMBOLS_H
#define PF_CODE_SYMBOLS_H

#include <stdbool.h>
#include <stdint.h>

#include "code/object.h"

/* A longer name is cut. */
#define PF_SYMBOL_NAME_SIZE 2048

struct pf_symbols;

struct pf_symbol {
	const char *name; /* demangled, without parameters; "malloc@plt" for a stub */
	uint64_t start;
};

struct pf_error *pf_symbols_create(struct pf_symbols **ret);
/* The objects that it has seen must still exist. */
void pf_symbols_destroy(struct pf_symbols *symbols);

bool pf_symbols_find(struct pf_symbols *symbols, struct pf_object *object, uint64_t vaddr,
		     struct pf_symbol *ret);

/* NULL if memory is short. */
const char *pf_symbols_intern(struct pf_symbols *symbols, const char *name);

/* C++ and Rust, both manglings. Any other name is copied, less its symbol version. */
void pf_demangle(const char *name, char ret[PF_SYMBOL_NAME_SIZE]);

#endif
