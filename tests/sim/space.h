/*
 * The address space of a traced process: its mappings, as /proc lists them, and its memory.
 * Reads go through a page cache, which must be dropped whenever the process has run freely.
 */
#ifndef SIM_SPACE_H
#define SIM_SPACE_H

#include <sys/types.h>

#include "support.h"

enum {
	PAGE_BYTES = 4096,
	CACHED_PAGES = 128,
	BUILD_ID_BYTES = 20
};

struct mapping {
	uint64_t start, end, offset, inode;
	unsigned major, minor;
	char permissions[5];
	char path[1024];
	/* Of the ELF object that the mapping belongs to, or zero. */
	uint8_t build_id[BUILD_ID_BYTES];
	uint8_t build_id_size;
	uint64_t eh_frame_hdr;
	/* Filled in by go_unwind.c, when it first needs to. */
	bool knows_go_table;
	int64_t to_go_table;
	uint64_t to_text;
	/* Set for one that space_refresh() has just found. */
	bool is_new;
	/* The loader maps a whole object before it overlays the segments: this is that first end.
	 */
	uint64_t reserved_end;
};

struct space {
	pid_t pid;
	unsigned users;
	struct mapping *mappings;
	size_t mapping_count;
	struct buffer listing;
	bool code_changed; /* cleared by whoever caches facts about the code */
	void *unwinder;
	uint64_t cached_address[CACHED_PAGES];
	uint8_t (*cached_page)[PAGE_BYTES];
};

/* With a parent, the new space starts with its mappings, as after fork. */
struct space *space_create(pid_t pid, const struct space *parent);
void space_destroy(struct space *space);
/* Reads the mappings again; false if nothing changed. */
bool space_refresh(struct space *space);
struct mapping *space_find(const struct space *space, uint64_t address);

void space_drop_cache(struct space *space);
/* Both return how many bytes could be read. */
size_t space_read(struct space *space, uint64_t address, void *data, size_t size);
size_t space_read_uncached(const struct space *space, uint64_t address, void *data, size_t size);

static inline bool mapping_is_code(const struct mapping *mapping)
{
	return mapping->permissions[2] == 'x';
}

#endif
