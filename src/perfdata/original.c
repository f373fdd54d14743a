#include "perfdata/original.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

struct pf_error *pf_replace_original(const char *repaired_path, const char *path,
				     const char *kept_path, bool is_directory)
{
	/* A directory can have no second name, so it trades names with the repaired one. */
	if ((is_directory ? rename(repaired_path, kept_path) : link(path, kept_path)) != 0)
		return pf_error_os(errno, kept_path, "cannot keep the original");
	if ((is_directory ? renameat2(AT_FDCWD, kept_path, AT_FDCWD, path, RENAME_EXCHANGE)
			  : rename(repaired_path, path)) == 0)
		return NULL;

	struct pf_error *err = pf_error_os(errno, path, "cannot put the output in place");

	(void)(is_directory ? rename(kept_path, repaired_path) : unlink(kept_path));
	return err;
}
