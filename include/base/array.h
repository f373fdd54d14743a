/* Growable arrays are a plain pointer, a count and a capacity. */
#ifndef PF_BASE_ARRAY_H
#define PF_BASE_ARRAY_H

#include <stdbool.h>
#include <stddef.h>

#define PF_ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#define PF_MIN(a, b) ((a) < (b) ? (a) : (b))
#define PF_MAX(a, b) ((a) > (b) ? (a) : (b))
/* For qsort(): -1, 0 or 1. */
#define PF_COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

/* Makes room for `wanted` items. False if memory is short; the array is then unchanged. */
#define PF_RESERVE(items, capacity, wanted)                                                        \
	pf_array_reserve(&(items), &(capacity), (wanted), sizeof(*(items)))

bool pf_array_reserve(void *items_ptr, size_t *capacity, size_t wanted, size_t item_size);

/* qsort() that accepts an empty array whose pointer is NULL. */
void pf_array_sort(void *items, size_t count, size_t item_size,
		   int (*compare)(const void *, const void *));

#endif
