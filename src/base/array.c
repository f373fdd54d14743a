#include "base/array.h"

#include <stdlib.h>
#include <string.h>

#include "base/bytes.h"
#include "base/fault.h"

#define FIRST_CAPACITY 4
#define DIGIT_BITS 11
#define DIGITS (1U << DIGIT_BITS)

/* Items are dealt by the first two digits in which their keys differ. */
struct dealing {
	size_t count;
	size_t item_size;
	size_t key_at;
	uint64_t lowest;
	unsigned shift;
};

bool pf_array_grow(void *items_ptr, size_t *capacity, size_t wanted, size_t item_size)
{
	size_t grown = PF_MAX(wanted, *capacity + *capacity / 2 + FIRST_CAPACITY);
	void *items;

	/* A caller that drops the item would ask again for each of the rest. */
	if (pf_fault_lacks_memory())
		return false;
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

static uint64_t digits_of(const struct dealing *d, const uint8_t *items, size_t index)
{
	return (pf_load_u64(items + index * d->item_size + d->key_at) - d->lowest) >> d->shift;
}

static void deal(const struct dealing *d, unsigned digit, const uint8_t *from, uint8_t *to)
{
	size_t starts[DIGITS + 1] = { 0 };

	for (size_t i = 0; i < d->count; i++)
		starts[(digits_of(d, from, i) >> digit * DIGIT_BITS) % DIGITS + 1]++;
	for (size_t i = 0; i < DIGITS; i++)
		starts[i + 1] += starts[i];
	for (size_t i = 0; i < d->count; i++)
		memcpy(to + starts[(digits_of(d, from, i) >> digit * DIGIT_BITS) % DIGITS]++ *
				       d->item_size,
		       from + i * d->item_size, d->item_size);
}

void pf_array_sort_by(void *items, size_t count, size_t item_size, size_t key_at,
		      int (*compare)(const void *, const void *))
{
	struct dealing d = { count, item_size, key_at, 0, 0 };
	uint8_t *bytes = items;
	uint8_t *spare = count > DIGITS / 8 ? reallocarray(NULL, count, item_size) : NULL;
	uint64_t lowest = UINT64_MAX;
	uint64_t highest = 0;

	if (!spare) {
		pf_array_sort(items, count, item_size, compare);
		return;
	}
	for (size_t i = 0; i < count; i++) {
		lowest = PF_MIN(lowest, digits_of(&d, bytes, i));
		highest = PF_MAX(highest, digits_of(&d, bytes, i));
	}
	d.lowest = lowest;
	while ((highest - lowest) >> d.shift >> 2 * DIGIT_BITS)
		d.shift++;
	deal(&d, 0, bytes, spare);
	deal(&d, 1, spare, bytes);
	free(spare);
	for (size_t first = 0, end = 1; first < count; first = end++) {
		while (end < count && digits_of(&d, bytes, end) == digits_of(&d, bytes, first))
			end++;
		pf_array_sort(bytes + first * item_size, end - first, item_size, compare);
	}
}
