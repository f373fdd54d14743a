/* Whole reads and writes on a descriptor: they carry on after a short count or a signal. */
#ifndef PF_PERFDATA_FILE_H
#define PF_PERFDATA_FILE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

struct pf_file {
	int fd;		  /* -1 if closed */
	bool seekable;	  /* if not, offsets are ignored and bytes are taken in order */
	const char *path; /* for errors; borrowed */
};

/* A file that is written from front to back. */
struct pf_appender {
	struct pf_file file;
	uint64_t offset;
};

/* Reads between `least` and `most` bytes. Fewer than `least` means that the file has ended. */
struct pf_error *pf_file_read_some(const struct pf_file *file, uint64_t offset, void *bytes,
				   size_t least, size_t most, size_t *ret);

/* For bytes that the file is known to have had: if it has shrunk since, that is an error. */
struct pf_error *pf_file_read(const struct pf_file *file, uint64_t offset, void *bytes,
			      size_t size);
struct pf_error *pf_file_shrank(const struct pf_file *file, uint64_t offset);

struct pf_error *pf_file_write(const struct pf_file *file, uint64_t offset, const void *bytes,
			       size_t size);

struct pf_error *pf_appender_write(struct pf_appender *appender, const void *bytes, size_t size);

/* Copies the bytes from `offset` up to `end` to the same offset in `to`. */
#define PF_TO_THE_END UINT64_MAX
struct pf_error *pf_file_copy(const struct pf_file *from, const struct pf_file *to, uint64_t offset,
			      uint64_t end);

/* Allocates the file's blocks where that makes writing faster. Returns the size it may now have. */
uint64_t pf_file_reserve(const struct pf_file *file, uint64_t size);

/* If the descriptor is a pipe, asks for a large buffer: that saves most context switches. */
void pf_file_widen_pipe(const struct pf_file *file);

void pf_file_close(struct pf_file *file);

/* "directory/name", or NULL if memory is short. */
char *pf_path_join(const char *directory, const char *name);

#endif
