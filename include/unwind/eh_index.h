/*
 * What libunwind needs of an ELF file: its loadable segments, and a sorted table of its FDEs. The
 * table is the one in .eh_frame_hdr; a static binary has none, and gets one built from .eh_frame.
 */
#ifndef PF_UNWIND_EH_INDEX_H
#define PF_UNWIND_EH_INDEX_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define PF_EH_MAX_SEGMENTS 16

struct pf_eh_segment {
	uint64_t vaddr;
	uint64_t file_size;
	uint64_t memory_size;
	const uint8_t *bytes;
};

/* Both are offsets from the index's base. */
struct pf_eh_entry {
	int32_t function;
	int32_t fde;
};

struct pf_eh_index {
	struct pf_eh_segment segments[PF_EH_MAX_SEGMENTS];
	size_t segment_count;
	uint64_t base;
	const uint8_t *entries; /* struct pf_eh_entry, perhaps unaligned */
	size_t count;		/* 0 if the file has no usable CFI */
	struct pf_eh_entry *built;
};

void pf_eh_index_init(const uint8_t *image, size_t size, struct pf_eh_index *ret);
void pf_eh_index_deinit(struct pf_eh_index *index);

/* The word that the file loads at vaddr, padded with zeros. False outside every segment. */
bool pf_eh_index_read(const struct pf_eh_index *index, uint64_t vaddr, uint64_t *ret);

#endif
