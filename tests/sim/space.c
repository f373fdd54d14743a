#include "space.h"

#include <elf.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/uio.h>
#include <unistd.h>

struct space *space_create(pid_t pid, const struct space *parent)
{
	struct space *space = allocate(sizeof(*space));

	space->pid = pid;
	space->cached_page = resize(NULL, (size_t)CACHED_PAGES * PAGE_BYTES);
	space_drop_cache(space);
	if (parent && parent->mapping_count) {
		size_t size = parent->mapping_count * sizeof(struct mapping);

		space->mappings = memcpy(allocate(size), parent->mappings, size);
		space->mapping_count = parent->mapping_count;
	}
	return space;
}

void space_destroy(struct space *space)
{
	buffer_free(&space->listing);
	free(space->mappings);
	free(space->cached_page);
	free(space);
}

void space_drop_cache(struct space *space)
{
	memset(space->cached_address, 0xff, sizeof(space->cached_address));
}

size_t space_read_uncached(const struct space *space, uint64_t address, void *data, size_t size)
{
	/* NOLINTNEXTLINE(performance-no-int-to-ptr): an address in the other process. */
	struct iovec local = { data, size }, remote = { (void *)address, size };
	ssize_t got = process_vm_readv(space->pid, &local, 1, &remote, 1, 0);

	return got < 0 ? 0 : (size_t)got;
}

size_t space_read(struct space *space, uint64_t address, void *data, size_t size)
{
	size_t done = 0;

	while (done < size) {
		size_t within = (address + done) % PAGE_BYTES, part = PAGE_BYTES - within;
		uint64_t page = address + done - within;
		size_t slot = page / PAGE_BYTES % CACHED_PAGES;

		if (space->cached_address[slot] != page) {
			if (!space_read_uncached(space, page, space->cached_page[slot], PAGE_BYTES))
				break;
			space->cached_address[slot] = page;
		}
		if (part > size - done)
			part = size - done;
		memcpy((uint8_t *)data + done, space->cached_page[slot] + within, part);
		done += part;
	}
	return done;
}

struct mapping *space_find(const struct space *space, uint64_t address)
{
	for (size_t i = 0; i < space->mapping_count; i++)
		if (space->mappings[i].start <= address && address < space->mappings[i].end)
			return &space->mappings[i];
	return NULL;
}

static void read_build_id(struct space *space, uint64_t at, uint64_t end, struct mapping *mapping)
{
	Elf64_Nhdr note;

	while (at < end && space_read(space, at, &note, sizeof(note)) == sizeof(note)) {
		uint64_t payload = at + sizeof(note) + ((note.n_namesz + 3) & ~3U);

		if (note.n_type == NT_GNU_BUILD_ID && note.n_namesz == 4 &&
		    note.n_descsz <= BUILD_ID_BYTES)
			mapping->build_id_size =
				space_read(space, payload, mapping->build_id, note.n_descsz);
		at = payload + ((note.n_descsz + 3) & ~3U);
	}
}

/* `base` is where the object's first byte is mapped. */
static void read_elf_facts(struct space *space, uint64_t base, struct mapping *mapping)
{
	Elf64_Ehdr header;

	if (space_read(space, base, &header, sizeof(header)) != sizeof(header) ||
	    memcmp(header.e_ident, ELFMAG, SELFMAG) != 0)
		return;
	uint64_t bias = header.e_type == ET_DYN ? base : 0;

	for (size_t i = 0; i < header.e_phnum; i++) {
		Elf64_Phdr segment = { 0 };

		space_read(space, base + header.e_phoff + i * sizeof(segment), &segment,
			   sizeof(segment));
		uint64_t at = bias + segment.p_vaddr;

		if (segment.p_type == PT_GNU_EH_FRAME)
			mapping->eh_frame_hdr = at;
		else if (segment.p_type == PT_NOTE)
			read_build_id(space, at, at + segment.p_filesz, mapping);
	}
}

static bool same_file(const struct mapping *a, const struct mapping *b)
{
	return a->inode && a->inode == b->inode && strcmp(a->path, b->path) == 0;
}

static void describe_new_mapping(struct space *space, size_t index)
{
	struct mapping *all = space->mappings, *mapping = &all[index];
	size_t first = index, last = index;

	while (first > 0 && same_file(&all[first - 1], mapping))
		first--;
	while (last + 1 < space->mapping_count && same_file(&all[last + 1], mapping) &&
	       all[last + 1].is_new)
		last++;
	mapping->reserved_end = first == index ? all[last].end : mapping->end;
	if (mapping->inode || strcmp(mapping->path, "[vdso]") == 0)
		read_elf_facts(space, all[first].start, mapping);
	space->code_changed |= mapping_is_code(mapping);
}

static bool parse_mapping(const char *line, struct mapping *ret)
{
	int path_at = 0;

	*ret = (struct mapping){ .is_new = true };
	if (sscanf(line, "%" SCNx64 "-%" SCNx64 " %4s %" SCNx64 " %x:%x %" SCNu64 " %n",
		   &ret->start, &ret->end, ret->permissions, &ret->offset, &ret->major, &ret->minor,
		   &ret->inode, &path_at) != 7)
		return false;
	snprintf(ret->path, sizeof(ret->path), "%s", line[path_at] ? line + path_at : "//anon");
	return strcmp(ret->path, "[vsyscall]") != 0;
}

static struct buffer read_listing(pid_t pid)
{
	struct buffer listing = { 0 };
	char text[PAGE_BYTES];
	ssize_t got;

	snprintf(text, sizeof(text), "/proc/%d/maps", pid);
	int fd = open(text, O_RDONLY);

	if (fd >= 0) {
		while ((got = read(fd, text, sizeof(text))) > 0)
			put_bytes(&listing, text, got);
		close(fd);
	}
	put_zeros(&listing, 1);
	return listing;
}

bool space_refresh(struct space *space)
{
	struct buffer listing = read_listing(space->pid), found = { 0 };
	char *rest = (char *)listing.data, *line;

	if (listing.size == space->listing.size &&
	    memcmp(listing.data, space->listing.data, listing.size) == 0) {
		buffer_free(&listing);
		return false;
	}
	space->listing.size = 0;
	put_bytes(&space->listing, listing.data, listing.size);
	while ((line = strsep(&rest, "\n"))) {
		struct mapping mapping;

		if (!parse_mapping(line, &mapping))
			continue;
		const struct mapping *old = space_find(space, mapping.start);

		if (old && memcmp(old, &mapping, offsetof(struct mapping, build_id)) == 0) {
			mapping = *old;
			mapping.is_new = false;
		}
		put_bytes(&found, &mapping, sizeof(mapping));
	}
	buffer_free(&listing);
	free(space->mappings);
	space->mappings = (struct mapping *)found.data;
	space->mapping_count = found.size / sizeof(struct mapping);
	space_drop_cache(space);
	for (size_t i = 0; i < space->mapping_count; i++)
		if (space->mappings[i].is_new)
			describe_new_mapping(space, i);
	return true;
}
