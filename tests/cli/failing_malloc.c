/*
 * Preloaded: fails allocation number $FAIL_ALLOCATION, and every later one of at least
 * $FAIL_FROM_SIZE bytes, as a full address space does. At exit, ./allocations gets the number of
 * allocations that came after the first failure, or of all if there was to be none.
 */
#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

void *next_malloc(size_t size) __asm__("__libc_malloc");
void *next_calloc(size_t count, size_t size) __asm__("__libc_calloc");
void *next_realloc(void *old, size_t size) __asm__("__libc_realloc");

static atomic_long allocations;
static long doomed;
static size_t doomed_size;

__attribute__((constructor)) static void start(void)
{
	const char *number = getenv("FAIL_ALLOCATION");
	const char *size = getenv("FAIL_FROM_SIZE");

	allocations = 0;
	doomed = number ? strtol(number, NULL, 10) : 0;
	doomed_size = size ? strtoul(size, NULL, 10) : SIZE_MAX;
}

__attribute__((destructor)) static void finish(void)
{
	long count = allocations - doomed;

	doomed = 0;
	dprintf(open("allocations", O_WRONLY | O_CREAT | O_TRUNC, 0666), "%ld\n", count);
}

static bool fails(size_t size)
{
	long number = ++allocations;

	if (!doomed || number < doomed || (number > doomed && size < doomed_size))
		return false;
	errno = ENOMEM;
	return true;
}

void *malloc(size_t size)
{
	return fails(size) ? NULL : next_malloc(size);
}

void *calloc(size_t nmemb, size_t size)
{
	return fails(nmemb * size) ? NULL : next_calloc(nmemb, size);
}

void *realloc(void *ptr, size_t size)
{
	return fails(size) ? NULL : next_realloc(ptr, size);
}
