#include "perfdata/target.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define FD_PATH_SIZE 32

static bool is_same(const struct stat *a, const struct stat *b)
{
	return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

static struct pf_error *refuse(const struct pf_target *target, const char *why)
{
	return pf_error_in(pf_error_new(PF_ERR_USAGE, "%s", why), target->file.path);
}

static struct pf_error *failed(const struct pf_target *target, const char *action)
{
	return pf_error_os(errno, target->file.path, action);
}

static struct pf_error *already_exists(const struct pf_target *target)
{
	return refuse(target, "already exists: use --force to replace it");
}

static struct pf_error *check_not_input(const struct pf_target *target, const struct stat *st)
{
	const struct pf_input *input = target->input;

	if (S_ISSOCK(st->st_mode) ||
	    (!is_same(st, &input->identity) && !is_same(st, &input->file_stat)))
		return NULL;
	return refuse(target, "is the input, which is never written to: choose another output");
}

static struct pf_error *start_stream(struct pf_target *target, int fd)
{
	struct stat st;

	target->kind = PF_TARGET_STREAM;
	target->file.fd = fd;
	if (fd < 0 || fstat(fd, &st) != 0)
		return failed(target, "cannot open");
	if (isatty(fd))
		return refuse(target, "is a terminal: name a file with -o, or pipe the output "
				      "into perf report -i -");
	pf_file_widen_pipe(&target->file);
	return check_not_input(target, &st);
}

static bool is_dots(const char *name)
{
	return !strcmp(name, ".") || !strcmp(name, "..");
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

/* --force replaces a recording, and not whichever directory a slip of the hand names. */
static bool holds_only_a_recording(int parent, const char *path, bool is_kcore_dir)
{
	int fd = openat(parent, path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	DIR *directory = fd < 0 ? NULL : fdopendir(fd);
	const struct dirent *entry;
	bool only = directory != NULL;

	while (only && (entry = readdir(directory)))
		only = is_dots(entry->d_name) ||
		       belongs_to_a_recording(fd, entry->d_name, is_kcore_dir);
	if (directory)
		closedir(directory);
	else if (fd >= 0)
		close(fd);
	return only;
}

static struct pf_error *check_replaceable(const struct pf_target *target, const struct stat *st)
{
	struct pf_error *err = check_not_input(target, st);

	if (err)
		return err;
	if (S_ISDIR(st->st_mode) && (!target->input->is_directory ||
				     !holds_only_a_recording(AT_FDCWD, target->file.path, false)))
		return refuse(target,
			      "is a directory: name the output itself, or use --output-dir");
	if (!S_ISDIR(st->st_mode) && !S_ISREG(st->st_mode))
		return refuse(target, "is neither a file nor a pipe");
	return target->force ? NULL : already_exists(target);
}

static const char *fd_path(int fd, char ret[FD_PATH_SIZE])
{
	snprintf(ret, FD_PATH_SIZE, "/proc/self/fd/%d", fd);
	return ret;
}

/* Even SIGKILL leaves nothing of a nameless file behind. Naming it later takes /proc. */
static struct pf_error *start_file(struct pf_target *target, const char *parent)
{
	char link[FD_PATH_SIZE];

	target->kind = PF_TARGET_FILE;
	target->file.fd = open(parent, O_TMPFILE | O_WRONLY | O_CLOEXEC, 0600);
	target->is_nameless =
		target->file.fd >= 0 && access(fd_path(target->file.fd, link), F_OK) == 0;
	if (target->is_nameless)
		return NULL;
	pf_file_close(&target->file);
	target->file.fd =
		open(target->scratch->path, O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, 0600);
	return target->file.fd < 0 ? failed(target, "cannot create") : NULL;
}

static struct pf_error *start_directory(struct pf_target *target, const char *parent)
{
	struct stat st;

	target->kind = PF_TARGET_DIRECTORY;
	if (stat(parent, &st) == 0 && is_same(&st, &target->input->identity))
		return refuse(target, "is inside the input, which is never written to");
	if (mkdir(target->scratch->path, 0700) != 0)
		return failed(target, "cannot create");
	return pf_target_create(target, target->input->parts[0].name, &target->file);
}

static struct pf_error *start_named(struct pf_target *target, bool exists)
{
	const char *path = target->file.path;
	char *final = target->final_path = exists ? realpath(path, NULL) : strdup(path);

	if (!final)
		return failed(target, "cannot create");
	for (size_t len = strlen(final); len > 1 && final[len - 1] == '/'; len--) {
		if (!target->input->is_directory)
			return pf_error_os(EISDIR, path, "cannot create");
		final[len - 1] = '\0';
	}

	char *copy = strdup(final);

	if (!copy)
		return pf_error_no_memory();

	struct pf_error *err = pf_scratch_name(target->scratch, final);

	target->file.seekable = true;
	if (!err)
		err = target->input->is_directory ? start_directory(target, dirname(copy))
						  : start_file(target, dirname(copy));
	free(copy);
	return err;
}

struct pf_error *pf_target_init(struct pf_target *target, const char *path, bool force,
				const struct pf_input *input, struct pf_scratch *scratch)
{
	struct stat st;

	*target = (struct pf_target){
		.file = { .fd = -1, .path = path },
		.input = input,
		.force = force,
		.scratch = scratch,
	};
	if (!strcmp(path, "-") || !strcmp(path, "/dev/stdout")) {
		target->file.path = "standard output";
		return start_stream(target, fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0));
	}
	if (stat(path, &st) != 0)
		return errno == ENOENT && *path ? start_named(target, false)
						: failed(target, "cannot create");
	if (S_ISFIFO(st.st_mode) || S_ISCHR(st.st_mode))
		return start_stream(target, open(path, O_WRONLY | O_CLOEXEC | O_NOCTTY));

	struct pf_error *err = check_replaceable(target, &st);

	return err ? err : start_named(target, true);
}

void pf_target_deinit(struct pf_target *target)
{
	pf_file_close(&target->file);
	pf_scratch_remove(target->scratch);
	atomic_store(&target->scratch->in_use, false);
	free(target->final_path);
}

struct pf_error *pf_target_create(const struct pf_target *target, const char *name,
				  struct pf_file *ret)
{
	char *path = pf_path_join(target->scratch->path, name);

	if (!path)
		return pf_error_no_memory();
	*ret = (struct pf_file){ open(path, O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, 0600), true,
				 target->file.path };

	struct pf_error *err = ret->fd < 0 ? failed(target, "cannot create") : NULL;

	free(path);
	return err;
}

struct pf_error *pf_target_close(const struct pf_target *target, struct pf_file *file)
{
	const struct pf_input *input = target->input;
	const struct timespec times[] = { { .tv_nsec = UTIME_OMIT }, input->file_stat.st_mtim };
	int fd = file->fd;

	/* perf prints the file's time as "captured on". */
	if (file->seekable && input->file.seekable)
		(void)futimens(fd, times);
	file->fd = -1;
	/* A network file system may report a full disk only now. */
	return close(fd) != 0 && errno != EINTR ? failed(target, "cannot write") : NULL;
}

static struct pf_error *copy_file(const struct pf_target *target, const char *path,
				  const char *name)
{
	struct pf_file from;
	struct pf_file to = { .fd = -1 };
	struct pf_error *err = pf_input_open_file(path, &from);

	if (!err)
		err = pf_target_create(target, name, &to);
	if (!err)
		err = pf_file_copy(&from, &to, 0, PF_TO_THE_END);
	if (!err)
		err = pf_target_close(target, &to);
	pf_file_close(&from);
	pf_file_close(&to);
	return err;
}

static struct pf_error *copy_extras(const struct pf_target *target, const char *within);

/* `name` is relative to the recording. Links, devices and deeper directories are not perf's. */
static struct pf_error *copy_extra(const struct pf_target *target, const char *name, bool is_top)
{
	char *from = pf_path_join(target->input->path, name);
	char *to = pf_path_join(target->scratch->path, name);
	struct pf_error *err = NULL;
	struct stat st;

	if (!from || !to)
		err = pf_error_no_memory();
	else if (lstat(from, &st) != 0)
		err = pf_error_os(errno, from, "cannot open");
	else if (S_ISREG(st.st_mode) && access(to, F_OK) != 0)
		err = copy_file(target, from, name);
	else if (S_ISDIR(st.st_mode) && is_top)
		err = mkdir(to, 0700) ? failed(target, "cannot create") : copy_extras(target, name);
	free(from);
	free(to);
	return err;
}

static struct pf_error *copy_extras(const struct pf_target *target, const char *within)
{
	char *path = pf_path_join(target->input->path, within);
	DIR *directory = path ? opendir(path) : NULL;
	struct pf_error *err = directory ? NULL : pf_error_os(errno, path, "cannot list");
	const struct dirent *entry;

	while (directory && !err && (entry = readdir(directory))) {
		char *name = pf_path_join(within, entry->d_name);

		if (!name)
			err = pf_error_no_memory();
		else if (!is_dots(entry->d_name))
			err = copy_extra(target, name, is_dots(within));
		free(name);
	}
	if (directory)
		closedir(directory);
	free(path);
	return err;
}

static struct pf_error *take_name(const struct pf_target *target)
{
	const char *from = target->scratch->path;
	const char *to = target->final_path;

	if (renameat2(AT_FDCWD, from, AT_FDCWD, to, RENAME_NOREPLACE) == 0)
		return NULL;
	/* Not every file system knows the flag, so ask again whether something is there. */
	if (!target->force && (errno == EEXIST || access(to, F_OK) == 0))
		return already_exists(target);
	if (rename(from, to) == 0)
		return NULL;
	/* A directory cannot be renamed over. The old one takes the hidden name, and goes with it.
	 */
	if (target->kind == PF_TARGET_DIRECTORY && target->force &&
	    renameat2(AT_FDCWD, from, AT_FDCWD, to, RENAME_EXCHANGE) == 0)
		return NULL;
	return failed(target, "cannot put the output in place");
}

struct pf_error *pf_target_publish(struct pf_target *target)
{
	char link[FD_PATH_SIZE];

	if (target->is_nameless && linkat(AT_FDCWD, fd_path(target->file.fd, link), AT_FDCWD,
					  target->scratch->path, AT_SYMLINK_FOLLOW) != 0)
		return failed(target, "cannot create");

	struct pf_error *err = pf_target_close(target, &target->file);

	if (!err && target->kind == PF_TARGET_DIRECTORY)
		err = copy_extras(target, ".");
	return err || target->kind == PF_TARGET_STREAM ? err : take_name(target);
}
