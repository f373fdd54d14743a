#include "base/array.h"

#include <stdlib.h>
#include <string.h>

enum {
	FIRST_CAPACITY = 4
};

bool pf_array_reserve(void *items_ptr, size_t *capacity, size_t wanted, size_t item_size)
{
	if (wanted <= *capacity)
		return true;

	size_t grown = PF_MAX(wanted, *capacity + *capacity / 2 + FIRST_CAPACITY);
	void *items;

	memcpy(&items, items_ptr, sizeof(items));
	items = reallocarray(items, grown, item_size);
	if (!items)
		return false;
	memcpy(items_ptr, &items, sizeof(items));
	*capacity = grown;
	return true;
}

void pf_array_sort(void *items, size_t count, size_t item_size,
		   int (*compare)(const void *, const void *))
{
	if (count > 1)
		qsort(items, count, item_size, compare);
}
