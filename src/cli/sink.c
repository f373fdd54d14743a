#include "cli/sink.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/options.h"

#define PERF_MAGIC "PERFILE2"

static bool holds_recording(const char *path)
{
	char magic[sizeof(PERF_MAGIC)] = "";
	struct stat status;

	if (stat(path, &status) != 0 || !S_ISREG(status.st_mode))
		return false;
	FILE *file = fopen(path, "re");
	if (!file)
		return false;
	bool found = fgets(magic, sizeof(magic), file) && strcmp(magic, PERF_MAGIC) == 0;
	fclose(file);
	return found;
}

struct pf_error *pf_sink_open(const char *path, struct pf_sink *ret)
{
	*ret = (struct pf_sink){ .path = path };
	if (!path)
		return NULL;
	if (pf_is_standard_stream(path)) {
		*ret = (struct pf_sink){ .path = "standard output", .file = stdout, .begun = true };
		return NULL;
	}
	if (holds_recording(path))
		return pf_error_new(PF_ERR_USAGE,
				    "%s is a recording, which a report would overwrite: "
				    "give the report a name of its own",
				    path);
	int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
	ret->is_partial = fd >= 0;
	if (fd < 0 && errno == EEXIST)
		fd = open(path, O_WRONLY | O_CREAT | O_NOCTTY | O_CLOEXEC, 0666);
	if (fd < 0)
		return pf_error_os(errno, path, "cannot create the report");
	ret->file = fdopen(fd, "w");
	if (ret->file)
		return NULL;
	close(fd);
	return pf_error_no_memory();
}

struct pf_error *pf_sink_begin(struct pf_sink *sink)
{
	struct stat status;

	if (sink->begun)
		return NULL;
	sink->begun = true;
	if (fstat(fileno(sink->file), &status) != 0 || !S_ISREG(status.st_mode))
		return NULL;
	if (ftruncate(fileno(sink->file), 0) != 0)
		return pf_error_os(errno, sink->path, "cannot write the report");
	/* A link, such as /dev/stdout, is not ours to remove. */
	sink->is_partial = lstat(sink->path, &status) == 0 && S_ISREG(status.st_mode);
	return NULL;
}

struct pf_error *pf_sink_commit(struct pf_sink *sink)
{
	if (fflush(sink->file) != 0 || ferror(sink->file))
		return pf_error_os(errno, sink->path, "cannot write the report");
	sink->is_partial = false;
	return NULL;
}

void pf_sink_abandon(struct pf_sink *sink)
{
	if (sink->is_partial)
		unlink(sink->path);
	sink->is_partial = false;
}

void pf_sink_close(struct pf_sink *sink)
{
	pf_sink_abandon(sink);
	if (sink->file && sink->file != stdout)
		fclose(sink->file);
	sink->file = NULL;
}
