/*
 * Preloaded, it stands in for a file system.
 *
 * With PLAIN_RENAMES set, that has neither hard links nor renameat2()'s flags. If there is a FIFO
 * named `hold`, the first program to set a file's time, as pebs-fixup does when its output is
 * complete, renames that `held` and waits until it is opened for writing.
 */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

static int fail(int error)
{
	errno = error;
	return -1;
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */
int linkat(int from_directory, const char *from, int to_directory, const char *to, int flags)
{
	return getenv("PLAIN_RENAMES")
		       ? fail(EPERM)
		       : (int)syscall(SYS_linkat, from_directory, from, to_directory, to, flags);
}

int link(const char *from, const char *to)
{
	return linkat(AT_FDCWD, from, AT_FDCWD, to, 0);
}

int renameat2(int from_directory, const char *from, int to_directory, const char *to,
	      unsigned flags)
{
	return getenv("PLAIN_RENAMES") && flags
		       ? fail(EINVAL)
		       : (int)syscall(SYS_renameat2, from_directory, from, to_directory, to, flags);
}

int futimens(int fd, const struct timespec times[2])
{
	if (rename("hold", "held") == 0)
		close(open("held", O_RDONLY | O_CLOEXEC));
	return (int)syscall(SYS_utimensat, fd, NULL, times, 0);
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
