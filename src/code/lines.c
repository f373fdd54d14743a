#include "code/lines.h"

#include <dwarf.h>
#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/array.h"
#include "code/dwarf_file.h"
#include "code/object_private.h"

#define MAX_SCOPES 256

/* One address range of a unit or a function. */
struct range {
	uint64_t start;
	uint64_t end;
	Dwarf_Die die;
};

struct ranges {
	struct range *items; /* by start */
	size_t count, capacity;
};

struct functions {
	struct pf_key key; /* the unit's */
	size_t count;
	const struct range *items;
};

struct pf_lines {
	Elf *reopened; /* or NULL */
	Dwarf *dwarf;
	const char *obstacle;
	struct ranges units; /* clang writes no .debug_aranges */
	struct pf_memo functions;
};

static int add_ranges(Dwarf_Die *die, void *context)
{
	struct ranges *ranges = context;
	Dwarf_Addr base;
	Dwarf_Addr start;
	Dwarf_Addr end;

	/* The linker leaves what it discards at address 0. */
	for (ptrdiff_t at = 0; (at = dwarf_ranges(die, at, &base, &start, &end)) > 0;)
		if (start && start < end &&
		    PF_RESERVE(ranges->items, ranges->capacity, ranges->count + 1))
			ranges->items[ranges->count++] = (struct range){ start, end, *die };
	return DWARF_CB_OK;
}

static int by_start(const void *left, const void *right)
{
	const struct range *a = left;
	const struct range *b = right;

	return a->start != b->start ? PF_COMPARE(a->start, b->start)
				    : PF_COMPARE((uintptr_t)a->die.addr, (uintptr_t)b->die.addr);
}

static bool find(const struct range *items, size_t count, uint64_t vaddr, Dwarf_Die *ret)
{
	count = PF_COUNT_UP_TO(items, count, start, vaddr);
	if (!count || vaddr >= items[count - 1].end)
		return false;
	*ret = items[count - 1].die;
	return true;
}

/* libdw finds the files of split DWARF and of dwz by the descriptor of the one that names them. */
static void begin(struct pf_lines *lines, const struct pf_object *object)
{
	int fd = object->path ? open(object->path, O_RDONLY | O_NONBLOCK | O_CLOEXEC) : -1;
	const void *id = NULL;
	GElf_Shdr header;
	size_t size = 0;

	elf_end(lines->reopened);
	lines->reopened = elf_begin(fd, ELF_C_READ_MMAP, NULL);

	ssize_t id_size = elf_rawfile(lines->reopened, &size)
				  ? dwelf_elf_gnu_build_id(lines->reopened, &id)
				  : 0;
	struct pf_build_id found =
		id_size > 0 ? pf_build_id_from(id, (size_t)id_size) : (struct pf_build_id){ 0 };
	Elf *elf = size == object->size && pf_build_id_equal(&found, &object->build_id)
			   ? lines->reopened
			   : object->elf;

	lines->dwarf = pf_dwarf_begin(elf);
	if (pf_section_find(elf, ".debug_info", &header) && header.sh_flags & SHF_COMPRESSED)
		lines->obstacle = "it is compressed in a way that this libelf cannot read, such as "
				  "zstd: unpack it with objcopy --decompress-debug-sections";
	pf_dwarf_open_shared(lines->dwarf);
	if (lines->dwarf && pf_section_find(elf, ".gnu_debugaltlink", &header) &&
	    !dwarf_getalt(lines->dwarf))
		lines->obstacle =
			"the file that dwz has moved part of it to is missing: put that back";
	if (fd >= 0)
		close(fd);
}

struct pf_lines *pf_lines_create(struct pf_object *object)
{
	struct pf_lines *lines = calloc(1, sizeof(*lines));
	Dwarf_Die die;

	if (!lines)
		return NULL;
	pf_memo_init(&lines->functions);
	if (object->debug)
		begin(lines, object->debug);
	if (!lines->dwarf)
		begin(lines, object);
	for (Dwarf_CU *unit = NULL;
	     dwarf_get_units(lines->dwarf, unit, &unit, NULL, NULL, &die, NULL) == 0;)
		add_ranges(&die, &lines->units);
	pf_array_sort(lines->units.items, lines->units.count, sizeof(struct range), by_start);
	return lines;
}

void pf_lines_destroy(struct pf_lines *lines)
{
	if (!lines)
		return;
	pf_memo_deinit(&lines->functions);
	free(lines->units.items);
	dwarf_end(lines->dwarf);
	elf_end(lines->reopened);
	free(lines);
}

/* dwarf_getscopes() would walk the whole unit for each address. */
static bool find_function(struct pf_lines *lines, Dwarf_Die *unit, uint64_t vaddr, Dwarf_Die *ret)
{
	struct functions new = { .key = PF_KEY(unit->addr, 0) };
	const struct functions *known = pf_memo_find(&lines->functions, new.key);
	struct ranges ranges = { 0 };

	if (!known) {
		dwarf_getfuncs(unit, add_ranges, &ranges, 0);
		pf_array_sort(ranges.items, ranges.count, sizeof(struct range), by_start);
		new.items = ranges.count ? pf_memo_keep(&lines->functions, ranges.items,
							ranges.count * sizeof(struct range))
					 : NULL;
		new.count = new.items ? ranges.count : 0;
		free(ranges.items);
		known = pf_memo_add(&lines->functions, &new, sizeof(new));
	}
	return known && find(known->items, known->count, vaddr, ret);
}

/* Moves to the child that covers the address. */
static bool descend(Dwarf_Die *scope, uint64_t vaddr)
{
	for (int end = dwarf_child(scope, scope); !end; end = dwarf_siblingof(scope, scope))
		if (dwarf_haspc(scope, vaddr) > 0)
			return true;
	return false;
}

static const char *name_of(Dwarf_Die *inlined)
{
	Dwarf_Attribute attribute;
	const char *name =
		dwarf_formstring(dwarf_attr_integrate(inlined, DW_AT_linkage_name, &attribute));

	return name ? name : dwarf_diename(inlined);
}

static struct pf_source_line call_of(Dwarf_Die *unit, Dwarf_Die *inlined)
{
	struct pf_source_line call = { 0 };
	Dwarf_Attribute attribute;
	Dwarf_Files *files;
	Dwarf_Word number;

	if (dwarf_formudata(dwarf_attr(inlined, DW_AT_call_line, &attribute), &number) == 0)
		call.line = (uint32_t)number;
	if (dwarf_formudata(dwarf_attr(inlined, DW_AT_call_file, &attribute), &number) == 0 &&
	    dwarf_getsrcfiles(unit, &files, NULL) == 0)
		call.file = dwarf_filesrc(files, number, NULL, NULL);
	return call;
}

/* A skeleton has the lines, and its split unit the functions. */
static Dwarf_Die full_unit(struct pf_lines *lines, Dwarf_Die unit)
{
	Dwarf_Die split = { 0 };
	uint8_t type = 0;

	dwarf_cu_info(unit.cu, NULL, &type, NULL, &split, NULL, NULL, NULL);
	if (type == DW_UT_skeleton && !split.addr)
		lines->obstacle = "a .dwo file of its split DWARF is missing: keep those where "
				  "they were built";
	return type == DW_UT_skeleton && split.addr ? split : unit;
}

const char *pf_lines_obstacle(const struct pf_lines *lines)
{
	return lines->obstacle;
}

size_t pf_lines_at(struct pf_lines *lines, uint64_t vaddr,
		   struct pf_source_line ret[PF_MAX_INLINED + 1])
{
	Dwarf_Die inlined[PF_MAX_INLINED]; /* outermost first */
	size_t count = 0;
	Dwarf_Die unit;
	Dwarf_Die scope;
	int number = 0;

	ret[0] = (struct pf_source_line){ 0 };
	if (!find(lines->units.items, lines->units.count, vaddr, &unit))
		return 1;

	Dwarf_Line *line = dwarf_getsrc_die(&unit, vaddr);

	if (line && dwarf_lineno(line, &number) == 0)
		ret[0] = (struct pf_source_line){ NULL, dwarf_linesrc(line, NULL, NULL),
						  (uint32_t)number };
	unit = full_unit(lines, unit);
	if (!find_function(lines, &unit, vaddr, &scope))
		return 1;
	for (int depth = 0; depth < MAX_SCOPES && count < PF_MAX_INLINED && descend(&scope, vaddr);
	     depth++)
		if (dwarf_tag(&scope) == DW_TAG_inlined_subroutine)
			inlined[count++] = scope;
	for (size_t i = 0; i < count; i++) {
		ret[i].function = name_of(&inlined[count - 1 - i]);
		ret[i + 1] = call_of(&unit, &inlined[count - 1 - i]);
	}
	return count + 1;
}
