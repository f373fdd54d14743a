#include "code/symbols.h"

#include PF_DEMANGLE_H
#include <pthread.h>
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/fault.h"
#include "base/hash.h"
#include "code/symbol_table.h"

struct known_object {
	const struct pf_object *object;
	struct pf_symbol_table table;
	UT_hash_handle hh;
};

struct interned {
	UT_hash_handle hh;
	char text[];
};

struct pf_symbols {
	pthread_mutex_t lock;
	struct known_object *objects;
	struct interned *names;
};

struct demangled {
	char *text;
	size_t len;
	jmp_buf full;
};

/* Back-references let a short name expand without end, and libiberty has no way to be stopped. */
static void append(const char *part, size_t len, void *context)
{
	struct demangled *out = context;
	size_t fits = PF_MIN(len, PF_SYMBOL_NAME_SIZE - 1 - out->len);

	memcpy(out->text + out->len, part, fits);
	out->len += fits;
	out->text[out->len] = '\0';
	if (fits < len)
		longjmp(out->full, 1);
}

static bool demangle_with(int (*demangler)(const char *, int, demangle_callbackref, void *),
			  const char *name, char *ret)
{
	struct demangled out = { .text = ret };

	if (setjmp(out.full))
		return true;
	return demangler(name, DMGL_NO_OPTS, append, &out) && out.len;
}

void pf_demangle(const char *name, char ret[PF_SYMBOL_NAME_SIZE])
{
	char plain[PF_SYMBOL_NAME_SIZE];
	size_t len = strcspn(name, "@");

	snprintf(plain, PF_MIN(len + 1, sizeof(plain)), "%s", name);
	/* Rust's older mangling is valid C++ too, but for the hash that it would leave in. */
	if (!demangle_with(rust_demangle_callback, plain, ret) &&
	    !demangle_with(cplus_demangle_v3_callback, plain, ret))
		snprintf(ret, PF_SYMBOL_NAME_SIZE, "%s", plain);
}

struct pf_error *pf_symbols_create(struct pf_symbols **ret)
{
	struct pf_symbols *symbols = calloc(1, sizeof(*symbols));

	if (!symbols)
		return pf_error_no_memory();
	pthread_mutex_init(&symbols->lock, NULL);
	*ret = symbols;
	return NULL;
}

static void destroy_known_object(struct known_object *known)
{
	pf_symbol_table_deinit(&known->table);
	free(known);
}

void pf_symbols_destroy(struct pf_symbols *symbols)
{
	if (!symbols)
		return;
	PF_HASH_DESTROY(symbols->objects, destroy_known_object);
	PF_HASH_DESTROY(symbols->names, free);
	pthread_mutex_destroy(&symbols->lock);
	free(symbols);
}

static const char *intern(struct pf_symbols *symbols, const char *name)
{
	size_t len = strlen(name);
	struct interned *entry;

	HASH_FIND(hh, symbols->names, name, len, entry);
	if (entry)
		return entry->text;
	entry = malloc(sizeof(*entry) + len + 1);
	if (!entry)
		return NULL;
	memcpy(entry->text, name, len + 1);
	HASH_ADD_KEYPTR(hh, symbols->names, entry->text, len, entry);
	if (PF_HASH_ADDED(entry))
		return entry->text;
	free(entry);
	return NULL;
}

const char *pf_symbols_intern(struct pf_symbols *symbols, const char *name)
{
	pthread_mutex_lock(&symbols->lock);
	name = intern(symbols, name);
	pthread_mutex_unlock(&symbols->lock);
	return name;
}

static const struct pf_symbol_table *table_of(struct pf_symbols *symbols, struct pf_object *object)
{
	struct known_object *known;

	HASH_FIND_PTR(symbols->objects, &object, known);
	if (known)
		return &known->table;
	known = calloc(1, sizeof(*known));
	if (!known)
		return NULL;
	known->object = object;
	pf_symbol_table_init(object, &known->table);
	HASH_ADD_PTR(symbols->objects, object, known);
	if (PF_HASH_ADDED(known))
		return &known->table;
	destroy_known_object(known);
	return NULL;
}

static const char *readable_name(struct pf_symbols *symbols, const struct pf_symbol_entry *entry)
{
	char name[PF_SYMBOL_NAME_SIZE + sizeof("@plt")];

	pf_demangle(entry->raw_name, name);
	if (entry->is_plt)
		memcpy(name + strlen(name), "@plt", sizeof("@plt"));
	return intern(symbols, name);
}

bool pf_symbols_find(struct pf_symbols *symbols, struct pf_object *object, uint64_t vaddr,
		     struct pf_symbol *ret)
{
	pf_fault_poll();
	pthread_mutex_lock(&symbols->lock);
	const struct pf_symbol_table *table = table_of(symbols, object);
	struct pf_symbol_entry *entry = table ? pf_symbol_table_find(table, vaddr) : NULL;
	if (entry && !entry->name)
		entry->name = readable_name(symbols, entry);
	*ret = entry ? (struct pf_symbol){ entry->name, entry->start } : (struct pf_symbol){ 0 };
	pthread_mutex_unlock(&symbols->lock);
	pf_fault_poll();
	return ret->name != NULL;
}
