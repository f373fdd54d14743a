#include "cli/sink.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/files.h"
#include "cli/options.h"

static struct pf_error *cannot_create(const struct pf_sink *sink)
{
	return pf_error_os(errno, sink->path, "cannot create the report");
}

static struct pf_error *adopt(struct pf_sink *sink, int fd)
{
	if (fd < 0)
		return cannot_create(sink);
	sink->file = fdopen(fd, "w");
	if (sink->file)
		return NULL;
	close(fd);
	return pf_error_no_memory();
}

/* `older` is the report that it will replace, or NULL. */
static struct pf_error *open_hidden(struct pf_sink *sink, const struct stat *older)
{
	sink->final_path = older ? realpath(sink->path, NULL) : strdup(sink->path);
	if (!sink->final_path || (older && access(sink->path, W_OK) != 0))
		return cannot_create(sink);

	struct pf_error *err = pf_scratch_name(&sink->scratch, sink->final_path);

	if (err)
		return err;

	int fd = open(sink->scratch.path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC,
		      older ? 0600 : 0666);

	if (fd < 0 && older && (errno == EACCES || errno == EROFS))
		fd = memfd_create("report", MFD_CLOEXEC);
	err = adopt(sink, fd);
	if (!err && older && fchmod(fileno(sink->file), older->st_mode & 0777) != 0)
		err = cannot_create(sink);
	return err;
}

struct pf_error *pf_sink_open(const char *path, struct pf_sink *ret)
{
	struct stat status;

	ret->path = path;
	if (!path)
		return NULL;
	if (pf_is_standard_stream(path)) {
		ret->path = "standard output";
		ret->file = stdout;
		return NULL;
	}
	if (pf_holds_recording(path))
		return pf_error_new(PF_ERR_USAGE,
				    "%s is a recording, which a report would overwrite: "
				    "give the report a name of its own",
				    path);

	int inherited = pf_inherited_descriptor(path);

	if (inherited >= 0)
		return adopt(ret, fcntl(inherited, F_DUPFD_CLOEXEC, 0));
	if (stat(path, &status) != 0)
		return errno == ENOENT && *path ? open_hidden(ret, NULL) : cannot_create(ret);
	if (S_ISREG(status.st_mode))
		return open_hidden(ret, &status);
	return adopt(ret, open(path, O_WRONLY | O_NOCTTY | O_CLOEXEC));
}

struct pf_error *pf_sink_flush(struct pf_sink *sink)
{
	/* A stream remembers that a write failed, but not why. One more tells. */
	if (ferror(sink->file))
		fputc('\n', sink->file);
	errno = EIO;
	if (fflush(sink->file) != 0 || ferror(sink->file))
		return pf_error_os(errno, sink->path, "cannot write the report");
	return NULL;
}

/* For a file whose name cannot be taken: a mount point, or one in a directory of another's. */
static bool copy_into_place(const struct pf_sink *sink)
{
	int fd = open(sink->final_path, O_WRONLY | O_TRUNC | O_CLOEXEC);
	off_t offset = 0;
	ssize_t sent = fd < 0 ? -1 : 1;

	while (sent > 0)
		sent = sendfile(fd, fileno(sink->file), &offset, INT_MAX / 2);
	return fd >= 0 && close(fd) == 0 && sent == 0;
}

struct pf_error *pf_sink_publish(struct pf_sink *sink)
{
	struct pf_error *err = pf_sink_flush(sink);

	if (!err && sink->final_path && rename(sink->scratch.path, sink->final_path) != 0 &&
	    !copy_into_place(sink))
		err = pf_error_os(errno, sink->path, "cannot put the report in place");
	return err;
}

void pf_sink_close(struct pf_sink *sink)
{
	pf_scratch_remove(&sink->scratch);
	if (sink->file && sink->file != stdout)
		fclose(sink->file);
	free(sink->final_path);
	sink->file = NULL;
	sink->final_path = NULL;
}
