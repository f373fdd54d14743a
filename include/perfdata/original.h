/*
 * NAME.orig is the recording NAME as it was before its first repair in place.
 *
 * perf knows nothing of it, and moves NAME to NAME.old; settling makes the original follow. One
 * whose recording has neither name is an orphan, and is deleted or else numbered: NAME.orig.1.
 * Names change under a lock on their directory, so runs of ours never see one another's half done.
 */
#ifndef PF_PERFDATA_ORIGINAL_H
#define PF_PERFDATA_ORIGINAL_H

#include <stdbool.h>

#include "perfdata/input.h"

#define PF_ORIGINAL_SUFFIX ".orig"
#define PF_OLD_SUFFIX ".old"

enum pf_orphans {
	PF_KEEP_ORPHANS,
	PF_DELETE_OLD_ORPHAN, /* NAME.old.orig alone, as perf deletes NAME.old */
	PF_DELETE_ORPHANS,
};

/*
 * Leaves beside `path` and `path`.old no .orig but their own. `ret_numbered` may be NULL; else it
 * has PATH_MAX bytes, and gets the new name of the orphan `path`.orig, or "".
 */
struct pf_error *pf_original_settle(const char *path, enum pf_orphans orphans, char *ret_numbered);

/*
 * Puts `repaired_path` in the place of the input, if `path` is still that, as it was read. The
 * input becomes the original, unless it has one. If there is a `path`.orig, it takes `force`.
 */
struct pf_error *pf_original_replace(const struct pf_input *input, const char *path,
				     const char *repaired_path, bool force);

#endif
