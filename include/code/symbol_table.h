/*
 * The function symbols of one object, by address: its own, its debug file's, and a name for each
 * PLT stub.
 */
#ifndef PF_CODE_SYMBOL_TABLE_H
#define PF_CODE_SYMBOL_TABLE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "code/object.h"

struct pf_symbol_entry {
	uint64_t start;
	uint64_t end;
	const char *raw_name; /* mangled; lives as long as the table */
	const char *name;     /* for the table's user to cache a readable name in */
	uint8_t preference;   /* among aliases, the highest is kept */
	bool is_plt;	      /* a stub that jumps to raw_name */
};

struct pf_symbol_table {
	struct pf_symbol_entry *entries; /* sorted, with distinct starts */
	size_t count, capacity;
	struct pf_object *object;
	struct pf_elf_symbols *own, *debug; /* they hold the names */
};

void pf_symbol_table_init(struct pf_object *object, struct pf_symbol_table *ret);
void pf_symbol_table_deinit(struct pf_symbol_table *table);

struct pf_symbol_entry *pf_symbol_table_find(const struct pf_symbol_table *table, uint64_t vaddr);

#endif
