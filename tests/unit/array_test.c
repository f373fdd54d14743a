#include "base/array.h"

#include "base/memo.h"
#include "support.h"

#define MOST_ITEMS 20000

struct item {
	uint64_t tie;
	uint64_t key;
};

static int compare(const void *left, const void *right)
{
	const struct item *a = left;
	const struct item *b = right;

	return a->key != b->key ? PF_COMPARE(a->key, b->key) : PF_COMPARE(a->tie, b->tie);
}

static const struct {
	size_t count;
	uint64_t base;
	uint64_t random_bits;
} spreads[] = {
	{ 0, 0, 0 },
	{ 9, 0, 3 },
	{ 1000, 7, 0 },
	{ MOST_ITEMS, 0, UINT64_MAX },
	{ MOST_ITEMS, 0x400000, 0xfffff0 },
	{ MOST_ITEMS, UINT64_MAX - 0xff, 0xff },
	{ MOST_ITEMS, 0, UINT64_C(1) << 63 | 0xfff },
};

START_TEST(sorting_by_a_member_agrees_with_qsort)
{
	static struct item items[MOST_ITEMS];
	static struct item expected[MOST_ITEMS];
	size_t count = spreads[_i].count;

	for (size_t i = 0; i < count; i++) {
		uint64_t random = pf_hash_mix(pf_hash_mix(1, i), 2);

		items[i] = expected[i] =
			(struct item){ pf_hash_mix(random, 3),
				       spreads[_i].base + (random & spreads[_i].random_bits) };
	}
	qsort(expected, count, sizeof(expected[0]), compare);
	PF_SORT_BY(items, count, key, compare);
	ck_assert(!memcmp(items, expected, count * sizeof(items[0])));
}
END_TEST

int main(void)
{
	TCase *tcase = tcase_create("sort");

	ADD_TABLE_TEST(tcase, sorting_by_a_member_agrees_with_qsort, spreads);
	return run_tests("array", tcase);
}
