/* Files that anyone may have made or changed. */
#ifndef PF_BASE_FILES_H
#define PF_BASE_FILES_H

#include <stdbool.h>
#include <stdio.h>
#include <time.h>

/* For reading, with more flags of open(). NULL unless it is a regular file: a FIFO would block. */
FILE *pf_open_regular(const char *path, int flags);

static inline bool pf_is_later(struct timespec a, struct timespec b)
{
	return a.tv_sec != b.tv_sec ? a.tv_sec > b.tv_sec : a.tv_nsec > b.tv_nsec;
}

static inline bool pf_is_same_time(struct timespec a, struct timespec b)
{
	return a.tv_sec == b.tv_sec && a.tv_nsec == b.tv_nsec;
}

#endif
