#include "code/pairs.h"

#include "base/array.h"
#include "base/memo.h"

void pf_pair_list_add(struct pf_pair_list *list, uint64_t key, uint64_t value)
{
	if (PF_RESERVE(list->items, list->capacity, list->count + 1))
		list->items[list->count++] = (struct pf_pair){ key, value };
}

static int compare(const void *left, const void *right)
{
	const struct pf_pair *a = left;
	const struct pf_pair *b = right;

	return a->key != b->key ? PF_COMPARE(a->key, b->key) : PF_COMPARE(a->value, b->value);
}

void pf_pair_list_sort(struct pf_pair_list *list)
{
	size_t count = 0;

	PF_SORT_BY(list->items, list->count, key, compare);
	for (size_t i = 0; i < list->count; i++)
		if (count == 0 || compare(&list->items[count - 1], &list->items[i]) != 0)
			list->items[count++] = list->items[i];
	list->count = count;
}

struct pf_pairs pf_pair_list_keep(struct pf_pair_list *list, struct pf_memo *memo)
{
	pf_pair_list_sort(list);

	const struct pf_pair *items = pf_memo_keep(memo, list->items, list->count * sizeof(*items));

	return (struct pf_pairs){ items, items ? list->count : 0 };
}

void pf_pair_list_invert(struct pf_pair_list *list)
{
	for (size_t i = 0; i < list->count; i++)
		list->items[i] = (struct pf_pair){ list->items[i].value, list->items[i].key };
}

struct pf_pairs pf_pairs_find(struct pf_pairs pairs, uint64_t key)
{
	size_t high = PF_COUNT_UP_TO(pairs.items, pairs.count, key, key);
	size_t low = high;

	while (low > 0 && pairs.items[low - 1].key == key)
		low--;
	return (struct pf_pairs){ high > low ? pairs.items + low : NULL, high - low };
}
