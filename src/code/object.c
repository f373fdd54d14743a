#include <elfutils/libdwelf.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "base/array.h"
#include "base/bytes.h"
#include "code/function.h"
#include "code/object_private.h"

#define MAX_SEGMENTS 64
#define PAGE_SIZE UINT64_C(4096)
/* Above any user address, and so low that sums of addresses and sizes cannot wrap. */
#define MAX_VADDR (UINT64_C(1) << 62)

static void start_libelf(void)
{
	elf_version(EV_CURRENT);
}

static struct pf_object *create(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	struct pf_object *object = calloc(1, sizeof(*object));

	if (!object)
		return NULL;
	pthread_once(&once, start_libelf);
	pthread_mutex_init(&object->elf_lock, NULL);
	object->lazy_functions = object->lazy_bindings = object->lazy_references =
		PF_LAZY_INITIALIZER;
	pf_memo_init(&object->rows);
	pf_memo_init(&object->points);
	return object;
}

static bool needs_libraries(const struct pf_object *object, const GElf_Phdr *dynamic)
{
	Elf_Data *entries = elf_getdata_rawchunk(object->elf, (int64_t)dynamic->p_offset,
						 dynamic->p_filesz, ELF_T_DYN);
	GElf_Dyn entry;

	for (int i = 0; gelf_getdyn(entries, i, &entry) && entry.d_tag != DT_NULL; i++)
		if (entry.d_tag == DT_NEEDED)
			return true;
	return false;
}

static struct pf_error *read_segments(struct pf_object *object, const GElf_Ehdr *header)
{
	size_t count;

	if (elf_getphdrnum(object->elf, &count) != 0)
		return pf_error_at(PF_ERR_FORMAT, header->e_phoff, "bad program headers: %s",
				   elf_errmsg(-1));
	object->segments = calloc(MAX_SEGMENTS, sizeof(*object->segments));
	if (!object->segments)
		return pf_error_no_memory();
	for (size_t i = 0; i < count && object->segment_count < MAX_SEGMENTS; i++) {
		GElf_Phdr load;

		if (!gelf_getphdr(object->elf, (int)i, &load))
			break;
		/* The kernel starts a program with an interpreter, or one that needs none. */
		if (load.p_type == PT_INTERP || header->e_type == ET_EXEC ||
		    (load.p_type == PT_DYNAMIC && !needs_libraries(object, &load)))
			object->entry = header->e_entry;
		if (load.p_type == PT_GNU_EH_FRAME)
			object->eh_frame_hdr = load.p_vaddr;
		if (load.p_type != PT_LOAD || load.p_offset >= object->size ||
		    load.p_vaddr >= MAX_VADDR)
			continue;
		object->segments[object->segment_count++] = (struct pf_segment){
			.vaddr = load.p_vaddr,
			.file_off = load.p_offset,
			.size = PF_MIN(load.p_filesz, object->size - load.p_offset),
			.executable = load.p_flags & PF_X,
		};
	}
	return NULL;
}

/* Orders objects the same way in every run, which their addresses in memory would not. */
static uint64_t identify(const struct pf_object *object)
{
	uint64_t hash = object->size;

	for (size_t i = 0; i < object->build_id.len; i++)
		hash = pf_hash_mix(hash, object->build_id.bytes[i]);
	for (size_t i = 0; i < PF_MIN(object->size, PAGE_SIZE); i++)
		hash = pf_hash_mix(hash, object->image[i]);
	return hash;
}

static struct pf_error *read_headers(struct pf_object *object)
{
	GElf_Ehdr header;
	const void *id;

	if (!object->elf || !gelf_getehdr(object->elf, &header))
		return pf_error_at(PF_ERR_FORMAT, 0, "not an ELF file");
	if (header.e_ident[EI_CLASS] != ELFCLASS64 || header.e_ident[EI_DATA] != ELFDATA2LSB ||
	    header.e_machine != EM_X86_64)
		return pf_error_at(PF_ERR_UNSUPPORTED, 0, "not a 64-bit x86 ELF file");
	object->is_relocatable = header.e_type == ET_DYN;

	ssize_t id_len = dwelf_elf_gnu_build_id(object->elf, &id);

	if (id_len > 0)
		object->build_id = pf_build_id_from(id, (size_t)id_len);
	object->debuglink = dwelf_elf_gnu_debuglink(object->elf, &object->debuglink_crc);
	object->identity = identify(object);
	return read_segments(object, &header);
}

static struct pf_error *finish_opening(struct pf_object *object, struct pf_object **ret)
{
	struct pf_error *err = read_headers(object);

	if (err) {
		pf_object_destroy(object);
		return err;
	}
	elf_cntl(object->elf, ELF_C_FDDONE);
	*ret = object;
	return NULL;
}

struct pf_error *pf_object_open(int fd, struct pf_object **ret)
{
	struct stat status;

	if (fstat(fd, &status) != 0)
		return pf_error_os(errno, NULL, "cannot examine it");
	if (status.st_size < (off_t)sizeof(Elf64_Ehdr))
		return pf_error_at(PF_ERR_FORMAT, 0, "not an ELF file");

	struct pf_object *object = create();

	if (!object)
		return pf_error_no_memory();

	void *mapping = mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, fd, 0);

	if (mapping == MAP_FAILED) {
		struct pf_error *err = pf_error_os(errno, NULL, "cannot map it");

		pf_object_destroy(object);
		return err;
	}
	object->image = object->mapping = mapping;
	object->size = (size_t)status.st_size;
	object->elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);
	if (pf_object_is_large(object))
		object->pages =
			pf_pages_create(mapping, elf_rawfile(object->elf, NULL), object->size);
	return finish_opening(object, ret);
}

struct pf_error *pf_object_from_memory(const void *image, size_t size, struct pf_object **ret)
{
	struct pf_object *object = create();

	if (object)
		object->own_image = malloc(size + 1);
	if (!object || !object->own_image) {
		pf_object_destroy(object);
		return pf_error_no_memory();
	}
	object->image = memcpy(object->own_image, image, size);
	object->size = size;
	object->elf = elf_memory(object->own_image, size);
	return finish_opening(object, ret);
}

void pf_object_set_path(struct pf_object *object, const char *path)
{
	object->path = strdup(path);
}

bool pf_object_is_stripped(const struct pf_object *object)
{
	GElf_Shdr header;

	return !object || (!pf_section_find(object->elf, ".symtab", &header) &&
			   pf_object_is_stripped(object->debug));
}

void pf_object_destroy(struct pf_object *object)
{
	if (!object)
		return;
	free(object->path);
	if (object->eh_frame)
		dwarf_cfi_end(object->eh_frame);
	dwarf_end(object->dwarf);
	pf_object_destroy(object->debug);
	elf_end(object->elf);
	pf_memo_deinit(&object->rows);
	pf_memo_deinit(&object->points);
	free(object->pages);
	free(object->functions);
	free(object->granules);
	free(object->segments);
	free(object->own_image);
	if (object->mapping)
		munmap(object->mapping, object->size);
	free(object);
}

void pf_object_attach_debug(struct pf_object *object, struct pf_object *debug)
{
	pf_object_destroy(object->debug);
	object->debug = debug;
}

struct pf_object *pf_object_debug(const struct pf_object *object)
{
	return object->debug;
}

void pf_object_read_bare_code(struct pf_object *object)
{
	object->reads_bare_code = true;
}

bool pf_object_has_frame_index(const struct pf_object *object)
{
	return object->has_frame_index;
}

uint64_t pf_object_base(const struct pf_object *object)
{
	return object->segments[0].vaddr - object->segments[0].file_off;
}

bool pf_object_is_shifted_data(const struct pf_object *object, uint64_t vaddr)
{
	const struct pf_segment *first = object->segments;

	for (size_t i = 1; i < object->segment_count; i++)
		if (vaddr / PAGE_SIZE >= first[i].vaddr / PAGE_SIZE &&
		    vaddr / PAGE_SIZE <= (first[i].vaddr + first[i].size) / PAGE_SIZE &&
		    first[i].vaddr - first[i].file_off != first->vaddr - first->file_off)
			return true;
	return false;
}

const struct pf_build_id *pf_object_build_id(const struct pf_object *object)
{
	return &object->build_id;
}

uint32_t pf_object_kernel_version(const struct pf_object *object)
{
	GElf_Shdr header;
	Elf_Data *notes = elf_getdata(pf_section_find(object->elf, ".note", &header), NULL);
	size_t name;
	size_t value;
	GElf_Nhdr note;

	for (size_t at = 0; notes && (at = gelf_getnote(notes, at, &note, &name, &value));) {
		const uint8_t *bytes = notes->d_buf;

		if (note.n_type == 0 && note.n_descsz == sizeof(uint32_t) &&
		    note.n_namesz == sizeof("Linux") &&
		    !memcmp(bytes + name, "Linux", note.n_namesz))
			return pf_load_u32(bytes + value);
	}
	return 0;
}

uint64_t pf_object_entry(const struct pf_object *object)
{
	return object->entry;
}

uint64_t pf_object_identity(const struct pf_object *object)
{
	return object->identity;
}

const char *pf_object_debuglink(const struct pf_object *object, uint32_t *ret_crc)
{
	*ret_crc = object->debuglink_crc;
	return object->debuglink;
}

const uint8_t *pf_object_image(const struct pf_object *object, size_t *ret_size)
{
	*ret_size = object->size;
	return object->image;
}

bool pf_object_is_large(const struct pf_object *object)
{
	return object->size > PF_LARGE_FILE;
}

bool pf_object_has_text(struct pf_object *object, const char *text)
{
	GElf_Shdr header;
	size_t len = 0;

	pthread_mutex_lock(&object->elf_lock);
	const uint8_t *bytes =
		pf_section_find(object->elf, ".rodata", &header)
			? pf_object_bytes(object, header.sh_addr,
					  PF_MIN(header.sh_size, PF_LARGE_FILE), &len)
			: NULL;
	pthread_mutex_unlock(&object->elf_lock);
	return bytes && memmem(bytes, len, text, strlen(text));
}

bool pf_object_has_go(struct pf_object *object)
{
	size_t count;

	pf_object_functions(object, &count);
	return object->has_go;
}

/* start - pgoff is not the bias: lld maps one file page at several addresses. */
bool pf_object_bias(const struct pf_object *object, uint64_t start, uint64_t len, uint64_t pgoff,
		    uint64_t *ret)
{
	for (size_t i = 0; i < object->segment_count; i++) {
		const struct pf_segment *segment = &object->segments[i];

		if (!segment->executable || pgoff >= segment->file_off + segment->size ||
		    (segment->file_off > pgoff && segment->file_off - pgoff >= len))
			continue;
		*ret = start - pgoff + segment->file_off - segment->vaddr;
		return true;
	}
	return false;
}

const struct pf_segment *pf_object_segment(const struct pf_object *object, uint64_t vaddr)
{
	for (size_t i = 0; i < object->segment_count; i++)
		if (vaddr - object->segments[i].vaddr < object->segments[i].size)
			return &object->segments[i];
	return NULL;
}

const uint8_t *pf_object_bytes(const struct pf_object *object, uint64_t vaddr, size_t wanted,
			       size_t *ret_len)
{
	const struct pf_segment *segment = pf_object_segment(object, vaddr);

	*ret_len = 0;
	if (!segment)
		return NULL;

	uint64_t offset = vaddr - segment->vaddr;

	*ret_len = PF_MIN(wanted, segment->size - offset);
	pf_pages_note_read(object->pages, segment->file_off + offset);
	return object->image + segment->file_off + offset;
}
