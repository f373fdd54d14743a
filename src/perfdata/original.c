#include "perfdata/original.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/array.h"
#include "base/files.h"
#include "perfdata/descent.h"
#include "perfdata/replace.h"
#include "perfdata/scratch.h"

struct names {
	const char *path;
	char original[PATH_MAX];
	char old[PATH_MAX];
	char old_original[PATH_MAX];
	struct pf_file directory; /* locked until it is closed */
};

static struct pf_error *derive_names(const char *path, struct names *ret)
{
	ret->path = path;
	ret->directory.fd = -1;
	if (snprintf(ret->old_original, PATH_MAX, "%s" PF_OLD_SUFFIX PF_ORIGINAL_SUFFIX, path) >=
	    PATH_MAX)
		return pf_error_os(ENAMETOOLONG, path, "cannot keep the original");
	snprintf(ret->original, PATH_MAX, "%s" PF_ORIGINAL_SUFFIX, path);
	snprintf(ret->old, PATH_MAX, "%s" PF_OLD_SUFFIX, path);
	return NULL;
}

static struct pf_error *lock(struct names *names)
{
	char copy[PATH_MAX];

	snprintf(copy, PATH_MAX, "%s", names->path);
	names->directory.fd = open(dirname(copy), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (names->directory.fd < 0 || flock(names->directory.fd, LOCK_EX) != 0)
		return pf_error_os(errno, names->path, "cannot lock its directory");
	return NULL;
}

static bool exists(const char *path)
{
	struct stat st;

	return lstat(path, &st) == 0;
}

static bool holds_other_files(const char *path)
{
	struct stat st;

	return lstat(path, &st) == 0 && S_ISDIR(st.st_mode) && !pf_holds_only_a_recording(path);
}

/* Frees the name. What cannot be read may be anybody's original, and is never deleted. */
static struct pf_error *clear_away(const char *path, bool may_delete, char *ret_numbered)
{
	struct pf_scratch other = { .in_use = true };

	if (may_delete && access(path, R_OK) == 0 && !holds_other_files(path)) {
		snprintf(other.path, PATH_MAX, "%s", path);
		pf_scratch_remove(&other);
	}
	for (unsigned number = 1; exists(path); number++) {
		if (snprintf(other.path, PATH_MAX, "%s.%u", path, number) >= PATH_MAX)
			return pf_error_os(ENAMETOOLONG, path, "cannot move it away");
		if (pf_rename_to_free_name(path, other.path) != 0 && errno != EEXIST)
			return pf_error_os(errno, path, "cannot move it away");
		if (ret_numbered)
			memcpy(ret_numbered, other.path, PATH_MAX);
	}
	return NULL;
}

static struct pf_error *settle(const struct names *names, enum pf_comparison comparison,
			       enum pf_orphans orphans, char *ret_numbered)
{
	bool is_own;
	bool follows = false;
	bool old_is_own = false;
	struct pf_error *err = pf_is_original_of(names->original, names->path, comparison, &is_own);

	if (!err && !is_own)
		err = pf_is_original_of(names->original, names->old, PF_FIRST_SAMPLE, &follows);
	/* If both are NAME.old's, the one from before it was moved is the first. */
	if (!err && !follows)
		err = pf_is_original_of(names->old_original, names->old, PF_FIRST_SAMPLE,
					&old_is_own);
	if (!err && !old_is_own)
		err = clear_away(names->old_original, orphans != PF_KEEP_ORPHANS, NULL);
	if (err || is_own)
		return err;
	if (!follows)
		return clear_away(names->original, orphans == PF_DELETE_ORPHANS, ret_numbered);
	if (pf_rename_to_free_name(names->original, names->old_original) != 0)
		return pf_error_os(errno, names->original, "cannot move it after its recording");
	return NULL;
}

struct pf_error *pf_original_settle(const char *path, enum pf_orphans orphans, char *ret_numbered)
{
	struct names names;
	struct pf_error *err = derive_names(path, &names);

	if (ret_numbered)
		*ret_numbered = '\0';
	if (err || (!exists(names.original) && !exists(names.old_original)))
		return err;
	err = lock(&names);
	if (!err)
		err = settle(&names, PF_FIRST_SAMPLE, orphans, ret_numbered);
	pf_file_close(&names.directory);
	return err;
}

/* The kernel refuses a lease on such a file. Breaking one sends a signal that is ignored. */
static bool is_open_for_writing(int fd)
{
	(void)fcntl(fd, F_SETSIG, SIGURG);
	if (fcntl(fd, F_SETLEASE, F_RDLCK) != 0)
		return errno == EAGAIN;
	(void)fcntl(fd, F_SETLEASE, F_UNLCK);
	return false;
}

static struct pf_error *check_as_read(const struct pf_input *input, const char *path)
{
	const struct stat *then = &input->file_stat;
	struct stat named;
	struct stat now;

	/* A recording that perf is still making looks like one whose perf was killed. */
	if (input->condition == PF_INPUT_KILLED && is_open_for_writing(input->file.fd))
		return pf_error_in(pf_error_new(PF_ERR_USAGE,
						"not replaced: it is still being written; wait "
						"for perf to end, or use -o"),
				   input->path);
	if (fstat(input->file.fd, &now) != 0)
		return pf_error_os(errno, input->path, "cannot read");
	if (lstat(path, &named) != 0 || !pf_is_same_file(&named, &input->identity) ||
	    now.st_size != then->st_size || !pf_is_same_time(now.st_mtim, then->st_mtim))
		return pf_changed_meanwhile(input->path);
	return NULL;
}

/* Where there is a .orig, either that or the input will go. */
static struct pf_error *check_may_replace(const struct names *names, bool force)
{
	const char *const at_stake[] = { names->original, names->path };

	if (!exists(names->original))
		return NULL;
	if (!force)
		return pf_error_in(pf_error_new(PF_ERR_USAGE,
						"already exists: move it, or use --force, which "
						"keeps it if it is this recording's original"),
				   names->original);
	for (size_t i = 0; i < PF_ARRAY_SIZE(at_stake); i++)
		if (holds_other_files(at_stake[i]))
			return pf_error_in(
				pf_error_new(PF_ERR_USAGE,
					     "holds files that are not perf's: move them"),
				at_stake[i]);
	return NULL;
}

struct pf_error *pf_original_replace(const struct pf_input *input, const char *path,
				     const char *repaired_path, bool force)
{
	struct names names;
	struct pf_error *err = derive_names(path, &names);

	if (!err)
		err = lock(&names);
	if (!err)
		err = check_as_read(input, path);
	if (!err)
		err = check_may_replace(&names, force);
	if (!err)
		err = settle(&names, PF_ALL_SAMPLES, force ? PF_DELETE_ORPHANS : PF_KEEP_ORPHANS,
			     NULL);
	if (!err)
		err = pf_replace(repaired_path, path, &input->identity,
				 exists(names.original) ? NULL : names.original);
	pf_file_close(&names.directory);
	return err;
}
