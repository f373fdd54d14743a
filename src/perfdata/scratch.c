#include "perfdata/scratch.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/random.h>
#include <unistd.h>

#define MAX_DEPTH 2 /* the recording, and kcore_dir inside it */
#define MAX_SWEEPS 8

struct pf_error *pf_scratch_name(struct pf_scratch *scratch, const char *target)
{
	const char *slash = strrchr(target, '/');
	int directory_len = slash ? (int)(slash + 1 - target) : 0;
	uint64_t tag;

	atomic_store(&scratch->in_use, false);
	if (getrandom(&tag, sizeof(tag), 0) != sizeof(tag))
		return pf_error_os(errno, target, "cannot choose a temporary name");

	int len = snprintf(scratch->path, sizeof(scratch->path), "%.*s.pebs-fixup-%016" PRIx64,
			   directory_len, target, tag);

	if (len < 0 || (size_t)len >= sizeof(scratch->path))
		return pf_error_os(ENAMETOOLONG, target, "cannot create");
	atomic_store(&scratch->in_use, true);
	return NULL;
}

static void remove_entry(int parent, const char *name, int depth);

/* readdir() allocates, so a signal handler must ask the kernel itself. */
static void remove_entries(int directory, int depth)
{
	_Alignas(struct dirent64) char buffer[2048];
	ssize_t len;

	while ((len = getdents64(directory, buffer, sizeof(buffer))) > 0) {
		for (ssize_t at = 0; at < len;) {
			const struct dirent64 *entry = (const struct dirent64 *)(buffer + at);

			if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
				remove_entry(directory, entry->d_name, depth);
			at += entry->d_reclen;
		}
	}
}

static void remove_entry(int parent, const char *name, int depth)
{
	if (unlinkat(parent, name, 0) == 0 || depth == MAX_DEPTH)
		return;
	/* Another thread may still be adding files. */
	for (int sweep = 0; sweep < MAX_SWEEPS; sweep++) {
		int directory =
			openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);

		if (directory < 0)
			return;
		remove_entries(directory, depth + 1);
		close(directory);
		if (unlinkat(parent, name, AT_REMOVEDIR) == 0)
			return;
	}
}

void pf_scratch_remove(struct pf_scratch *scratch)
{
	int saved_errno = errno;

	if (atomic_load(&scratch->in_use))
		remove_entry(AT_FDCWD, scratch->path, 0);
	errno = saved_errno;
}
