#include "go_unwind.h"

#include <fcntl.h>
#include <gelf.h>
#include <string.h>
#include <unistd.h>

#define MAGIC_1_18 0xfffffff0U
#define MAGIC_1_20 0xfffffff1U

enum {
	FLAG_OUTERMOST = 1,
	FLAG_LOADS_RSP = 2,
	/* In a function's entry. Go 1.20 put a line number before the flags. */
	DEPTHS_AT = 16,
	FLAGS_AT_1_18 = 37,
	FLAGS_AT_1_20 = 41
};

/* The start of .gopclntab. Its last five fields are offsets from there. */
struct table_header {
	uint32_t magic, sizes;
	uint64_t function_count, file_count, text;
	uint64_t names, units, files, values, functions;
};

struct go_frame {
	uint64_t depth; /* from RSP to the return address */
	bool is_outermost;
	bool has_switched; /* its callers are on another stack */
};

/* The table's distance from the mapping, or 0 if the file has none. Notes that of .text too. */
static int64_t find_table(struct mapping *mapping)
{
	int fd = open(mapping->path, O_RDONLY);
	Elf *elf = fd >= 0 && elf_version(EV_CURRENT) ? elf_begin(fd, ELF_C_READ, NULL) : NULL;
	uint64_t table = 0, code = 0;
	size_t names = 0;
	GElf_Shdr header;

	elf_getshdrstrndx(elf, &names);
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		const char *name = gelf_getshdr(section, &header)
					   ? elf_strptr(elf, names, header.sh_name)
					   : NULL;

		if (name && strstr(name, ".gopclntab"))
			table = header.sh_addr;
		if (name && strcmp(name, ".text") == 0) {
			mapping->to_text = header.sh_offset - mapping->offset;
			code = header.sh_addr - mapping->to_text;
		}
	}
	elf_end(elf);
	if (fd >= 0)
		close(fd);
	return table ? (int64_t)(table - code) : 0;
}

static uint64_t table_for(struct space *space, uint64_t address)
{
	struct mapping *mapping = space_find(space, address);

	if (!mapping || !mapping->inode || !mapping_is_code(mapping))
		return 0;
	if (!mapping->knows_go_table)
		mapping->to_go_table = find_table(mapping);
	mapping->knows_go_table = true;
	return mapping->to_go_table ? mapping->start + mapping->to_go_table : 0;
}

static uint32_t read_number(struct space *space, uint64_t address, size_t size)
{
	uint32_t number = 0;

	space_read(space, address, &number, size);
	return number;
}

static uint32_t read_varint(struct space *space, uint64_t *address)
{
	uint32_t value = 0, byte = 0x80;

	for (unsigned shift = 0; byte & 0x80 && shift < 32; shift += 7) {
		byte = read_number(space, (*address)++, 1);
		value |= (byte & 0x7f) << shift;
	}
	return value;
}

/* The list holds pairs: a zig-zag change of the value, and the bytes of code that have it. */
static bool value_at(struct space *space, uint64_t list, uint64_t offset, uint64_t *ret)
{
	uint64_t end = 0;

	*ret = -1;
	do {
		uint32_t change = read_varint(space, &list);

		if (!change)
			return false;
		*ret += change & 1 ? ~(uint64_t)(change >> 1) : change >> 1;
		end += read_varint(space, &list);
	} while (end <= offset);
	return true;
}

static bool describe_frame(struct space *space, uint64_t address, struct go_frame *ret)
{
	uint64_t table = table_for(space, address);
	struct table_header header = { 0 };

	space_read(space, table, &header, sizeof(header));
	if (header.magic != MAGIC_1_18 && header.magic != MAGIC_1_20)
		return false;
	/* Newer linkers leave it out. */
	if (!header.text)
		header.text =
			space_find(space, address)->start + space_find(space, address)->to_text;
	/* Pairs of a function's offset in the code and that of its entry. */
	uint64_t index = table + header.functions, offset = address - header.text;
	uint64_t low = 0, high = header.function_count;

	while (low + 1 < high) {
		uint64_t middle = (low + high) / 2;

		*(read_number(space, index + 8 * middle, 4) <= offset ? &low : &high) = middle;
	}
	uint64_t entry = index + read_number(space, index + 8 * low + 4, 4);
	uint64_t start = header.text + read_number(space, entry, 4);
	uint64_t end = header.text + read_number(space, index + 8 * high, 4);
	uint32_t flags = read_number(
		space, entry + (header.magic == MAGIC_1_18 ? FLAGS_AT_1_18 : FLAGS_AT_1_20), 1);

	ret->is_outermost = flags & FLAG_OUTERMOST;
	ret->has_switched = flags & FLAG_LOADS_RSP &&
			    address > instruction_first_loading_rsp(space, start, end);
	return value_at(space, table + header.values + read_number(space, entry + DEPTHS_AT, 4),
			address - start, &ret->depth);
}

bool go_is_running(struct task *task)
{
	return table_for(task->space, task->registers.rip);
}

bool go_unwind(struct task *task)
{
	static struct callers found;
	uint64_t address = task->registers.rip, sp = task->registers.rsp;
	struct go_frame frame;

	found.count = 0;
	space_drop_cache(task->space);
	while (found.count < DEEPEST_STACK / 2 && describe_frame(task->space, address, &frame)) {
		if (frame.has_switched && !found.count)
			return false;
		if (frame.has_switched ||
		    (frame.is_outermost && !instruction_follows_call(task->space, address + 1))) {
			callers_reverse(&found);
			task->callers = found;
			return true;
		}
		sp += frame.depth;
		if (!space_read(task->space, sp, &address, sizeof(address)))
			return false;
		callers_add(&found, --address, sp);
		sp += 8;
	}
	return false;
}

void go_end_callers_at_switch(struct task *task)
{
	struct callers *callers = &task->callers;
	struct go_frame frame;

	for (size_t i = callers->count; i-- > 0;) {
		if (describe_frame(task->space, callers->at[i].address, &frame) &&
		    frame.has_switched) {
			callers->count -= i;
			memmove(callers->at, callers->at + i,
				callers->count * sizeof(callers->at[0]));
			return;
		}
	}
}
