/*
 * Puts a repaired recording in the place of its original, which stays beside it. At every moment
 * the name holds one of the two, whole, and the original has a name.
 */
#ifndef PF_PERFDATA_ORIGINAL_H
#define PF_PERFDATA_ORIGINAL_H

#include <stdbool.h>

#include "base/error.h"

#define PF_ORIGINAL_SUFFIX ".orig"

/* `kept_path` must not exist. */
struct pf_error *pf_replace_original(const char *repaired_path, const char *path,
				     const char *kept_path, bool is_directory);

#endif
