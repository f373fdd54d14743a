/*
 * Separate debug files, which hold a stripped binary's symbols and .debug_frame. One is taken only
 * if it has the binary's build-id or, where there is none, the CRC in its .gnu_debuglink.
 * libdwfl's search would not do: it opens any kind of file, and asks debuginfod unbidden.
 */
#ifndef PF_PROCESS_DEBUG_FILE_H
#define PF_PROCESS_DEBUG_FILE_H

#include <stdbool.h>

#include "process/finding.h"

/* Attaches the file at debug_path, if it belongs to the object. */
bool pf_debug_file_try(struct pf_object *object, const char *debug_path);

/* Looks where perf and gdb do. `path` is the object's as recorded, `file` where it was found. */
bool pf_debug_file_find(const struct pf_finder_options *options, struct pf_object *object,
			const char *path, const char *file);

#endif
