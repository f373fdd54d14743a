#include "perfdata/output.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "perfdata/original.h"

#define FD_PATH_SIZE 32

static bool is_same(const struct stat *a, const struct stat *b)
{
	return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

static struct pf_error *refuse(const struct pf_output *output, const char *why)
{
	return pf_error_in(pf_error_new(PF_ERR_USAGE, "%s", why), output->file.path);
}

static struct pf_error *failed(const struct pf_output *output, const char *action)
{
	return pf_error_os(errno, output->file.path, action);
}

static struct pf_error *already_exists(const struct pf_output *output)
{
	return refuse(output, "already exists: use --force to replace it");
}

static struct pf_error *check_not_input(const struct pf_output *output, const struct stat *st)
{
	const struct pf_input *input = output->input;

	if (S_ISSOCK(st->st_mode) ||
	    (!is_same(st, &input->identity) && !is_same(st, &input->file_stat)))
		return NULL;
	return refuse(output, "is the input, which is never written to: choose another output");
}

static struct pf_error *start_stream(struct pf_output *output, int fd)
{
	struct stat st;

	output->kind = PF_OUTPUT_STREAM;
	output->file.fd = fd;
	if (fd < 0 || fstat(fd, &st) != 0)
		return failed(output, "cannot open");
	if (isatty(fd))
		return refuse(output, "is a terminal: name a file with -o, or pipe the output "
				      "into perf report -i -");
	pf_file_widen_pipe(&output->file);
	return check_not_input(output, &st);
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

static struct pf_error *check_replaceable(const struct pf_output *output, const struct stat *st)
{
	struct pf_error *err = check_not_input(output, st);

	if (err)
		return err;
	if (S_ISDIR(st->st_mode) && (!output->input->is_directory ||
				     !holds_only_a_recording(AT_FDCWD, output->file.path, false)))
		return refuse(output,
			      "is a directory: name the output itself, or use --output-dir");
	if (!S_ISDIR(st->st_mode) && !S_ISREG(st->st_mode))
		return refuse(output, "is neither a file nor a pipe");
	return output->force ? NULL : already_exists(output);
}

static const char *fd_path(int fd, char ret[FD_PATH_SIZE])
{
	snprintf(ret, FD_PATH_SIZE, "/proc/self/fd/%d", fd);
	return ret;
}

/* Even SIGKILL leaves nothing of a nameless file behind. Naming it later takes /proc. */
static struct pf_error *start_file(struct pf_output *output, const char *parent)
{
	char link[FD_PATH_SIZE];

	output->kind = PF_OUTPUT_FILE;
	output->file.fd = open(parent, O_TMPFILE | O_WRONLY | O_CLOEXEC, 0600);
	output->is_nameless =
		output->file.fd >= 0 && access(fd_path(output->file.fd, link), F_OK) == 0;
	if (output->is_nameless)
		return NULL;
	pf_file_close(&output->file);
	output->file.fd =
		open(output->scratch->path, O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, 0600);
	return output->file.fd < 0 ? failed(output, "cannot create") : NULL;
}

static struct pf_error *start_directory(struct pf_output *output, const char *parent)
{
	struct stat st;

	output->kind = PF_OUTPUT_DIRECTORY;
	if (stat(parent, &st) == 0 && is_same(&st, &output->input->identity))
		return refuse(output, "is inside the input, which is never written to");
	if (mkdir(output->scratch->path, 0700) != 0)
		return failed(output, "cannot create");
	return pf_output_create(output, output->input->parts[0].name, &output->file);
}

static struct pf_error *start_named(struct pf_output *output, bool exists)
{
	const char *path = output->file.path;
	char *final = output->final_path = exists ? realpath(path, NULL) : strdup(path);

	if (!final)
		return failed(output, "cannot create");
	for (size_t len = strlen(final); len > 1 && final[len - 1] == '/'; len--) {
		if (!output->input->is_directory)
			return pf_error_os(EISDIR, path, "cannot create");
		final[len - 1] = '\0';
	}

	char *copy = strdup(final);

	if (!copy)
		return pf_error_no_memory();

	struct pf_error *err = pf_scratch_name(output->scratch, final);

	output->file.seekable = true;
	if (!err)
		err = output->input->is_directory ? start_directory(output, dirname(copy))
						  : start_file(output, dirname(copy));
	free(copy);
	return err;
}

struct pf_error *pf_output_init(struct pf_output *output, const char *path, bool force,
				const struct pf_input *input, struct pf_scratch *scratch)
{
	struct stat st;

	*output = (struct pf_output){
		.file = { .fd = -1, .path = path ? path : input->path },
		.is_in_place = !path,
		.input = input,
		.force = force,
		.scratch = scratch,
	};
	if (!path)
		return S_ISREG(input->identity.st_mode) || input->is_directory
			       ? start_named(output, true)
			       : refuse(output, "is not a file, so it cannot be replaced: use -o");
	if (!strcmp(path, "-") || !strcmp(path, "/dev/stdout")) {
		output->file.path = "standard output";
		return start_stream(output, fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0));
	}
	if (stat(path, &st) != 0)
		return errno == ENOENT && *path ? start_named(output, false)
						: failed(output, "cannot create");
	if (S_ISFIFO(st.st_mode) || S_ISCHR(st.st_mode))
		return start_stream(output, open(path, O_WRONLY | O_CLOEXEC | O_NOCTTY));

	struct pf_error *err = check_replaceable(output, &st);

	return err ? err : start_named(output, true);
}

void pf_output_deinit(struct pf_output *output)
{
	pf_file_close(&output->file);
	pf_scratch_remove(output->scratch);
	atomic_store(&output->scratch->in_use, false);
	free(output->final_path);
}

struct pf_error *pf_output_create(const struct pf_output *output, const char *name,
				  struct pf_file *ret)
{
	char *path = pf_path_join(output->scratch->path, name);

	if (!path)
		return pf_error_no_memory();
	*ret = (struct pf_file){ open(path, O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, 0600), true,
				 output->file.path };

	struct pf_error *err = ret->fd < 0 ? failed(output, "cannot create") : NULL;

	free(path);
	return err;
}

/* Only root may give a file away. The group's rights are not handed to another group. */
static bool take_rights(int fd, const struct stat *of)
{
	mode_t mask = fchown(fd, of->st_uid, of->st_gid) == 0 ? ACCESSPERMS : S_IRWXU;

	return fchmod(fd, of->st_mode & mask) == 0;
}

struct pf_error *pf_output_close(const struct pf_output *output, struct pf_file *file)
{
	const struct pf_input *input = output->input;
	const struct timespec times[] = { { .tv_nsec = UTIME_OMIT }, input->file_stat.st_mtim };
	int fd = file->fd;

	if (output->is_in_place && !take_rights(fd, &input->file_stat))
		return failed(output, "cannot set the output's mode");
	/* perf prints the file's time as "captured on". */
	if (file->seekable && input->file.seekable)
		(void)futimens(fd, times);
	file->fd = -1;
	/* A network file system may report a full disk only now. */
	return close(fd) != 0 && errno != EINTR ? failed(output, "cannot write") : NULL;
}

static struct pf_error *copy_file(const struct pf_output *output, const char *path,
				  const char *name)
{
	struct pf_file from;
	struct pf_file to = { .fd = -1 };
	struct pf_error *err = pf_input_open_file(path, &from);

	if (!err)
		err = pf_output_create(output, name, &to);
	if (!err)
		err = pf_file_copy(&from, &to, 0, PF_TO_THE_END);
	if (!err)
		err = pf_output_close(output, &to);
	pf_file_close(&from);
	pf_file_close(&to);
	return err;
}

static struct pf_error *copy_extras(const struct pf_output *output, const char *within);

/* `name` is relative to the recording. Links, devices and deeper directories are not perf's. */
static struct pf_error *copy_extra(const struct pf_output *output, const char *name, bool is_top)
{
	char *from = pf_path_join(output->input->path, name);
	char *to = pf_path_join(output->scratch->path, name);
	struct pf_error *err = NULL;
	struct stat st;

	if (!from || !to)
		err = pf_error_no_memory();
	else if (lstat(from, &st) != 0)
		err = pf_error_os(errno, from, "cannot open");
	else if (S_ISREG(st.st_mode) && access(to, F_OK) != 0)
		err = copy_file(output, from, name);
	else if (S_ISDIR(st.st_mode) && is_top)
		err = mkdir(to, 0700) ? failed(output, "cannot create") : copy_extras(output, name);
	free(from);
	free(to);
	return err;
}

static struct pf_error *give_directory_rights(const struct pf_output *output, const char *within)
{
	char *path = pf_path_join(output->scratch->path, within);
	int fd = path ? open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC) : -1;
	struct pf_error *err = fd >= 0 && take_rights(fd, &output->input->identity)
				       ? NULL
				       : failed(output, "cannot set the output's mode");

	if (fd >= 0)
		close(fd);
	free(path);
	return err;
}

static struct pf_error *copy_extras(const struct pf_output *output, const char *within)
{
	char *path = pf_path_join(output->input->path, within);
	DIR *directory = path ? opendir(path) : NULL;
	struct pf_error *err = directory ? NULL : pf_error_os(errno, path, "cannot list");
	const struct dirent *entry;

	while (directory && !err && (entry = readdir(directory))) {
		char *name = pf_path_join(within, entry->d_name);

		if (!name)
			err = pf_error_no_memory();
		else if (!is_dots(entry->d_name))
			err = copy_extra(output, name, is_dots(within));
		free(name);
	}
	if (directory)
		closedir(directory);
	free(path);
	return err || !output->is_in_place ? err : give_directory_rights(output, within);
}

static struct pf_error *take_name(const struct pf_output *output)
{
	const char *from = output->scratch->path;
	const char *to = output->final_path;

	if (renameat2(AT_FDCWD, from, AT_FDCWD, to, RENAME_NOREPLACE) == 0)
		return NULL;
	/* Not every file system knows the flag, so ask again whether something is there. */
	if (!output->force && (errno == EEXIST || access(to, F_OK) == 0))
		return already_exists(output);
	if (rename(from, to) == 0)
		return NULL;
	/* A directory cannot be renamed over. The old one takes the hidden name, and goes with it.
	 */
	if (output->kind == PF_OUTPUT_DIRECTORY && output->force &&
	    renameat2(AT_FDCWD, from, AT_FDCWD, to, RENAME_EXCHANGE) == 0)
		return NULL;
	return failed(output, "cannot put the output in place");
}

static struct pf_error *take_input_name(const struct pf_output *output)
{
	struct pf_scratch older = { .in_use = true };
	struct stat st;

	if (snprintf(older.path, sizeof(older.path), "%s" PF_ORIGINAL_SUFFIX, output->final_path) >=
	    PATH_MAX)
		return pf_error_os(ENAMETOOLONG, output->final_path, "cannot keep the original");
	if (lstat(older.path, &st) == 0 &&
	    (!output->force ||
	     (S_ISDIR(st.st_mode) && !holds_only_a_recording(AT_FDCWD, older.path, false))))
		return pf_error_in(
			pf_error_new(
				PF_ERR_USAGE,
				"already exists, and the original would be kept there: move it%s",
				output->force ? "" : ", or use --force to replace it"),
			older.path);
	pf_scratch_remove(&older);
	return pf_replace_original(output->scratch->path, output->final_path, older.path,
				   output->kind == PF_OUTPUT_DIRECTORY);
}

struct pf_error *pf_output_publish(struct pf_output *output)
{
	char link[FD_PATH_SIZE];

	if (output->is_nameless && linkat(AT_FDCWD, fd_path(output->file.fd, link), AT_FDCWD,
					  output->scratch->path, AT_SYMLINK_FOLLOW) != 0)
		return failed(output, "cannot create");

	struct pf_error *err = pf_output_close(output, &output->file);

	if (!err && output->kind == PF_OUTPUT_DIRECTORY)
		err = copy_extras(output, ".");
	if (err || output->kind == PF_OUTPUT_STREAM)
		return err;
	return output->is_in_place ? take_input_name(output) : take_name(output);
}
