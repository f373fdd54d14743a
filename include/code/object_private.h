/* The inside of an object, for the files of code/ alone. */
#ifndef PF_CODE_OBJECT_PRIVATE_H
#define PF_CODE_OBJECT_PRIVATE_H

#include <elfutils/libdw.h>

#include "base/lazy.h"
#include "base/memo.h"
#include "code/object.h"
#include "code/pages.h"
#include "code/section.h"
#include "code/sframe.h"

struct pf_object {
	char *path; /* or NULL */
	Elf *elf;
	pthread_mutex_t elf_lock; /* libelf and libdw fill caches as they read */
	const uint8_t *image;
	size_t size;
	void *mapping;		/* the image, if it is the file's pages */
	void *own_image;	/* the image, if it is a copy */
	struct pf_pages *pages; /* NULL unless it is a large file */
	uint64_t identity;
	bool is_relocatable; /* ET_DYN: its code holds no absolute addresses */
	uint64_t entry;
	uint64_t eh_frame_hdr; /* or 0 */
	struct pf_build_id build_id;
	const char *debuglink;
	uint32_t debuglink_crc;
	struct pf_segment *segments;
	size_t segment_count;
	struct pf_object *debug;

	struct pf_lazy lazy_functions;
	struct pf_function *functions; /* sorted and disjoint */
	size_t function_count;
	uint64_t code_span; /* from the first one's start to the last one's end */
	uint32_t *granules; /* the last function that starts at or before each */
	unsigned granule_bits;
	Dwarf_CFI *eh_frame;
	Dwarf *dwarf;
	Dwarf_CFI *debug_frame;
	bool has_frame_index;
	bool reads_bare_code;
	struct pf_sframe sframe;
	bool has_go; /* what only .debug_frame covers is Go's; C linked with it has .eh_frame */

	struct pf_lazy lazy_bindings;
	struct pf_bindings *bindings;

	struct pf_lazy lazy_references;
	struct pf_references *references;

	struct pf_memo rows;
	struct pf_memo points; /* also keeps summaries, flows, bindings and references */
};

#endif
