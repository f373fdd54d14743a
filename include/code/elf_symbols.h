/*
 * The symbols of code in one file: .symtab, or else .dynsym and MiniDebugInfo.
 * A damaged table yields fewer symbols, not an error.
 */
#ifndef PF_CODE_ELF_SYMBOLS_H
#define PF_CODE_ELF_SYMBOLS_H

#include "code/object.h"

struct pf_elf_symbol {
	const char *name;
	uint64_t start;
	uint64_t end; /* its section's, unless it is sized */
	bool is_sized;
	bool is_function; /* else a label */
	int binding;
};

struct pf_elf_symbols;

/* `object` may be NULL. The names last until the result is ended. */
struct pf_elf_symbols *pf_elf_symbols_visit(struct pf_object *object,
					    void (*visit)(void *context,
							  const struct pf_elf_symbol *symbol),
					    void *context);
void pf_elf_symbols_end(struct pf_object *object, struct pf_elf_symbols *symbols);

#endif
