#include "procfs.h"

#include <elf.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

/* Leaves at least one zero byte after the contents; all zeros if the file cannot be read. */
static bool read_file(pid_t tid, const char *name, void *data, size_t size)
{
	char path[64];

	memset(data, 0, size);
	snprintf(path, sizeof(path), "/proc/%d/%s", tid, name);
	int fd = open(path, O_RDONLY);

	if (fd < 0)
		return false;
	bool ok = read(fd, data, size - 1) > 0;

	close(fd);
	return ok;
}

uint64_t procfs_run_time(pid_t tid)
{
	struct timespec now;
	char text[64];

	if (read_file(tid, "schedstat", text, sizeof(text)) && strncmp(text, "0 0 0", 5) != 0)
		return strtoull(text, NULL, 10);
	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000000ULL + now.tv_nsec;
}

uint64_t procfs_entry_point(pid_t pid)
{
	Elf64_auxv_t vector[64];

	read_file(pid, "auxv", vector, sizeof(vector));
	for (size_t i = 0; i < COUNT_OF(vector); i++)
		if (vector[i].a_type == AT_ENTRY)
			return vector[i].a_un.a_val;
	die("cannot find the entry point of process %d", pid);
}

bool procfs_catches(pid_t tid, int signal)
{
	static const char key[] = "\nSigCgt:";
	char text[4096];

	read_file(tid, "status", text, sizeof(text));
	const char *line = strstr(text, key);

	return line && (strtoull(line + strlen(key), NULL, 16) >> (signal - 1) & 1);
}

void procfs_name(pid_t tid, char *name, size_t size)
{
	read_file(tid, "comm", name, size);
	name[strcspn(name, "\n")] = '\0';
}
