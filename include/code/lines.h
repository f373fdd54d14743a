/* Source lines and inlined functions, from the DWARF of an object or of its debug file. */
#ifndef PF_CODE_LINES_H
#define PF_CODE_LINES_H

#include "code/object.h"

#define PF_MAX_INLINED 64

/* The strings are the file's, and any may be NULL. */
struct pf_source_line {
	const char *function; /* mangled; NULL for the one that is not inlined */
	const char *file;
	uint32_t line;
};

struct pf_lines;

/* NULL if memory is short. Not thread-safe, and no other thread may be reading the object. */
struct pf_lines *pf_lines_create(struct pf_object *object);
void pf_lines_destroy(struct pf_lines *lines);

/* Innermost first. Returns their number, which is at least 1. */
size_t pf_lines_at(struct pf_lines *lines, uint64_t vaddr,
		   struct pf_source_line ret[PF_MAX_INLINED + 1]);

/* Why some of the debug information that was needed so far could not be read; or NULL. */
const char *pf_lines_obstacle(const struct pf_lines *lines);

#endif
