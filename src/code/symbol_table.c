#include "code/symbol_table.h"

#include <Zydis/Zydis.h>
#include <gelf.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"

#define PLT_STUB_SIZE 16

/* A GOT slot, and the function whose address the loader puts there. */
struct slot {
	uint64_t vaddr;
	const char *name;
};

struct slots {
	struct slot *items;
	size_t count, capacity;
};

static Elf *open_elf(const struct pf_object *object)
{
	size_t size;

	if (!object)
		return NULL;
	/* libelf writes to an image only to convert it, which a little-endian host never needs. */
	char *image = (char *)pf_object_image(object, &size);
	return elf_memory(image, size);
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

static void add_symbol(struct pf_symbol_table *table, Elf *elf, size_t strings,
		       const GElf_Sym *symbol)
{
	int type = GELF_ST_TYPE(symbol->st_info);
	GElf_Shdr section;

	if ((type != STT_FUNC && type != STT_GNU_IFUNC && type != STT_NOTYPE) ||
	    !gelf_getshdr(elf_getscn(elf, symbol->st_shndx), &section) ||
	    !(section.sh_flags & SHF_EXECINSTR))
		return;
	const char *name = elf_strptr(elf, strings, symbol->st_name);
	if (!name || !name[0])
		return;
	add_entry(table, (struct pf_symbol_entry){
				 .start = symbol->st_value,
				 .end = symbol->st_size ? symbol->st_value + symbol->st_size
							: section.sh_addr + section.sh_size,
				 .raw_name = name,
				 .preference = preference(symbol),
			 });
}

/* Only the first section of the type: a hostile file could repeat a large one without end. */
static void add_symbols(struct pf_symbol_table *table, Elf *elf, GElf_Word type)
{
	for (Elf_Scn *section = NULL; elf && (section = elf_nextscn(elf, section));) {
		GElf_Shdr header;
		GElf_Sym symbol;

		if (!gelf_getshdr(section, &header) || header.sh_type != type)
			continue;
		Elf_Data *data = elf_getdata(section, NULL);
		for (int i = 0; data && gelf_getsym(data, i, &symbol); i++)
			add_symbol(table, elf, header.sh_link, &symbol);
		return;
	}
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

static const char *relocation_target(const struct pf_symbol_table *table, size_t symbols_index,
				     const GElf_Rela *relocation)
{
	uint64_t type = GELF_R_TYPE(relocation->r_info);
	GElf_Shdr header;
	GElf_Sym symbol;

	if (type == R_X86_64_IRELATIVE) {
		const struct pf_symbol_entry *resolver =
			pf_symbol_table_find(table, (uint64_t)relocation->r_addend);
		return resolver ? resolver->raw_name : NULL;
	}
	if (type != R_X86_64_JUMP_SLOT && type != R_X86_64_GLOB_DAT)
		return NULL;
	Elf_Scn *symbols = elf_getscn(table->elf, symbols_index);
	if (!gelf_getshdr(symbols, &header) ||
	    !gelf_getsym(elf_getdata(symbols, NULL), (int)GELF_R_SYM(relocation->r_info), &symbol))
		return NULL;
	return elf_strptr(table->elf, header.sh_link, symbol.st_name);
}

static void add_slots(const struct pf_symbol_table *table, Elf_Data *data, size_t symbols_index,
		      struct slots *slots)
{
	GElf_Rela relocation;

	for (int i = 0; gelf_getrela(data, i, &relocation); i++) {
		const char *name = relocation_target(table, symbols_index, &relocation);

		if (name && PF_RESERVE(slots->items, slots->capacity, slots->count + 1))
			slots->items[slots->count++] = (struct slot){ relocation.r_offset, name };
	}
}

static int compare_slots(const void *left, const void *right)
{
	return PF_COMPARE(((const struct slot *)left)->vaddr, ((const struct slot *)right)->vaddr);
}

/* A stub is "[endbr64;] jmp *slot(%rip)", and is named after the slot's relocation. */
static void add_stubs(struct pf_symbol_table *table, const Elf_Data *code, uint64_t vaddr,
		      const struct slots *slots)
{
	ZydisDecodedInstruction instruction;
	ZydisDecoder decoder;
	uint64_t start = vaddr;

	ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	for (size_t at = 0; at < code->d_size; at += instruction.length) {
		if (ZYAN_FAILED(ZydisDecoderDecodeInstruction(&decoder, NULL,
							      (const uint8_t *)code->d_buf + at,
							      code->d_size - at, &instruction)))
			return;
		uint64_t next = vaddr + at + instruction.length;
		struct slot key = { .vaddr = next + (uint64_t)instruction.raw.disp.value };
		const struct slot *slot = NULL;

		if (instruction.mnemonic == ZYDIS_MNEMONIC_JMP && instruction.raw.disp.size)
			slot = bsearch(&key, slots->items, slots->count, sizeof(key),
				       compare_slots);
		if (slot)
			add_entry(table,
				  (struct pf_symbol_entry){ .start = start,
							    .end = PF_MIN(start + PLT_STUB_SIZE,
									  vaddr + code->d_size),
							    .raw_name = slot->name,
							    .is_plt = true });
		if (instruction.mnemonic != ZYDIS_MNEMONIC_ENDBR64)
			start = next;
	}
}

static Elf_Data *find_section(Elf *elf, const char *name, GElf_Shdr *ret)
{
	size_t names;

	if (!elf || elf_getshdrstrndx(elf, &names) != 0)
		return NULL;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		const char *found =
			gelf_getshdr(section, ret) ? elf_strptr(elf, names, ret->sh_name) : NULL;

		if (found && strcmp(found, name) == 0) {
			Elf_Data *data = elf_getdata(section, NULL);
			return data && data->d_buf ? data : NULL;
		}
	}
	return NULL;
}

static void add_plt(struct pf_symbol_table *table)
{
	static const char *const relocations[] = { ".rela.plt", ".rela.dyn" };
	static const char *const stubs[] = { ".plt", ".plt.sec", ".plt.got", ".iplt" };
	struct slots slots = { 0 };
	GElf_Shdr header;

	for (size_t i = 0; i < PF_ARRAY_SIZE(relocations); i++) {
		Elf_Data *data = find_section(table->elf, relocations[i], &header);

		if (data)
			add_slots(table, data, header.sh_link, &slots);
	}
	pf_array_sort(slots.items, slots.count, sizeof(*slots.items), compare_slots);
	for (size_t i = 0; slots.count && i < PF_ARRAY_SIZE(stubs); i++) {
		Elf_Data *data = find_section(table->elf, stubs[i], &header);

		if (data)
			add_stubs(table, data, header.sh_addr, &slots);
	}
	free(slots.items);
}

void pf_symbol_table_init(const struct pf_object *object, struct pf_symbol_table *ret)
{
	*ret = (struct pf_symbol_table){ .elf = open_elf(object),
					 .debug_elf = open_elf(pf_object_debug(object)) };
	add_symbols(ret, ret->elf, SHT_SYMTAB);
	add_symbols(ret, ret->debug_elf, SHT_SYMTAB);
	add_symbols(ret, ret->elf, SHT_DYNSYM);
	sort_and_drop_aliases(ret);
	add_plt(ret);
	sort_and_drop_aliases(ret);
}

void pf_symbol_table_deinit(struct pf_symbol_table *table)
{
	elf_end(table->elf);
	elf_end(table->debug_elf);
	free(table->entries);
}

struct pf_symbol_entry *pf_symbol_table_find(const struct pf_symbol_table *table, uint64_t vaddr)
{
	size_t low = 0;
	size_t high = table->count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (table->entries[middle].start <= vaddr)
			low = middle + 1;
		else
			high = middle;
	}
	return low && vaddr < table->entries[low - 1].end ? &table->entries[low - 1] : NULL;
}
