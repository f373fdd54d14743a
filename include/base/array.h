/* Growable arrays are a plain pointer, a count and a capacity. */
#ifndef PF_BASE_ARRAY_H
#define PF_BASE_ARRAY_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define PF_ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#define PF_MIN(a, b) ((a) < (b) ? (a) : (b))
#define PF_MAX(a, b) ((a) > (b) ? (a) : (b))
/* For qsort(): -1, 0 or 1. */
#define PF_COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

/* Makes room for `wanted` items. False if memory is short; the array is then unchanged. */
#define PF_RESERVE(items, capacity, wanted)                                                        \
	pf_array_reserve(&(items), &(capacity), (wanted), sizeof(*(items)))

bool pf_array_grow(void *items_ptr, size_t *capacity, size_t wanted, size_t item_size);

static inline bool pf_array_reserve(void *items_ptr, size_t *capacity, size_t wanted,
				    size_t item_size)
{
	return wanted <= *capacity || pf_array_grow(items_ptr, capacity, wanted, item_size);
}

/* Keeps the heaviest items of a fixed array, heaviest first, by their float member `weight`. */
#define PF_KEEP_HEAVIEST(items, count, item, weight)                                               \
	pf_array_keep_heaviest(items, &(count), PF_ARRAY_SIZE(items), &(item), sizeof(item),       \
			       _Generic((item).weight, float                                       \
					: offsetof(__typeof__(item), weight)))

static inline void pf_array_keep_heaviest(void *items, size_t *count, size_t capacity,
					  const void *item, size_t item_size, size_t weight_at)
{
	char *bytes = items;
	size_t at = *count;
	float weight;
	float other;

	memcpy(&weight, (const char *)item + weight_at, sizeof(weight));
	for (; at > 0; at--) {
		memcpy(&other, bytes + (at - 1) * item_size + weight_at, sizeof(other));
		if (other >= weight)
			break;
	}
	if (at == capacity)
		return;
	*count = PF_MIN(*count + 1, capacity);
	memmove(bytes + (at + 1) * item_size, bytes + at * item_size,
		(*count - 1 - at) * item_size);
	memcpy(bytes + at * item_size, item, item_size);
}

/* How many items are at most `value` in an unsigned member, by which they are sorted. */
#define PF_COUNT_UP_TO(items, count, member, value)                                                \
	pf_array_count_up_to(items, count, sizeof(*(items)),                                       \
			     offsetof(__typeof__(*(items)), member), sizeof((items)->member),      \
			     value)

static inline size_t pf_array_count_up_to(const void *items, size_t count, size_t item_size,
					  size_t key_at, size_t key_size, uint64_t value)
{
	size_t below = 0;

	/* Of count + 1 possible answers, half go in each step, with no branch to mispredict. */
	for (count++; count > 1; count -= count / 2) {
		uint64_t key = 0;

		memcpy(&key, (const char *)items + (below + count / 2 - 1) * item_size + key_at,
		       key_size);
		below += key <= value ? count / 2 : 0;
	}
	return below;
}

/* Whether an index is among `wanted` that are spread evenly over `count`. */
static inline bool pf_is_among_spread(size_t index, size_t wanted, size_t count)
{
	return wanted >= count || index * wanted % count < wanted;
}

/* qsort() that accepts an empty array whose pointer is NULL. */
void pf_array_sort(void *items, size_t count, size_t item_size,
		   int (*compare)(const void *, const void *));

/* The same order, several times as fast, if `compare` goes first by that uint64_t member. */
#define PF_SORT_BY(items, count, member, compare)                                                  \
	pf_array_sort_by(items, count, sizeof(*(items)), offsetof(__typeof__(*(items)), member),   \
			 compare)

void pf_array_sort_by(void *items, size_t count, size_t item_size, size_t key_at,
		      int (*compare)(const void *, const void *));

#endif
