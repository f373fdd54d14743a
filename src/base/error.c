#include "base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Never modified or freed, so that it can be returned when nothing can be allocated. */
static struct pf_error no_memory = {
	.code = PF_ERR_NO_MEMORY,
	.file_off = PF_NO_OFFSET,
	.message = "out of memory",
};

struct pf_error *pf_error_no_memory(void)
{
	return &no_memory;
}

PF_PRINTF(3, 0)
static struct pf_error *create(enum pf_error_code code, uint64_t file_off, const char *format,
			       va_list args)
{
	struct pf_error *err = malloc(sizeof(*err));

	if (!err)
		return &no_memory;
	*err = (struct pf_error){ .code = code, .file_off = file_off };
	if (vasprintf(&err->message, format, args) < 0) {
		free(err);
		return &no_memory;
	}
	return err;
}

struct pf_error *pf_error_new(enum pf_error_code code, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	struct pf_error *err = create(code, PF_NO_OFFSET, format, args);
	va_end(args);
	return err;
}

struct pf_error *pf_error_at(enum pf_error_code code, uint64_t file_off, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	struct pf_error *err = create(code, file_off, format, args);
	va_end(args);
	return err;
}

struct pf_error *pf_error_os(int os_errno, const char *path, const char *action)
{
	if (os_errno == ENOMEM)
		return &no_memory;

	char text[128];
	struct pf_error *err =
		pf_error_new(PF_ERR_OS, "%s: %s", action, strerror_r(os_errno, text, sizeof(text)));

	if (err != &no_memory)
		err->os_errno = os_errno;
	return pf_error_in(err, path);
}

struct pf_error *pf_error_in(struct pf_error *err, const char *path)
{
	if (err && err != &no_memory && !err->path && path)
		err->path = strdup(path);
	return err;
}

void pf_error_destroy(struct pf_error *err)
{
	if (!err || err == &no_memory)
		return;
	free(err->path);
	free(err->message);
	free(err);
}
