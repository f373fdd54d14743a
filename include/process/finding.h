/* Where binaries are looked for, and what came of the search for one. */
#ifndef PF_PROCESS_FINDING_H
#define PF_PROCESS_FINDING_H

#include <stdbool.h>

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

#endif
