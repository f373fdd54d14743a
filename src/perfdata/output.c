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
#include "perfdata/replace.h"

#define FD_PATH_SIZE 32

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
	    (!pf_is_same_file(st, &input->identity) && !pf_is_same_file(st, &input->file_stat)))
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

/* --force replaces a recording, and not whichever directory a slip of the hand names. */
static struct pf_error *check_replaceable(const struct pf_output *output, const struct stat *st)
{
	struct pf_error *err = check_not_input(output, st);

	if (err)
		return err;
	if (S_ISDIR(st->st_mode) &&
	    (!output->input->is_directory || !pf_holds_only_a_recording(output->file.path)))
		return refuse(output,
			      "is a directory: name the output itself, or use --output-dir");
	if (!S_ISDIR(st->st_mode) && !S_ISREG(st->st_mode))
		return refuse(output, "is neither a file nor a pipe");
	return output->force ? NULL : already_exists(output);
}

static int open_nameless(const char *parent)
{
	return open(parent, O_TMPFILE | O_WRONLY | O_CLOEXEC, 0600);
}

static bool give_name(int fd, const char *name)
{
	char link[FD_PATH_SIZE];

	snprintf(link, sizeof(link), "/proc/self/fd/%d", fd);
	return linkat(AT_FDCWD, link, AT_FDCWD, name, AT_SYMLINK_FOLLOW) == 0;
}

/*
 * Even SIGKILL leaves nothing of a nameless file behind. Naming one takes /proc and hard links, and
 * can be done only once, so it is tried on another.
 */
static struct pf_error *start_file(struct pf_output *output, const char *parent)
{
	const char *hidden = output->scratch->path;
	struct pf_file trial = { .fd = open_nameless(parent) };

	output->kind = PF_OUTPUT_FILE;
	output->is_nameless = trial.fd >= 0 && give_name(trial.fd, hidden) && unlink(hidden) == 0;
	pf_file_close(&trial);
	output->file.fd = output->is_nameless
				  ? open_nameless(parent)
				  : open(hidden, O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, 0600);
	return output->file.fd < 0 ? failed(output, "cannot create") : NULL;
}

static struct pf_error *start_directory(struct pf_output *output, const char *parent)
{
	struct stat st;

	output->kind = PF_OUTPUT_DIRECTORY;
	if (stat(parent, &st) == 0 && pf_is_same_file(&st, &output->input->identity))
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
	struct stat old;

	/* A directory cannot be renamed over. */
	if (output->force && output->kind == PF_OUTPUT_DIRECTORY && lstat(to, &old) == 0)
		return pf_replace(from, to, &old, NULL);
	if ((output->force ? rename(from, to) : pf_rename_to_free_name(from, to)) == 0)
		return NULL;
	return errno == EEXIST ? already_exists(output)
			       : failed(output, "cannot put the output in place");
}

struct pf_error *pf_output_publish(struct pf_output *output)
{
	if (output->is_nameless && !give_name(output->file.fd, output->scratch->path))
		return failed(output, "cannot create");

	struct pf_error *err = pf_output_close(output, &output->file);

	if (!err && output->kind == PF_OUTPUT_DIRECTORY)
		err = copy_extras(output, ".");
	if (err || output->kind == PF_OUTPUT_STREAM)
		return err;
	return output->is_in_place ? pf_original_replace(output->input, output->final_path,
							 output->scratch->path, output->force)
				   : take_name(output);
}
