#include "perfdata/input.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <pwd.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/array.h"
#include "base/shell.h"
#include "perfdata/header.h"

/* `sudo perf record` leaves a file that only root can read. */
static struct pf_error *not_allowed(const char *path)
{
	struct stat st;
	struct passwd entry;
	struct passwd *owner = NULL;
	char names[1024];
	char number[32];

	if (stat(path, &st) != 0 || st.st_uid == geteuid())
		return pf_error_os(EACCES, path, "cannot open");
	(void)getpwuid_r(st.st_uid, &entry, names, sizeof(names), &owner);
	snprintf(number, sizeof(number), "user %u", (unsigned)st.st_uid);

	char *word = pf_shell_word(path);

	if (!word)
		return pf_error_no_memory();

	struct pf_error *err = pf_error_new(
		PF_ERR_OS,
		"cannot open: Permission denied. It belongs to %s; take it over with "
		"sudo chown %s\"$USER\" %s",
		owner ? owner->pw_name : number, S_ISDIR(st.st_mode) ? "-R " : "", word);

	free(word);
	return pf_error_in(err, path);
}

struct pf_error *pf_input_open_file(const char *path, struct pf_file *ret)
{
	*ret = (struct pf_file){ open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY), true, path };
	if (ret->fd >= 0)
		return NULL;
	return errno == EACCES ? not_allowed(path) : pf_error_os(errno, path, "cannot open");
}

bool pf_is_part_name(const char *name)
{
	size_t stem = strlen("data.");

	return !strncmp(name, "data.", stem) && name[stem] &&
	       !name[stem + strspn(name + stem, "0123456789")];
}

/* `name` is NULL unless the input is a directory. */
static struct pf_error *add_part(struct pf_input *input, const char *name)
{
	if (input->part_count == PF_MAX_PARTS)
		return pf_error_new(PF_ERR_LIMIT, "more than %d data files", PF_MAX_PARTS);
	if (!PF_RESERVE(input->parts, input->part_capacity, input->part_count + 1))
		return pf_error_no_memory();

	char *path = name ? pf_path_join(input->path, name) : strdup(input->path);
	struct pf_part *part = &input->parts[input->part_count];
	struct stat st = { 0 };

	if (!path)
		return pf_error_no_memory();
	*part = (struct pf_part){ .path = path };
	input->part_count++;
	if (!name)
		return NULL;
	part->name = path + strlen(path) - strlen(name);
	if (stat(path, &st) != 0 && errno != ENOENT)
		return pf_error_os(errno, path, "cannot open");
	if (!S_ISREG(st.st_mode))
		return pf_error_new(PF_ERR_FORMAT,
				    "a directory, but not a recording: it has no file \"%s\". "
				    "To repair the recordings in it, name them, with --output-dir",
				    name);
	part->end = (uint64_t)st.st_size;
	return NULL;
}

static int select_part(const struct dirent *entry)
{
	return pf_is_part_name(entry->d_name);
}

static struct pf_error *add_thread_parts(struct pf_input *input)
{
	struct dirent **entries;
	struct pf_error *err = NULL;
	int count = scandir(input->path, &entries, select_part, versionsort);

	if (count < 0)
		return pf_error_os(errno, input->path, "cannot list");
	for (int i = 0; i < count; i++) {
		if (!err)
			err = add_part(input, entries[i]->d_name);
		free(entries[i]);
	}
	free(entries);
	return err;
}

static struct pf_error *open_first_part(struct pf_input *input, bool is_stdin)
{
	struct pf_error *err = NULL;

	if (is_stdin)
		input->file.fd = fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0);
	else
		err = pf_input_open_file(input->path, &input->file);
	if (err)
		return err;
	if (input->file.fd < 0 || fstat(input->file.fd, &input->identity) != 0)
		return pf_error_os(errno, input->path, "cannot open");
	if (isatty(input->file.fd))
		return pf_error_new(PF_ERR_USAGE,
				    "a terminal, not a recording: name a file, or pipe "
				    "in the output of perf record -o -");
	input->is_directory = S_ISDIR(input->identity.st_mode) && !is_stdin;
	err = add_part(input, input->is_directory ? "data" : NULL);
	if (!err && input->is_directory) {
		pf_file_close(&input->file);
		err = pf_input_open_file(input->parts[0].path, &input->file);
	}
	if (err)
		return err;
	input->file.path = input->parts[0].path;
	if (fstat(input->file.fd, &input->file_stat) != 0)
		return pf_error_os(errno, input->file.path, "cannot open");
	input->file.seekable =
		S_ISREG(input->file_stat.st_mode) && lseek(input->file.fd, 0, SEEK_CUR) == 0;
	pf_file_widen_pipe(&input->file);
	return NULL;
}

static int open_nameless(const char *directory)
{
	int fd = open(directory, O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);
	char *path = fd < 0 ? pf_path_join(directory, "pebs-fixup.XXXXXX") : NULL;

	if (path) {
		fd = mkostemp(path, O_CLOEXEC);
		if (fd >= 0)
			unlink(path);
		free(path);
	}
	return fd;
}

/* Swaps the stream for a file that holds `head` and all that follows it. */
static struct pf_error *spool(struct pf_input *input, const uint8_t *head, size_t size)
{
	const char *directory = getenv("TMPDIR");
	struct pf_file copy = { .seekable = true };

	copy.path = directory && *directory ? directory : "/tmp";
	copy.fd = open_nameless(copy.path);
	if (copy.fd < 0)
		return pf_error_os(errno, copy.path, "cannot keep a copy of the input here");

	struct pf_error *err = pf_file_write(&copy, 0, head, size);

	if (!err)
		err = pf_file_copy(&input->file, &copy, size, PF_TO_THE_END);
	if (!err && fstat(copy.fd, &input->file_stat) != 0)
		err = pf_error_os(errno, copy.path, "cannot read");
	copy.path = input->file.path;
	pf_file_close(&input->file);
	input->file = copy;
	return err;
}

static struct pf_error *open_file_format(struct pf_input *input)
{
	struct pf_error *err = pf_header_read(input);

	if (err || !pf_header_has_feature(&input->header, PF_FEATURE_DIR_FORMAT))
		return err;
	if (!input->is_directory)
		return pf_error_new(PF_ERR_USAGE, "one part of a recording made with --threads: "
						  "give the directory that holds it");
	return add_thread_parts(input);
}

static struct pf_error *open_container(struct pf_input *input)
{
	uint8_t head[PF_PIPE_HEADER_SIZE];
	size_t size;
	struct pf_error *err =
		pf_file_read_some(&input->file, 0, head, sizeof(head), sizeof(head), &size);

	if (!err)
		err = pf_header_identify(head, size, &input->is_pipe_format);
	if (err)
		return err;
	if (input->is_pipe_format) {
		uint64_t file_size = PF_MAX((uint64_t)input->file_stat.st_size, size);

		input->parts[0].start = size;
		input->parts[0].end = input->file.seekable ? file_size : UINT64_MAX;
		return NULL;
	}
	if (!input->file.seekable)
		err = spool(input, head, size);
	return err ? err : open_file_format(input);
}

struct pf_error *pf_input_open(const char *path, struct pf_input **ret)
{
	struct pf_input *input = calloc(1, sizeof(*input));
	bool is_stdin = !strcmp(path, "-");

	if (!input)
		return pf_error_no_memory();
	input->path = is_stdin ? "standard input" : path;
	input->file.fd = -1;

	struct pf_error *err = pf_error_in(open_first_part(input, is_stdin), input->path);

	if (!err)
		err = pf_error_in(open_container(input), input->file.path);
	if (err)
		pf_input_close(input);
	else
		*ret = input;
	return err;
}

void pf_input_close(struct pf_input *input)
{
	if (!input)
		return;
	pf_file_close(&input->file);
	for (size_t i = 0; i < input->part_count; i++)
		free(input->parts[i].path);
	free(input->parts);
	pf_events_deinit(&input->events);
	pf_features_deinit(&input->features);
	free(input);
}

uint64_t pf_input_size(const struct pf_input *input)
{
	uint64_t size = input->file.seekable ? (uint64_t)input->file_stat.st_size : 0;

	for (size_t i = 1; i < input->part_count; i++)
		size += input->parts[i].end;
	return size;
}
