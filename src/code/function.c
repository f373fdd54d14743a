#include "code/function.h"

#include <dwarf.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/bytes.h"
#include "code/bare.h"
#include "code/dwarf_file.h"
#include "code/object_private.h"
#include "code/shapes.h"
#include "code/thunk.h"

#define FORMAT_MASK 0x0f
#define APPLICATION_MASK 0x70
#define SHORT_STUB 8
#define LONG_STUB 16

struct collection {
	struct pf_object *object;
	struct pf_function *items;
	size_t count;
	size_t capacity;
	enum pf_frame_source source; /* of those being added */
};

struct cfi_section {
	const unsigned char *ident;
	Elf_Data *data;
	uint64_t vaddr;
	bool is_eh_frame;
	bool has_size; /* else a terminator is its end */
};

enum role {
	ORDINARY,
	PLT_STUB,
	BARE_THUNK,
	SIGNAL_RETURN,
};

static void collect(struct collection *all, uint64_t start, uint64_t size, enum role role)
{
	const struct pf_segment *segment = pf_object_segment(all->object, start);

	if (!segment || !segment->executable || size == 0 || size > UINT32_MAX ||
	    size > segment->size - (start - segment->vaddr) ||
	    !PF_RESERVE(all->items, all->capacity, all->count + 1))
		return;
	all->items[all->count++] = (struct pf_function){
		.object = all->object,
		.start = start,
		.size = (uint32_t)size,
		.source = (uint8_t)all->source,
		.is_stub = role == PLT_STUB,
		.is_bare_thunk = role == BARE_THUNK,
		.is_signal_return = role == SIGNAL_RETURN,
	};
}

/* 0 for the encodings that no x86-64 toolchain uses for an address. */
static size_t encoded_size(uint8_t encoding)
{
	switch (encoding & FORMAT_MASK) {
	case DW_EH_PE_udata4:
	case DW_EH_PE_sdata4:
		return 4;
	case DW_EH_PE_absptr:
	case DW_EH_PE_udata8:
	case DW_EH_PE_sdata8:
		return 8;
	default:
		return 0;
	}
}

static uint64_t read_encoded(const uint8_t *at, uint8_t encoding)
{
	if (encoded_size(encoding) == 8)
		return pf_load_u64(at);
	if ((encoding & FORMAT_MASK) == DW_EH_PE_sdata4)
		return (uint64_t)(int64_t)(int32_t)pf_load_u32(at);
	return pf_load_u32(at);
}

/* libdw splits the section into entries, but leaves an FDE's range in its CIE's encoding. */
static uint8_t address_encoding(const struct cfi_section *section, Dwarf_Off cie_offset,
				enum role *ret_role)
{
	Dwarf_CFI_Entry entry;
	Dwarf_Off next;

	if (cie_offset >= section->data->d_size ||
	    dwarf_next_cfi(section->ident, section->data, section->is_eh_frame, cie_offset, &next,
			   &entry) != 0 ||
	    !dwarf_cfi_cie_p(&entry))
		return DW_EH_PE_omit;
	*ret_role = strchr(entry.cie.augmentation, 'S') ? SIGNAL_RETURN : ORDINARY;
	if (entry.cie.augmentation[0] != 'z')
		return DW_EH_PE_absptr;

	size_t at = 0;

	for (const char *letter = entry.cie.augmentation + 1;
	     *letter && at < entry.cie.augmentation_data_size; letter++) {
		uint8_t encoding = entry.cie.augmentation_data[at];

		if (*letter == 'R')
			return encoding;
		if (*letter == 'P')
			at += 1 + encoded_size(encoding);
		else if (*letter == 'L')
			at++;
	}
	return DW_EH_PE_absptr;
}

static void collect_fdes(struct collection *all, const struct cfi_section *section)
{
	Dwarf_Off cie_offset = (Dwarf_Off)-1;
	uint8_t encoding = DW_EH_PE_omit;
	enum role role = ORDINARY;
	Dwarf_CFI_Entry entry;
	Dwarf_Off next;

	if (!section->data || !section->data->d_buf)
		return;
	for (Dwarf_Off offset = 0; offset < section->data->d_size; offset = next) {
		int status = dwarf_next_cfi(section->ident, section->data, section->is_eh_frame,
					    offset, &next, &entry);

		/* BOLT joins two sections into one, with the first one's terminator between them.
		 */
		if (status > 0 && section->has_size) {
			next = offset + sizeof(uint32_t);
			continue;
		}
		if (status != 0 || next <= offset)
			return;
		if (dwarf_cfi_cie_p(&entry))
			continue;
		if (entry.fde.CIE_pointer != cie_offset) {
			cie_offset = entry.fde.CIE_pointer;
			encoding = address_encoding(section, cie_offset, &role);
		}

		const uint8_t *at = entry.fde.start;
		size_t size = encoded_size(encoding);

		if (size == 0 || entry.fde.end < at || (size_t)(entry.fde.end - at) < 2 * size)
			continue;

		uint64_t start = read_encoded(at, encoding);

		if ((encoding & APPLICATION_MASK) == DW_EH_PE_pcrel)
			start += section->vaddr + (uint64_t)(at - (uint8_t *)section->data->d_buf);
		collect(all, start, read_encoded(at + size, encoding), role);
	}
}

/* Without section headers, the search table says where .eh_frame starts. A zero ends it. */
static uint64_t eh_frame_by_header(const struct pf_object *object)
{
	const size_t pointer_at = 4;
	size_t len;
	const uint8_t *header =
		pf_object_bytes(object, object->eh_frame_hdr, pointer_at + sizeof(uint32_t), &len);

	if (!object->eh_frame_hdr || len < pointer_at + sizeof(uint32_t) ||
	    header[1] != (DW_EH_PE_pcrel | DW_EH_PE_sdata4))
		return 0;
	return object->eh_frame_hdr + pointer_at + read_encoded(header + pointer_at, header[1]);
}

/* A linker that cannot sort the FDEs writes the section without its table. */
static bool has_frame_index(const struct pf_object *object)
{
	const size_t table_encoding_at = 3;
	GElf_Shdr section;
	size_t len;
	const uint8_t *header =
		pf_object_bytes(object, object->eh_frame_hdr, table_encoding_at + 1, &len);

	return pf_section_find(object->elf, ".eh_frame_hdr", &section) && len > table_encoding_at &&
	       header[table_encoding_at] == (DW_EH_PE_datarel | DW_EH_PE_sdata4);
}

/*
 * libdw overlooks the search table if its section follows .eh_frame, and then reads and keeps every
 * FDE. It finds the table through the program headers if it sees no section of that name.
 */
static Dwarf_CFI *open_eh_frame(const struct pf_object *object, Elf_Scn *scn, GElf_Shdr *header)
{
	GElf_Shdr nameless = *header;

	nameless.sh_name = 0;
	if (!scn || !object->has_frame_index || eh_frame_by_header(object) != header->sh_addr ||
	    !gelf_update_shdr(scn, &nameless))
		return dwarf_getcfi_elf(object->elf);

	Dwarf_CFI *cfi = dwarf_getcfi_elf(object->elf);

	gelf_update_shdr(scn, header);
	return cfi ? cfi : dwarf_getcfi_elf(object->elf);
}

static void collect_eh_frame(struct collection *all)
{
	struct pf_object *object = all->object;
	GElf_Shdr header = { 0 };
	Elf_Scn *scn = pf_section_find(object->elf, ".eh_frame", &header);
	uint64_t vaddr = scn ? header.sh_addr : eh_frame_by_header(object);
	Elf_Data in_segment = { .d_type = ELF_T_BYTE };

	if (!scn && !vaddr)
		return;
	in_segment.d_buf = (void *)pf_object_bytes(object, vaddr, SIZE_MAX, &in_segment.d_size);
	object->eh_frame = open_eh_frame(object, scn, &header);
	collect_fdes(all, &(struct cfi_section){ object->image,
						 scn ? elf_rawdata(scn, NULL) : &in_segment, vaddr,
						 true, scn });
}

/* libdw unpacks every debug section of a file, so only one with .debug_frame is given to it. */
static void collect_debug_frame(struct collection *all, const struct pf_object *holder)
{
	struct pf_object *object = all->object;
	GElf_Shdr header;

	if (!holder || object->dwarf)
		return;

	Elf_Scn *scn = pf_section_find(holder->elf, ".debug_frame", &header);

	if (!scn)
		scn = pf_section_find(holder->elf, ".zdebug_frame", &header);
	if (!scn)
		return;
	object->dwarf = pf_dwarf_begin(holder->elf);
	object->debug_frame = dwarf_getcfi(object->dwarf);
	if (object->debug_frame)
		collect_fdes(all, &(struct cfi_section){ holder->image, elf_getdata(scn, NULL), 0,
							 false, true });
}

/* A lone "jmp *slot" and two bytes of padding; sh_entsize is not reliable. */
static bool has_short_stubs(const struct pf_object *object, uint64_t start)
{
	struct pf_insn jump;
	struct pf_insn padding;

	return pf_insn_at(object, start, &jump) && jump.transfer == PF_TRANSFER_JUMP &&
	       pf_insn_at(object, start + jump.len, &padding) && padding.is_padding &&
	       jump.len + padding.len == SHORT_STUB;
}

static void collect_stubs(struct collection *all, const char *name)
{
	GElf_Shdr header;

	if (!pf_section_find(all->object->elf, name, &header) || header.sh_size > all->object->size)
		return;

	uint64_t size = has_short_stubs(all->object, header.sh_addr) ? SHORT_STUB : LONG_STUB;

	for (uint64_t offset = 0; offset + size <= header.sh_size; offset += size)
		collect(all, header.sh_addr + offset, size, PLT_STUB);
}

/* Stubs first, so that they displace the one FDE that covers their whole section. */
static int by_start(const void *left, const void *right)
{
	const struct pf_function *a = left;
	const struct pf_function *b = right;

	if (a->start != b->start)
		return PF_COMPARE(a->start, b->start);
	if (a->is_stub != b->is_stub)
		return b->is_stub - a->is_stub;
	return a->source != b->source ? a->source - b->source : PF_COMPARE(a->size, b->size);
}

static void make_disjoint(struct collection *all)
{
	size_t count = 0;
	uint64_t end = 0;

	PF_SORT_BY(all->items, all->count, start, by_start);
	for (size_t i = 0; i < all->count; i++) {
		if (all->items[i].start < end)
			continue;
		end = all->items[i].start + all->items[i].size;
		memmove(&all->items[count++], &all->items[i], sizeof(*all->items));
	}
	all->count = count;
}

/* In the gaps between the functions, which must be disjoint. True if there are any. */
static bool collect_bare_thunks(struct collection *all)
{
	size_t count = all->count;

	for (size_t i = 0; i < count; i++) {
		uint64_t from = all->items[i].start + all->items[i].size;
		uint64_t to = i + 1 < count ? all->items[i + 1].start : UINT64_MAX;
		uint64_t start;

		while (to - from >= PF_MIN_THUNK_SIZE &&
		       pf_thunk_find(all->object, from, to, &start, &from))
			collect(all, start, from - start, BARE_THUNK);
	}
	return all->count > count;
}

static void collect_sframe(struct collection *all)
{
	struct pf_object *object = all->object;
	GElf_Shdr header;
	uint32_t size;
	size_t len;

	if (!pf_section_find(object->elf, ".sframe", &header))
		return;

	const uint8_t *bytes = pf_object_bytes(object, header.sh_addr, header.sh_size, &len);

	object->sframe = pf_sframe_open(bytes, len, header.sh_addr);
	for (size_t i = 0; i < object->sframe.count; i++) {
		uint64_t start = pf_sframe_function(&object->sframe, i, &size);

		collect(all, start, size, ORDINARY);
	}
}

/* The code in a section that none of the functions, which must be disjoint, covers. */
static void list_gaps(const struct collection *all, const GElf_Shdr *section,
		      struct pf_pair_list *gaps)
{
	uint64_t from = section->sh_addr;
	size_t len;

	pf_object_bytes(all->object, from, section->sh_size, &len);

	uint64_t end = from + len;
	size_t i = PF_COUNT_UP_TO(all->items, all->count, start, from);

	for (i -= i > 0; from < end; i++) {
		uint64_t to = i < all->count ? PF_MIN(all->items[i].start, end) : end;

		if (to > from)
			pf_pair_list_add(gaps, from, to);
		from = i < all->count ? PF_MAX(from, all->items[i].start + all->items[i].size)
				      : end;
	}
}

static void collect_bare_functions(struct collection *all)
{
	struct pf_pair_list gaps = { 0 };
	struct pf_pair_list found = { 0 };
	uint64_t end = 0;
	GElf_Shdr header;

	pthread_mutex_lock(&all->object->elf_lock);
	for (Elf_Scn *section = NULL; (section = elf_nextscn(all->object->elf, section));) {
		if (!gelf_getshdr(section, &header) || !(header.sh_flags & SHF_EXECINSTR) ||
		    header.sh_addr < end || header.sh_size > all->object->size)
			continue;
		list_gaps(all, &header, &gaps);
		end = header.sh_addr + header.sh_size;
	}
	pthread_mutex_unlock(&all->object->elf_lock);
	pf_find_bare_functions(all->object, (struct pf_pairs){ gaps.items, gaps.count }, &found);
	all->source = PF_FROM_INSTRUCTIONS;
	for (size_t i = 0; i < found.count; i++)
		collect(all, found.items[i].key, found.items[i].value - found.items[i].key,
			ORDINARY);
	make_disjoint(all);
	free(gaps.items);
	free(found.items);
}

/* Granules are so large that there are about as many as functions. */
static bool index_functions(struct pf_object *object, const struct collection *all)
{
	const struct pf_function *last = &all->items[all->count - 1];
	uint64_t low = all->items[0].start;
	uint32_t next = 0;

	object->code_span = last->start + last->size - low;
	while (object->code_span >> object->granule_bits > 2 * all->count)
		object->granule_bits++;
	object->granules =
		calloc((object->code_span >> object->granule_bits) + 2, sizeof(*object->granules));
	for (uint64_t i = 0;
	     object->granules && i <= (object->code_span >> object->granule_bits) + 1; i++) {
		while (next + 1 < all->count &&
		       all->items[next + 1].start <= low + (i << object->granule_bits))
			next++;
		object->granules[i] = next;
	}
	return object->granules;
}

static void build_functions(void *owner)
{
	static const char *const stub_sections[] = { ".plt", ".plt.got", ".plt.sec", ".iplt" };
	struct pf_object *object = owner;
	struct collection all = { .object = object };
	GElf_Shdr header;

	pthread_mutex_lock(&object->elf_lock);
	object->has_go = pf_section_find(object->elf, ".go.buildinfo", &header);
	object->has_frame_index = has_frame_index(object);
	collect_eh_frame(&all);
	for (size_t i = 0; i < PF_ARRAY_SIZE(stub_sections); i++)
		collect_stubs(&all, stub_sections[i]);
	all.source = PF_FROM_DEBUG_FRAME;
	collect_debug_frame(&all, object);
	collect_debug_frame(&all, object->debug);
	all.source = PF_FROM_SFRAME;
	if (object->reads_bare_code)
		collect_sframe(&all);
	all.source = PF_FROM_EH_FRAME;
	pthread_mutex_unlock(&object->elf_lock);

	make_disjoint(&all);
	if (collect_bare_thunks(&all))
		make_disjoint(&all);
	if (object->reads_bare_code)
		collect_bare_functions(&all);
	object->functions = all.items;
	object->function_count = all.count && index_functions(object, &all) ? all.count : 0;
	pf_pages_release(object->pages);
}

struct pf_function *pf_object_functions(struct pf_object *object, size_t *ret_count)
{
	pf_lazy_need(&object->lazy_functions, object, build_functions);
	*ret_count = object->function_count;
	return object->functions;
}

struct pf_function *pf_function_at(struct pf_object *object, uint64_t vaddr)
{
	size_t count;
	struct pf_function *functions = pf_object_functions(object, &count);

	if (!count || vaddr - functions->start >= object->code_span)
		return NULL;

	const uint32_t *granule =
		&object->granules[(vaddr - functions->start) >> object->granule_bits];
	struct pf_function *found = functions + granule[0];

	found += PF_COUNT_UP_TO(found + 1, granule[1] - granule[0], start, vaddr);
	return pf_function_covers(found, vaddr) ? found : NULL;
}

int pf_function_compare(const struct pf_function *a, const struct pf_function *b)
{
	if (a->object->identity != b->object->identity)
		return PF_COMPARE(a->object->identity, b->object->identity);
	return PF_COMPARE(a->start, b->start);
}

bool pf_object_function_start(struct pf_object *object, uint64_t vaddr, uint64_t *ret)
{
	const struct pf_function *function = pf_function_at(object, vaddr);

	if (function)
		*ret = function->start;
	return function;
}
