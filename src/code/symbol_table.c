#include "code/symbol_table.h"

#include <elfutils/libdwfl.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "code/bindings.h"
#include "code/flow.h"

static int give_image(Dwfl_Module *module, void **object, const char *name, Dwarf_Addr base,
		      char **ret_path, Elf **ret)
{
	size_t size;
	/* libelf writes to an image only to convert it, which a little-endian host never needs. */
	char *image = (char *)pf_object_image(*object, &size);

	(void)module, (void)name, (void)base, (void)ret_path;
	*ret = elf_memory(image, size);
	return -1;
}

/* The debug file has been found already, and is read as a module of its own. */
static int give_no_debug_file(Dwfl_Module *module, void **object, const char *name, Dwarf_Addr base,
			      const char *path, const char *link, GElf_Word crc, char **ret_path)
{
	(void)module, (void)object, (void)name, (void)base, (void)path, (void)link, (void)crc,
		(void)ret_path;
	return -1;
}

static void add_entry(struct pf_symbol_table *table, struct pf_symbol_entry entry)
{
	if (PF_RESERVE(table->entries, table->capacity, table->count + 1))
		table->entries[table->count++] = entry;
}

/* As perf chooses: a sized symbol, then a strong one, then a global one. */
static uint8_t preference(const GElf_Sym *symbol)
{
	int binding = GELF_ST_BIND(symbol->st_info);

	return (uint8_t)(4 * (symbol->st_size != 0) + 2 * (binding != STB_WEAK) +
			 (binding == STB_GLOBAL));
}

/* `section` is NULL in a file without section headers. */
static void add_symbol(struct pf_symbol_table *table, const char *name, const GElf_Sym *symbol,
		       const GElf_Shdr *section)
{
	int type = GELF_ST_TYPE(symbol->st_info);

	if ((type != STT_FUNC && type != STT_GNU_IFUNC && type != STT_NOTYPE) || !name[0] ||
	    !(section ? section->sh_flags & SHF_EXECINSTR : type != STT_NOTYPE && symbol->st_size))
		return;
	add_entry(table, (struct pf_symbol_entry){
				 .start = symbol->st_value,
				 .end = symbol->st_size ? symbol->st_value + symbol->st_size
							: section->sh_addr + section->sh_size,
				 .raw_name = name,
				 .preference = preference(symbol),
			 });
}

static Dwfl *add_symbols(struct pf_symbol_table *table, const struct pf_object *object)
{
	static const Dwfl_Callbacks callbacks = { .find_elf = give_image,
						  .find_debuginfo = give_no_debug_file };
	Dwfl *session = object ? dwfl_begin(&callbacks) : NULL;
	Dwfl_Module *module = session ? dwfl_report_module(session, "", 0, UINT64_MAX) : NULL;
	void **context;

	if (!module)
		return session;
	dwfl_module_info(module, &context, NULL, NULL, NULL, NULL, NULL, NULL);
	*context = (void *)object;
	for (int i = dwfl_module_getsymtab(module); i-- > 0;) {
		GElf_Shdr section;
		GElf_Sym symbol;
		GElf_Addr address;
		Elf *elf;
		const char *name =
			dwfl_module_getsym_info(module, i, &symbol, &address, NULL, &elf, NULL);

		if (name)
			add_symbol(table, name, &symbol,
				   gelf_getshdr(elf_getscn(elf, symbol.st_shndx), &section));
	}
	return session;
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

	pf_array_sort(table->entries, table->count, sizeof(*table->entries), compare_entries);
	for (size_t i = 0; i < table->count; i++) {
		if (!kept || table->entries[kept - 1].start != table->entries[i].start)
			table->entries[kept++] = table->entries[i];
	}
	table->count = kept;
}

/* After the symbol that its slot is bound to, or the resolver that fills it. */
static const char *name_of_stub(const struct pf_symbol_table *table, struct pf_function *stub)
{
	const struct pf_flow *flow = pf_function_flow(stub);

	if (!flow->departure_count || flow->departures[0].target.kind != PF_TARGET_SLOT)
		return NULL;

	uint64_t slot = flow->departures[0].target.vaddr;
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
	*ret = (struct pf_symbol_table){ 0 };
	ret->own = add_symbols(ret, object);
	ret->debug = add_symbols(ret, pf_object_debug(object));
	sort_and_drop_aliases(ret);
	add_stubs(ret, object);
	sort_and_drop_aliases(ret);
}

void pf_symbol_table_deinit(struct pf_symbol_table *table)
{
	dwfl_end(table->own);
	dwfl_end(table->debug);
	free(table->entries);
}

struct pf_symbol_entry *pf_symbol_table_find(const struct pf_symbol_table *table, uint64_t vaddr)
{
	size_t count = PF_COUNT_UP_TO(table->entries, table->count, start, vaddr);

	return count && vaddr < table->entries[count - 1].end ? &table->entries[count - 1] : NULL;
}
