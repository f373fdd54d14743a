/*
 * Gives a file or a directory the name of another, by plain renames, which every file system has.
 * Nothing is renamed over, so a recording that perf starts meanwhile is safe.
 */
#ifndef PF_PERFDATA_REPLACE_H
#define PF_PERFDATA_REPLACE_H

#include <stdbool.h>
#include <sys/stat.h>

#include "base/error.h"

static inline bool pf_is_same_file(const struct stat *a, const struct stat *b)
{
	return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

/* As rename(), but it fails with EEXIST if `to` is taken. */
int pf_rename_to_free_name(const char *from, const char *to);

/*
 * Moves `path` to `kept_path`, or deletes it if that is NULL, and moves `from` to `path`. If that
 * fails, or what was there is not `expected`, it goes back. `path` is vacant between two renames,
 * and signals wait.
 */
struct pf_error *pf_replace(const char *from, const char *path, const struct stat *expected,
			    const char *kept_path);

struct pf_error *pf_changed_meanwhile(const char *path);

/* Whether it has nothing but what perf puts in one, and so may be deleted. */
bool pf_holds_only_a_recording(const char *directory);

#endif
