#include "code/elf_symbols.h"

#include "code/object_private.h"

static int give_image(Dwfl_Module *module, void **object, const char *name, Dwarf_Addr base,
		      char **ret_path, Elf **ret)
{
	(void)module, (void)name, (void)base, (void)ret_path;
	/* One more reference to it. */
	*ret = elf_begin(-1, ELF_C_READ_MMAP, ((struct pf_object *)*object)->elf);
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

static bool read_symbol(Dwfl_Module *module, int index, struct pf_elf_symbol *ret)
{
	GElf_Shdr header;
	GElf_Sym symbol;
	GElf_Addr address;
	Elf *elf;
	const char *name =
		dwfl_module_getsym_info(module, index, &symbol, &address, NULL, &elf, NULL);

	if (!name || !name[0])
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

Dwfl *pf_elf_symbols_visit(struct pf_object *object,
			   void (*visit)(void *context, const struct pf_elf_symbol *symbol),
			   void *context)
{
	static const Dwfl_Callbacks callbacks = { .find_elf = give_image,
						  .find_debuginfo = give_no_debug_file };
	Dwfl *session = object ? dwfl_begin(&callbacks) : NULL;
	Dwfl_Module *module = session ? dwfl_report_module(session, "", 0, UINT64_MAX) : NULL;
	struct pf_elf_symbol symbol;
	void **owner;

	if (!module)
		return session;
	dwfl_module_info(module, &owner, NULL, NULL, NULL, NULL, NULL, NULL);
	*owner = object;
	pthread_mutex_lock(&object->elf_lock);
	for (int i = dwfl_module_getsymtab(module); i-- > 0;)
		if (read_symbol(module, i, &symbol))
			visit(context, &symbol);
	pthread_mutex_unlock(&object->elf_lock);
	pf_pages_release(object->pages);
	return session;
}

void pf_elf_symbols_end(struct pf_object *object, Dwfl *session)
{
	if (!session)
		return;
	pthread_mutex_lock(&object->elf_lock);
	dwfl_end(session);
	pthread_mutex_unlock(&object->elf_lock);
}
