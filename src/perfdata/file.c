#include "perfdata/file.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <poll.h>
#include <stdio.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/array.h"
#include "perfdata/format.h"

/* An inherited descriptor may be non-blocking. */
static bool can_retry(const struct pf_file *file, short events)
{
	struct pollfd wanted = { .fd = file->fd, .events = events };

	if (errno == EAGAIN)
		return poll(&wanted, 1, -1) >= 0 || errno == EINTR;
	return errno == EINTR;
}

struct pf_error *pf_file_read_some(const struct pf_file *file, uint64_t offset, void *bytes,
				   size_t least, size_t most, size_t *ret)
{
	for (*ret = 0; *ret < least;) {
		uint8_t *to = (uint8_t *)bytes + *ret;
		ssize_t got = file->seekable
				      ? pread(file->fd, to, most - *ret, (off_t)(offset + *ret))
				      : read(file->fd, to, most - *ret);

		if (got == 0)
			break;
		if (got > 0)
			*ret += (size_t)got;
		else if (!can_retry(file, POLLIN))
			return pf_error_os(errno, file->path, "cannot read");
	}
	return NULL;
}

struct pf_error *pf_file_shrank(const struct pf_file *file, uint64_t offset)
{
	return pf_error_in(
		pf_error_at(PF_ERR_OS, offset, "the file shrank while it was being read"),
		file->path);
}

struct pf_error *pf_file_read(const struct pf_file *file, uint64_t offset, void *bytes, size_t size)
{
	size_t got;
	struct pf_error *err = pf_file_read_some(file, offset, bytes, size, size, &got);

	return !err && got < size ? pf_file_shrank(file, offset + got) : err;
}

struct pf_error *pf_file_write(const struct pf_file *file, uint64_t offset, const void *bytes,
			       size_t size)
{
	for (size_t done = 0; done < size;) {
		const uint8_t *from = (const uint8_t *)bytes + done;
		ssize_t put = file->seekable
				      ? pwrite(file->fd, from, size - done, (off_t)(offset + done))
				      : write(file->fd, from, size - done);

		if (put > 0)
			done += (size_t)put;
		else if (put == 0 || !can_retry(file, POLLOUT))
			return pf_error_os(put ? errno : ENOSPC, file->path, "cannot write");
	}
	return NULL;
}

struct pf_error *pf_appender_write(struct pf_appender *appender, const void *bytes, size_t size)
{
	appender->offset += size;
	return pf_file_write(&appender->file, appender->offset - size, bytes, size);
}

struct pf_error *pf_file_copy(const struct pf_file *from, const struct pf_file *to, uint64_t offset,
			      uint64_t end)
{
	uint8_t buffer[64 * PF_KIB];
	struct pf_error *err = NULL;

	for (size_t got = 1; !err && got && offset < end; offset += got) {
		err = pf_file_read_some(from, offset, buffer, 1,
					PF_MIN(sizeof(buffer), end - offset), &got);
		if (!err)
			err = pf_file_write(to, offset, buffer, got);
	}
	return !err && offset < end && end != PF_TO_THE_END ? pf_file_shrank(from, offset) : err;
}

/* ext4 otherwise books every block as it is written. Others would lose sharing or compression. */
uint64_t pf_file_reserve(const struct pf_file *file, uint64_t size)
{
	struct statfs fs;

	if (fstatfs(file->fd, &fs) != 0 || fs.f_type != EXT4_SUPER_MAGIC)
		return 0;
	(void)fallocate(file->fd, 0, 0, (off_t)size);
	return size;
}

void pf_file_widen_pipe(const struct pf_file *file)
{
	int size = fcntl(file->fd, F_GETPIPE_SZ);

	if (size > 0 && (size_t)size < PF_MIB)
		(void)fcntl(file->fd, F_SETPIPE_SZ, (int)PF_MIB);
}

void pf_file_close(struct pf_file *file)
{
	if (file->fd >= 0)
		close(file->fd);
	file->fd = -1;
}

char *pf_path_join(const char *directory, const char *name)
{
	char *path;

	return asprintf(&path, "%s/%s", directory, name) < 0 ? NULL : path;
}
