#include "perfdata/replace.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "perfdata/input.h"
#include "perfdata/scratch.h"

int pf_rename_to_free_name(const char *from, const char *to)
{
	struct stat st;

	if (renameat2(AT_FDCWD, from, AT_FDCWD, to, RENAME_NOREPLACE) == 0)
		return 0;
	/* Not every file system knows the flag, so ask again whether something is there. */
	if (errno != EEXIST && lstat(to, &st) != 0)
		return rename(from, to);
	errno = EEXIST;
	return -1;
}

struct pf_error *pf_changed_meanwhile(const char *path)
{
	return pf_error_in(
		pf_error_new(PF_ERR_USAGE,
			     "not replaced: another program has moved or changed it meanwhile"),
		path);
}

static struct pf_error *trade_names(const char *from, const char *path, const struct stat *expected,
				    const char *aside)
{
	struct pf_error *err = NULL;
	struct stat moved;

	if (pf_rename_to_free_name(path, aside) != 0)
		return pf_error_os(errno, path, "cannot move it out of the output's way");
	if (lstat(aside, &moved) != 0 || !pf_is_same_file(&moved, expected))
		err = pf_changed_meanwhile(path);
	else if (pf_rename_to_free_name(from, path) != 0)
		err = pf_error_os(errno, path, "cannot put the output in place");
	if (!err || pf_rename_to_free_name(aside, path) == 0)
		return err;

	struct pf_error *stranded =
		pf_error_new(err->code, "%s; what was there is now %s", err->message, aside);

	pf_error_destroy(err);
	return pf_error_in(stranded, path);
}

struct pf_error *pf_replace(const char *from, const char *path, const struct stat *expected,
			    const char *kept_path)
{
	struct pf_scratch unwanted = { 0 };
	struct pf_error *err = kept_path ? NULL : pf_scratch_name(&unwanted, path);
	sigset_t all;
	sigset_t usual;

	if (err)
		return err;
	sigfillset(&all);
	pthread_sigmask(SIG_BLOCK, &all, &usual);
	err = trade_names(from, path, expected, kept_path ? kept_path : unwanted.path);
	if (!err)
		pf_scratch_remove(&unwanted);
	pthread_sigmask(SIG_SETMASK, &usual, NULL);
	return err;
}

static bool is_kcore_file(const char *name)
{
	return !strcmp(name, "kcore") || !strcmp(name, "kallsyms") || !strcmp(name, "modules");
}

static bool holds_only_a_recording(int parent, const char *path, bool is_kcore_dir);

static bool belongs_to_a_recording(int parent, const char *name, bool in_kcore_dir)
{
	struct stat st;

	if (fstatat(parent, name, &st, AT_SYMLINK_NOFOLLOW) != 0)
		return false;
	if (S_ISREG(st.st_mode))
		return in_kcore_dir ? is_kcore_file(name)
				    : !strcmp(name, "data") || pf_is_part_name(name);
	return S_ISDIR(st.st_mode) && !in_kcore_dir &&
	       !strncmp(name, "kcore_dir", strlen("kcore_dir")) &&
	       holds_only_a_recording(parent, name, true);
}

static bool holds_only_a_recording(int parent, const char *path, bool is_kcore_dir)
{
	int fd = openat(parent, path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	DIR *directory = fd < 0 ? NULL : fdopendir(fd);
	const struct dirent *entry;
	bool only = directory != NULL;

	while (only && (entry = readdir(directory)))
		only = !strcmp(entry->d_name, ".") || !strcmp(entry->d_name, "..") ||
		       belongs_to_a_recording(fd, entry->d_name, is_kcore_dir);
	if (directory)
		closedir(directory);
	else if (fd >= 0)
		close(fd);
	return only;
}

bool pf_holds_only_a_recording(const char *directory)
{
	return holds_only_a_recording(AT_FDCWD, directory, false);
}
