#include "unwind/eh_index.h"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/bytes.h"
#include "code/section.h"

/* Version, three encodings, the address of .eh_frame and the count, as every linker writes them. */
#define HEADER_SIZE 12

static bool inside(uint64_t offset, uint64_t len, size_t size)
{
	return offset <= size && len <= size - offset;
}

static void use_header(struct pf_eh_index *index, const uint8_t *bytes, const GElf_Phdr *segment)
{
	if (segment->p_filesz < HEADER_SIZE || bytes[0] != 1 ||
	    (bytes[1] & 0x07) != DW_EH_PE_udata4 || bytes[2] != DW_EH_PE_udata4 ||
	    bytes[3] != (DW_EH_PE_datarel | DW_EH_PE_sdata4))
		return;
	index->base = segment->p_vaddr;
	index->entries = bytes + HEADER_SIZE;
	index->count = PF_MIN(pf_load_u32(bytes + HEADER_SIZE - sizeof(uint32_t)),
			      (segment->p_filesz - HEADER_SIZE) / sizeof(struct pf_eh_entry));
}

static void read_segments(struct pf_eh_index *index, Elf *elf, const uint8_t *image, size_t size)
{
	GElf_Phdr segment;

	for (int i = 0; gelf_getphdr(elf, i, &segment); i++) {
		if (!inside(segment.p_offset, segment.p_filesz, size))
			continue;
		if (segment.p_type == PT_GNU_EH_FRAME)
			use_header(index, image + segment.p_offset, &segment);
		if (segment.p_type == PT_LOAD && index->segment_count < PF_EH_MAX_SEGMENTS)
			index->segments[index->segment_count++] =
				(struct pf_eh_segment){ segment.p_vaddr, segment.p_filesz,
							segment.p_memsz, image + segment.p_offset };
	}
}

static int compare_entries(const void *left, const void *right)
{
	const struct pf_eh_entry *a = left;
	const struct pf_eh_entry *b = right;

	return a->function != b->function ? PF_COMPARE(a->function, b->function)
					  : PF_COMPARE(a->fde, b->fde);
}

/*
 * Assumes the small code model's 32-bit relative addresses. libunwind parses each FDE itself and
 * checks its range, so a wrong entry only makes a function unreadable.
 */
static void build_table(struct pf_eh_index *index, Elf *elf, const uint8_t *image, size_t size)
{
	const unsigned char *ident = (const unsigned char *)elf_getident(elf, NULL);
	size_t capacity = 0;
	GElf_Shdr header;
	Elf_Data *data = elf_rawdata(pf_section_find(elf, ".eh_frame", &header), NULL);
	Dwarf_CFI_Entry entry;
	Dwarf_Off next;

	if (!data || !data->d_buf)
		return;
	for (Dwarf_Off at = 0; dwarf_next_cfi(ident, data, true, at, &next, &entry) == 0;
	     at = next) {
		if (dwarf_cfi_cie_p(&entry) || entry.fde.end - entry.fde.start < 8)
			continue;
		if (!PF_RESERVE(index->built, capacity, index->count + 1))
			break;
		uint32_t field = (uint32_t)(entry.fde.start - (const uint8_t *)data->d_buf);
		index->built[index->count++] =
			(struct pf_eh_entry){ (int32_t)(field + pf_load_u32(entry.fde.start)),
					      (int32_t)at };
	}
	pf_array_sort(index->built, index->count, sizeof(*index->built), compare_entries);
	/* perf inject --jit leaves the section outside every segment. */
	if (index->segment_count < PF_EH_MAX_SEGMENTS &&
	    inside(header.sh_offset, header.sh_size, size))
		index->segments[index->segment_count++] =
			(struct pf_eh_segment){ header.sh_addr, header.sh_size, header.sh_size,
						image + header.sh_offset };
	index->base = header.sh_addr;
	index->entries = (const uint8_t *)index->built;
}

void pf_eh_index_init(const uint8_t *image, size_t size, struct pf_eh_index *ret)
{
	Elf *elf = elf_memory((char *)image, size);

	*ret = (struct pf_eh_index){ 0 };
	if (!elf)
		return;
	read_segments(ret, elf, image, size);
	if (!ret->count)
		build_table(ret, elf, image, size);
	elf_end(elf);
}

void pf_eh_index_deinit(struct pf_eh_index *index)
{
	free(index->built);
}

bool pf_eh_index_read(const struct pf_eh_index *index, uint64_t vaddr, uint64_t *ret)
{
	for (size_t i = 0; i < index->segment_count; i++) {
		const struct pf_eh_segment *segment = &index->segments[i];
		uint64_t offset = vaddr - segment->vaddr;

		if (offset >= segment->memory_size)
			continue;
		*ret = 0;
		if (offset < segment->file_size)
			memcpy(ret, segment->bytes + offset,
			       PF_MIN(sizeof(*ret), segment->file_size - offset));
		return true;
	}
	return false;
}
