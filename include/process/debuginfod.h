/*
 * elfutils' debuginfod client. It brings curl and TLS with it, which would slow every start, so it
 * is loaded only when asked for. Not thread-safe.
 */
#ifndef PF_PROCESS_DEBUGINFOD_H
#define PF_PROCESS_DEBUGINFOD_H

#include "base/build_id.h"
#include "base/error.h"

struct pf_debuginfod;

enum pf_debuginfod_kind {
	PF_DEBUGINFOD_EXECUTABLE,
	PF_DEBUGINFOD_DEBUGINFO,
};

struct pf_error *pf_debuginfod_create(struct pf_debuginfod **ret);
void pf_debuginfod_destroy(struct pf_debuginfod *debuginfod);

/* The file's path in the client's cache, for the caller to free; or NULL, and the cause. */
char *pf_debuginfod_fetch(struct pf_debuginfod *debuginfod, enum pf_debuginfod_kind kind,
			  const struct pf_build_id *id, int *ret_errno);

#endif
