/*
 * ELF files by identity (device, inode, size and time), each opened once whatever its name. A
 * recording can name any path, and opening a FIFO or a device can block or act, so only regular
 * files are opened. Not thread-safe.
 */
#ifndef PF_PROCESS_ELF_FILES_H
#define PF_PROCESS_ELF_FILES_H

#include <stdbool.h>
#include <stdint.h>
#include <time.h>

#include "process/finding.h"

struct pf_elf_file {
	struct pf_object *object;
	char *path; /* the name under which it was first opened */
	uint64_t inode;
	struct timespec modified;
	bool in_use; /* handed out, so that it is too late to attach a debug file */
};

struct pf_elf_files {
	struct pf_elf_entry *entries;
};

void pf_elf_files_deinit(struct pf_elf_files *files);

/* NULL on failure. ret_why is then the cause, or "" if there is simply no such file. */
struct pf_elf_file *pf_elf_files_get(struct pf_elf_files *files, const char *path,
				     char ret_why[PF_FINDING_DETAIL_SIZE]);

/* The path of a file in use whose bytes have been written to since; or NULL. */
const char *pf_elf_files_find_overwritten(const struct pf_elf_files *files);

/* As pf_elf_files_get(), but the object is the caller's own. */
struct pf_object *pf_elf_open(const char *path, char ret_why[PF_FINDING_DETAIL_SIZE]);

#endif
