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

struct pf_finder;
struct pf_object;

/* The strings must outlive the finder. */
struct pf_finder_options {
	const char *symfs;	       /* prefixes every path; or NULL */
	const char *const *cache_dirs; /* build-id caches, ending in NULL; the first is perf's */
	bool reads_bare_code;	       /* see code/object.h */
	bool debuginfod;	       /* ask the servers in $DEBUGINFOD_URLS as a last resort */
};

enum pf_binary_status {
	PF_BINARY_UNUSED,     /* not looked for: no sample's process had it mapped */
	PF_BINARY_VERIFIED,   /* found, with the recorded build-id */
	PF_BINARY_UNVERIFIED, /* found, but the recording has no build-id to check it by */
	PF_BINARY_MISSING,
	PF_BINARY_MISMATCHED, /* the file has another build-id */
	PF_BINARY_REBUILT,    /* not the file that was mapped, or the sampled IPs do not fit it */
	PF_BINARY_UNREADABLE, /* no permission, not a regular file, or not x86-64 ELF */
};

/* "verified", "missing" and so on. */
const char *pf_binary_status_name(enum pf_binary_status status);

#define PF_FINDING_DETAIL_SIZE 96

struct pf_finding {
	enum pf_binary_status status;
	struct pf_object *object; /* if verified or unverified; it lives as long as the finder */
	const char *file;	  /* where the object, or the mismatched file, is; or NULL */
	bool is_in_reach;	  /* perf opens the same file for the recorded name */
	bool is_in_process;	  /* it was found through /proc */
	bool has_other_inode;
	bool is_denied;			     /* unreadable for want of permission */
	int download_errno;		     /* if the servers were asked in vain */
	char detail[PF_FINDING_DETAIL_SIZE]; /* the other build-id, or why it is unreadable */
};

struct pf_error *pf_finder_create(const struct pf_finder_options *options, struct pf_finder **ret);
void pf_finder_destroy(struct pf_finder *finder);

/* An error if what was learned from the files cannot be trusted; see base/fault.h. */
struct pf_error *pf_finder_check(struct pf_finder *finder);

/* The kernel appends a word to the name of a file that was unlinked, or is a memfd. */
bool pf_path_is_deleted(const char *path);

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
