/*
 * The build-id caches to search, in order: each --buildid-dir, those under --symfs, and perf's own.
 * Whatever is found in one is checked by its build-id, so to search one too many does no harm.
 */
#ifndef PF_CLI_CACHE_DIRS_H
#define PF_CLI_CACHE_DIRS_H

#include "cli/options.h"

/* A list that ends in NULL, or NULL if memory is short. */
char **pf_cache_dirs_create(const struct pf_options *options);
void pf_cache_dirs_destroy(char **dirs);

#endif
