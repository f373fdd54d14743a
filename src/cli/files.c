#include "cli/files.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define PERF_MAGIC "PERFILE2"
/* The highest that a POSIX shell can name. */
#define LAST_REDIRECTED 9

int pf_inherited_descriptor(const char *path)
{
	struct stat named;
	struct stat opened;

	/* Any number of writers may share a terminal, or /dev/null. */
	if (!path || stat(path, &named) != 0 || S_ISCHR(named.st_mode))
		return -1;
	for (int fd = STDOUT_FILENO; fd <= LAST_REDIRECTED; fd++)
		if (fstat(fd, &opened) == 0 && opened.st_dev == named.st_dev &&
		    opened.st_ino == named.st_ino && (fcntl(fd, F_GETFL) & O_ACCMODE) != O_RDONLY)
			return fd;
	return -1;
}

static bool holds_recording_at(int directory, const char *path)
{
	char magic[sizeof(PERF_MAGIC)] = "";
	struct stat status;

	if (fstatat(directory, path, &status, 0) != 0 || !S_ISREG(status.st_mode))
		return false;

	int fd = openat(directory, path, O_RDONLY | O_CLOEXEC);

	if (fd < 0)
		return false;

	bool found = read(fd, magic, sizeof(magic) - 1) > 0 && strcmp(magic, PERF_MAGIC) == 0;

	close(fd);
	return found;
}

bool pf_holds_recording(const char *path)
{
	return holds_recording_at(AT_FDCWD, path);
}

bool pf_is_recording_directory(const char *path)
{
	int fd = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);

	if (fd < 0)
		return false;

	/* A part has no header, which tells it from a whole recording of that name. */
	bool has_parts = faccessat(fd, "data.0", F_OK, 0) == 0 && !holds_recording_at(fd, "data.0");
	bool found = (has_parts || faccessat(fd, "kcore_dir", F_OK, 0) == 0) &&
		     holds_recording_at(fd, "data");

	close(fd);
	return found;
}
