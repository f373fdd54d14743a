#include "code/elf_symbols.h"

#include <elfutils/libdwfl.h>
#include <stdlib.h>

#include "base/fault.h"
#include "code/mini_debug_info.h"
#include "code/object_private.h"

struct pf_elf_symbols {
	Dwfl *session;
	struct pf_mini_debug_info mini;
	void (*visit)(void *context, const struct pf_elf_symbol *symbol);
	void *context;
};

static int give_image(Dwfl_Module *module, void **elf, const char *name, Dwarf_Addr base,
		      char **ret_path, Elf **ret)
{
	(void)module, (void)name, (void)base, (void)ret_path;
	/* One more reference to it. */
	*ret = elf_begin(-1, ELF_C_READ_MMAP, *elf);
	return -1;
}

/* The debug file has been found already, and is read as a module of its own. */
static int give_no_debug_file(Dwfl_Module *module, void **elf, const char *name, Dwarf_Addr base,
			      const char *path, const char *link, GElf_Word crc, char **ret_path)
{
	(void)module, (void)elf, (void)name, (void)base, (void)path, (void)link, (void)crc,
		(void)ret_path;
	/* libdwfl clears errno next. */
	pf_fault_poll();
	return -1;
}

static bool read_symbol(Dwfl_Module *module, int index, struct pf_elf_symbol *ret)
{
	GElf_Shdr header;
	GElf_Sym symbol;
	GElf_Addr address;
	Elf *elf;
	const char *name =
		dwfl_module_getsym_info(module, index, &symbol, &address, NULL, &elf, NULL);

	/* Reading each name would make the whole string table resident. */
	if (!name || !symbol.st_name)
		return false;

	/* A file may have no section headers. */
	const GElf_Shdr *section = gelf_getshdr(elf_getscn(elf, symbol.st_shndx), &header);
	int type = GELF_ST_TYPE(symbol.st_info);

	*ret = (struct pf_elf_symbol){
		.name = name,
		.start = symbol.st_value,
		.end = symbol.st_size || !section ? symbol.st_value + symbol.st_size
						  : section->sh_addr + section->sh_size,
		.is_sized = symbol.st_size,
		.is_function = type == STT_FUNC || type == STT_GNU_IFUNC,
		.binding = GELF_ST_BIND(symbol.st_info),
	};
	if (!section)
		return ret->is_function && ret->is_sized;
	return section->sh_flags & SHF_EXECINSTR && (ret->is_function || type == STT_NOTYPE);
}

static Elf_Data *packed_symbols(Elf *elf)
{
	GElf_Shdr header;

	return elf_rawdata(pf_section_find(elf, ".gnu_debugdata", &header), NULL);
}

static bool has_full_table(Elf *elf)
{
	GElf_Shdr header;

	for (Elf_Scn *scn = elf_nextscn(elf, NULL); scn; scn = elf_nextscn(elf, scn))
		if (gelf_getshdr(scn, &header) && header.sh_type == SHT_SYMTAB && header.sh_entsize)
			return true;
	return false;
}

/* libdwfl would unpack MiniDebugInfo of any size, so it is shown an empty section. */
static int count_symbols(Dwfl_Module *module, Elf *elf)
{
	Elf_Data none = { 0 };
	Elf_Data *found = packed_symbols(elf);
	Elf_Data *packed = found ? found : &none;
	size_t size = packed->d_size;

	pf_fault_poll();
	packed->d_size = 0;

	int count = dwfl_module_getsymtab(module);

	packed->d_size = size;
	return count;
}

static void visit_file(const struct pf_elf_symbols *symbols, const char *name, Elf *elf)
{
	Dwfl_Module *module = dwfl_report_module(symbols->session, name, 0, UINT64_MAX);
	struct pf_elf_symbol symbol;
	void **owner;

	if (!module)
		return;
	dwfl_module_info(module, &owner, NULL, NULL, NULL, NULL, NULL, NULL);
	*owner = elf;
	for (int i = count_symbols(module, elf); i-- > 0;)
		if (read_symbol(module, i, &symbol))
			symbols->visit(symbols->context, &symbol);
}

struct pf_elf_symbols *pf_elf_symbols_visit(struct pf_object *object,
					    void (*visit)(void *context,
							  const struct pf_elf_symbol *symbol),
					    void *context)
{
	static const Dwfl_Callbacks callbacks = { .find_elf = give_image,
						  .find_debuginfo = give_no_debug_file };
	struct pf_elf_symbols *symbols = object ? malloc(sizeof(*symbols)) : NULL;

	if (!symbols)
		return NULL;
	*symbols = (struct pf_elf_symbols){ dwfl_begin(&callbacks), .visit = visit,
					    .context = context };
	if (!symbols->session)
		return symbols;
	pthread_mutex_lock(&object->elf_lock);

	const Elf_Data *packed = packed_symbols(object->elf);

	if (packed && !has_full_table(object->elf))
		pf_mini_debug_info_init(packed, &symbols->mini);
	visit_file(symbols, "own", object->elf);
	if (has_full_table(symbols->mini.elf))
		visit_file(symbols, "mini", symbols->mini.elf);
	pthread_mutex_unlock(&object->elf_lock);
	pf_pages_release(object->pages);
	return symbols;
}

void pf_elf_symbols_end(struct pf_object *object, struct pf_elf_symbols *symbols)
{
	if (!symbols)
		return;
	pthread_mutex_lock(&object->elf_lock);
	dwfl_end(symbols->session);
	pthread_mutex_unlock(&object->elf_lock);
	pf_mini_debug_info_deinit(&symbols->mini);
	free(symbols);
}
