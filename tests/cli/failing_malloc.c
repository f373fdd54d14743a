/* Preloaded: fails allocation number $FAIL_ALLOCATION, or with 0 prints how many there were. */
#include <errno.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

void *next_malloc(size_t size) __asm__("__libc_malloc");
void *next_calloc(size_t count, size_t size) __asm__("__libc_calloc");
void *next_realloc(void *old, size_t size) __asm__("__libc_realloc");

static atomic_long allocations;
static long doomed;

__attribute__((constructor)) static void start(void)
{
	const char *number = getenv("FAIL_ALLOCATION");

	allocations = 0;
	doomed = number ? strtol(number, NULL, 10) : 0;
}

__attribute__((destructor)) static void finish(void)
{
	if (!doomed)
		fprintf(stderr, "%ld\n", (long)allocations);
}

static bool fails(void)
{
	if (++allocations != doomed)
		return false;
	errno = ENOMEM;
	return true;
}

void *malloc(size_t size)
{
	return fails() ? NULL : next_malloc(size);
}

void *calloc(size_t nmemb, size_t size)
{
	return fails() ? NULL : next_calloc(nmemb, size);
}

void *realloc(void *ptr, size_t size)
{
	return fails() ? NULL : next_realloc(ptr, size);
}
