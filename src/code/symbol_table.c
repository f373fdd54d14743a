#include "code/symbol_table.h"

#include <elf.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "code/bindings.h"
#include "code/elf_symbols.h"
#include "code/summary.h"

static void add_entry(struct pf_symbol_table *table, struct pf_symbol_entry entry)
{
	if (PF_RESERVE(table->entries, table->capacity, table->count + 1))
		table->entries[table->count++] = entry;
}

static void add_symbol(void *table, const struct pf_elf_symbol *symbol)
{
	/* As perf chooses: a sized symbol, then a strong one, then a global one. */
	int preference = 4 * symbol->is_sized + 2 * (symbol->binding != STB_WEAK) +
			 (symbol->binding == STB_GLOBAL);

	add_entry(table, (struct pf_symbol_entry){ .start = symbol->start,
						   .end = symbol->end,
						   .raw_name = symbol->name,
						   .preference = (uint8_t)preference });
}

static int compare_entries(const void *left, const void *right)
{
	const struct pf_symbol_entry *a = left;
	const struct pf_symbol_entry *b = right;

	if (a->start != b->start)
		return PF_COMPARE(a->start, b->start);
	if (a->preference != b->preference)
		return PF_COMPARE(b->preference, a->preference);
	int order = PF_COMPARE(strspn(a->raw_name, "_"), strspn(b->raw_name, "_"));
	if (!order)
		order = PF_COMPARE(strlen(b->raw_name), strlen(a->raw_name));
	return order ? order : strcmp(a->raw_name, b->raw_name);
}

static void sort_and_drop_aliases(struct pf_symbol_table *table)
{
	size_t kept = 0;

	PF_SORT_BY(table->entries, table->count, start, compare_entries);
	for (size_t i = 0; i < table->count; i++) {
		if (!kept || table->entries[kept - 1].start != table->entries[i].start)
			table->entries[kept++] = table->entries[i];
	}
	table->count = kept;
}

/* After the symbol that its slot is bound to, or the resolver that fills it. */
static const char *name_of_stub(const struct pf_symbol_table *table, struct pf_function *stub)
{
	const struct pf_summary *summary = pf_function_summary(stub);

	if (!summary->departure_count || summary->departures[0].target.kind != PF_TARGET_SLOT)
		return NULL;

	uint64_t slot = summary->departures[0].target.vaddr;
	struct pf_pairs resolvers =
		pf_pairs_find(pf_object_bindings(stub->object)->resolver_of_slot, slot);
	const struct pf_symbol_entry *resolver =
		resolvers.count ? pf_symbol_table_find(table, resolvers.items[0].value) : NULL;

	return resolver ? resolver->raw_name : pf_slot_symbol(stub->object, slot);
}

static void add_stubs(struct pf_symbol_table *table, struct pf_object *object)
{
	size_t sorted_count = table->count;
	size_t count;
	struct pf_function *functions = pf_object_functions(object, &count);

	for (struct pf_function *stub = functions; count--; stub++) {
		const struct pf_symbol_table sorted = { .entries = table->entries,
							.count = sorted_count };
		const char *name = stub->is_stub ? name_of_stub(&sorted, stub) : NULL;

		if (name)
			add_entry(table, (struct pf_symbol_entry){ .start = stub->start,
								   .end = stub->start + stub->size,
								   .raw_name = name,
								   .is_plt = true });
	}
}

void pf_symbol_table_init(struct pf_object *object, struct pf_symbol_table *ret)
{
	*ret = (struct pf_symbol_table){ .object = object };
	ret->own = pf_elf_symbols_visit(object, add_symbol, ret);
	ret->debug = pf_elf_symbols_visit(pf_object_debug(object), add_symbol, ret);
	sort_and_drop_aliases(ret);
	add_stubs(ret, object);
	sort_and_drop_aliases(ret);
}

void pf_symbol_table_deinit(struct pf_symbol_table *table)
{
	pf_elf_symbols_end(table->object, table->own);
	pf_elf_symbols_end(pf_object_debug(table->object), table->debug);
	free(table->entries);
}

struct pf_symbol_entry *pf_symbol_table_find(const struct pf_symbol_table *table, uint64_t vaddr)
{
	size_t count = PF_COUNT_UP_TO(table->entries, table->count, start, vaddr);

	return count && vaddr < table->entries[count - 1].end ? &table->entries[count - 1] : NULL;
}
