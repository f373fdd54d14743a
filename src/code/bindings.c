#include "code/bindings.h"

#include <stdlib.h>

#include "base/array.h"
#include "base/bytes.h"
#include "code/function.h"
#include "code/object_private.h"
#include "code/shapes.h"

#define MAX_RESOLVER_SIZE 2048
#define MAX_NAME_LEN 1024

struct gathering {
	struct pf_object *object;
	struct pf_pair_list slots;	 /* slot, name */
	struct pf_pair_list definitions; /* name, vaddr */
	struct pf_pair_list resolvers;	 /* name, vaddr */
	struct pf_pair_list imports;	 /* slot, offset in the strings */
	struct pf_pair_list choosers;	 /* slot, resolver */
	GElf_Shdr got;			 /* of size 0 if there is none */
	Elf_Data *symbols;
	size_t strings;
};

static uint64_t name_of(const char *text)
{
	uint64_t hash = 0;

	for (size_t i = 0; text && text[i] && i < MAX_NAME_LEN; i++)
		hash = hash * 131 + (uint8_t)text[i];
	return hash;
}

static uint64_t symbol_name(const struct gathering *g, const GElf_Sym *symbol)
{
	return name_of(elf_strptr(g->object->elf, g->strings, symbol->st_name));
}

static void bind_locally(struct gathering *g, struct pf_pair_list *list, uint64_t slot,
			 uint64_t vaddr)
{
	uint64_t name = pf_hash_mix(g->object->identity, vaddr);

	pf_pair_list_add(&g->slots, slot, name);
	pf_pair_list_add(list, name, vaddr);
}

static void gather_symbols(struct gathering *g)
{
	GElf_Shdr header;
	GElf_Sym symbol;
	Elf_Scn *scn = pf_section_find(g->object->elf, ".dynsym", &header);

	if (!scn || header.sh_type != SHT_DYNSYM)
		return;
	g->symbols = elf_getdata(scn, NULL);
	g->strings = header.sh_link;
	for (int i = 1; gelf_getsym(g->symbols, i, &symbol); i++) {
		int type = GELF_ST_TYPE(symbol.st_info);

		if (symbol.st_shndx == SHN_UNDEF ||
		    (type != STT_FUNC && type != STT_GNU_IFUNC && type != STT_NOTYPE))
			continue;
		pf_pair_list_add(type == STT_GNU_IFUNC ? &g->resolvers : &g->definitions,
				 symbol_name(g, &symbol), symbol.st_value);
	}
}

static void gather_relocation(struct gathering *g, const GElf_Rela *rela)
{
	GElf_Sym symbol;

	switch (GELF_R_TYPE(rela->r_info)) {
	case R_X86_64_JUMP_SLOT:
	case R_X86_64_GLOB_DAT:
		if (!gelf_getsym(g->symbols, (int)GELF_R_SYM(rela->r_info), &symbol))
			break;
		pf_pair_list_add(&g->slots, rela->r_offset, symbol_name(g, &symbol));
		pf_pair_list_add(&g->imports, rela->r_offset, symbol.st_name);
		break;
	case R_X86_64_IRELATIVE:
		pf_pair_list_add(&g->choosers, rela->r_offset, (uint64_t)rela->r_addend);
		bind_locally(g, &g->resolvers, rela->r_offset, (uint64_t)rela->r_addend);
		break;
	case R_X86_64_RELATIVE:
		if (rela->r_offset - g->got.sh_addr < g->got.sh_size)
			bind_locally(g, &g->definitions, rela->r_offset, (uint64_t)rela->r_addend);
		break;
	default:
		break;
	}
}

static void gather_relocations(struct gathering *g, const char *name)
{
	GElf_Shdr header;
	GElf_Rela rela;
	Elf_Scn *scn = pf_section_find(g->object->elf, name, &header);
	Elf_Data *data = scn && header.sh_type == SHT_RELA ? elf_getdata(scn, NULL) : NULL;

	for (int i = 0; gelf_getrela(data, i, &rela); i++)
		gather_relocation(g, &rela);
}

/* Entries filled in by the static linker, or relocated in place (RELR). */
static void gather_filled_slots(struct gathering *g, struct pf_pairs relocated)
{
	size_t len;
	const uint8_t *got = pf_object_bytes(g->object, g->got.sh_addr, g->got.sh_size, &len);

	for (size_t at = 0; at + 8 <= len; at += 8)
		if (pf_load_u64(got + at) && !pf_pairs_find(relocated, g->got.sh_addr + at).count)
			bind_locally(g, &g->definitions, g->got.sh_addr + at,
				     pf_load_u64(got + at));
}

static void expand_resolver(struct gathering *g, struct pf_pair resolver)
{
	const struct pf_function *function = pf_function_at(g->object, resolver.value);
	struct pf_insn insn;

	for (uint64_t vaddr = resolver.value;
	     function && pf_function_covers(function, vaddr) &&
	     vaddr - resolver.value < MAX_RESOLVER_SIZE && pf_insn_at(g->object, vaddr, &insn);
	     vaddr += insn.len) {
		uint64_t address = pf_insn_address_taken(g->object, vaddr, &insn);
		const struct pf_function *choice =
			address ? pf_function_at(g->object, address) : NULL;

		if (choice && choice->start == address)
			pf_pair_list_add(&g->definitions, resolver.key, choice->start);
	}
}

static void build_bindings(void *owner)
{
	struct pf_object *object = owner;
	struct gathering g = { .object = object };
	struct pf_memo *memo = &object->points;
	struct pf_bindings bindings;

	pthread_mutex_lock(&object->elf_lock);
	if (!pf_section_find(object->elf, ".got", &g.got))
		g.got = (GElf_Shdr){ 0 };
	gather_symbols(&g);
	gather_relocations(&g, ".rela.dyn");
	gather_relocations(&g, ".rela.plt");
	pthread_mutex_unlock(&object->elf_lock);

	gather_filled_slots(&g, pf_pair_list_keep(&g.slots, memo));
	for (size_t i = 0; i < g.resolvers.count; i++)
		expand_resolver(&g, g.resolvers.items[i]);
	bindings.name_of_slot = pf_pair_list_keep(&g.slots, memo);
	bindings.vaddrs_of_name = pf_pair_list_keep(&g.definitions, memo);
	bindings.resolver_of_slot = pf_pair_list_keep(&g.choosers, memo);
	bindings.string_of_slot = pf_pair_list_keep(&g.imports, memo);
	bindings.strings = g.strings;
	pf_pair_list_invert(&g.slots);
	pf_pair_list_invert(&g.definitions);
	bindings.slots_of_name = pf_pair_list_keep(&g.slots, memo);
	bindings.names_of_vaddr = pf_pair_list_keep(&g.definitions, memo);
	object->bindings = pf_memo_keep(memo, &bindings, sizeof(bindings));
	free(g.slots.items);
	free(g.definitions.items);
	free(g.resolvers.items);
	free(g.imports.items);
	free(g.choosers.items);
	pf_pages_release(object->pages);
}

const struct pf_bindings *pf_object_bindings(struct pf_object *object)
{
	static const struct pf_bindings none;

	pf_lazy_need(&object->lazy_bindings, object, build_bindings);
	return object->bindings ? object->bindings : &none;
}

uint64_t pf_object_export(struct pf_object *object, const char *symbol)
{
	struct pf_pairs found =
		pf_pairs_find(pf_object_bindings(object)->vaddrs_of_name, name_of(symbol));

	return found.count ? found.items[0].value : 0;
}

const char *pf_slot_symbol(struct pf_object *object, uint64_t slot)
{
	const struct pf_bindings *bindings = pf_object_bindings(object);
	struct pf_pairs found = pf_pairs_find(bindings->string_of_slot, slot);

	pthread_mutex_lock(&object->elf_lock);

	const char *text =
		found.count ? elf_strptr(object->elf, bindings->strings, found.items[0].value)
			    : NULL;

	pthread_mutex_unlock(&object->elf_lock);
	return text;
}
