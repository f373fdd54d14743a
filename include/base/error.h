/*
 * An error is a value: NULL is success, anything else belongs to the caller, who passes it on or
 * destroys it. Errors are for broken input and failed I/O; a sample that cannot be repaired is a
 * result. Messages may quote text from a file, so whoever prints them escapes them.
 */
#ifndef PF_BASE_ERROR_H
#define PF_BASE_ERROR_H

#include <stdint.h>

#define PF_PRINTF(format_arg, first_arg) __attribute__((format(printf, format_arg, first_arg)))
#define PF_NEW_ERROR __attribute__((returns_nonnull, warn_unused_result))

#define PF_NO_OFFSET UINT64_MAX

enum pf_error_code {
	PF_ERR_NO_MEMORY,
	PF_ERR_OS,
	PF_ERR_USAGE,
	PF_ERR_FORMAT,
	PF_ERR_TRUNCATED,
	PF_ERR_UNSUPPORTED,
	PF_ERR_LIMIT,
};

struct pf_error {
	enum pf_error_code code;
	int os_errno;	   /* for PF_ERR_OS, else 0 */
	uint64_t file_off; /* or PF_NO_OFFSET */
	char *path;	   /* or NULL */
	char *message;
};

PF_NEW_ERROR struct pf_error *pf_error_no_memory(void);
PF_NEW_ERROR struct pf_error *pf_error_new(enum pf_error_code code, const char *format, ...)
	PF_PRINTF(2, 3);
PF_NEW_ERROR struct pf_error *pf_error_at(enum pf_error_code code, uint64_t file_off,
					  const char *format, ...) PF_PRINTF(3, 4);

/* The message is "<action>: <strerror>". ENOMEM gives pf_error_no_memory(). */
PF_NEW_ERROR struct pf_error *pf_error_os(int os_errno, const char *path, const char *action);

/* Names the file, unless the error names one already. Returns err, which may be NULL. */
struct pf_error *pf_error_in(struct pf_error *err, const char *path);

void pf_error_destroy(struct pf_error *err);

#endif
