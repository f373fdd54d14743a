/*
 * Finds ELF files where perf would, and opens each once. One finder serves a whole batch, so what
 * is learned about an object's code carries over from one recording to the next. Only regular
 * files are opened, and a file whose build-id differs from the recorded one is never returned.
 */
#ifndef PF_PROCESS_FINDER_H
#define PF_PROCESS_FINDER_H

#include <stdbool.h>
#include <time.h>

#include "base/build_id.h"
#include "base/error.h"
#include "process/finding.h"

struct pf_finder;

/* "verified", "missing" and so on. */
const char *pf_binary_status_name(enum pf_binary_status status);

struct pf_error *pf_finder_create(const struct pf_finder_options *options, struct pf_finder **ret);
void pf_finder_destroy(struct pf_finder *finder);

/* An error if what was learned from the files cannot be trusted; see base/fault.h. */
struct pf_error *pf_finder_check(struct pf_finder *finder);

/* The kernel appends a word to the name of a file that was unlinked, or is a memfd. */
bool pf_path_is_deleted(const char *path);

bool pf_is_running_kernel(const char *release);

/* A mapping of a file, by a process that may still be alive. */
struct pf_mapper {
	uint32_t pid;
	uint64_t start;
	uint64_t end;
};

/* What a recording says of a file. */
struct pf_wanted {
	const char *path;
	const struct pf_build_id *id;
	uint64_t inode;		    /* or 0 */
	const char *kernel_release; /* or "" */
	struct timespec recorded;   /* when the recording was last written; 0 for a stream */
	struct pf_mapper mapper;
};

/*
 * Thread-safe. A name alone proves nothing, so without a build-id a file is taken from its path
 * only if it has the recorded inode and is no newer than the recording, and a vdso only if it is of
 * the recorded kernel.
 */
void pf_finder_find(struct pf_finder *finder, const struct pf_wanted *wanted,
		    struct pf_finding *ret);

#endif
