#include "base/memo.h"

#include "support.h"

#define ENTRIES 20000
#define THREADS 4

struct entry {
	struct pf_key key;
	uint64_t value;
};

static struct pf_memo memo;

static void set_up(void)
{
	pf_memo_init(&memo);
}

static void tear_down(void)
{
	pf_memo_deinit(&memo);
}

/* Many keys share each half, so both must be compared. */
static struct pf_key key_of(uint64_t number)
{
	return (struct pf_key){ number % 100, number / 100 };
}

static struct entry *add(uint64_t number, uint64_t value)
{
	return pf_memo_add(&memo, &(struct entry){ key_of(number), value }, sizeof(struct entry));
}

static void *add_all(void *stored)
{
	for (size_t i = 0; i < ENTRIES; i++) {
		struct entry *found = pf_memo_find(&memo, key_of(i));

		((struct entry **)stored)[i] = found ? found : add(i, i);
	}
	return NULL;
}

START_TEST(first_entry_of_a_key_stays)
{
	ck_assert_ptr_null(pf_memo_find(&memo, key_of(0)));

	struct entry *first = add(0, 1);

	ck_assert_ptr_eq(add(0, 2), first);
	ck_assert_uint_eq(first->value, 1);
	ck_assert_ptr_null(pf_memo_find(&memo, key_of(1)));
}
END_TEST

START_TEST(racing_threads_agree_on_entries_that_never_move)
{
	static struct entry *stored[THREADS][ENTRIES];
	pthread_t threads[THREADS];

	for (size_t i = 0; i < THREADS; i++)
		ck_assert(pthread_create(&threads[i], NULL, add_all, stored[i]) == 0);
	for (size_t i = 0; i < THREADS; i++)
		pthread_join(threads[i], NULL);
	for (size_t i = 0; i < ENTRIES; i++) {
		const struct entry *found = pf_memo_find(&memo, key_of(i));

		for (size_t thread = 0; thread < THREADS; thread++)
			if (!found || stored[thread][i] != found || found->value != i)
				ck_abort_msg("entry %zu differs in thread %zu", i, thread);
	}
}
END_TEST

START_TEST(walk_meets_each_entry_once)
{
	uint64_t bits = 0;
	size_t cursor = 0;

	ck_assert_ptr_null(pf_memo_next(&memo, &cursor));
	for (unsigned i = 0; i < 60; i++)
		add(i, UINT64_C(1) << i);
	cursor = 0;
	for (const struct entry *entry; (entry = pf_memo_next(&memo, &cursor));)
		bits += entry->value;
	ck_assert_uint_eq(bits, (UINT64_C(1) << 60) - 1);
}
END_TEST

START_TEST(clearing_forgets_and_frees)
{
	static uint8_t large[1 << 20];

	large[sizeof(large) - 1] = 7;
	add(5, 1);

	const uint8_t *kept = pf_memo_keep(&memo, large, sizeof(large));

	ck_assert(kept && kept != large && kept[sizeof(large) - 1] == 7);
	ck_assert_uint_ge(memo.bytes, sizeof(large));
	pf_memo_clear(&memo);
	ck_assert_uint_lt(memo.bytes, sizeof(large));
	ck_assert_ptr_null(pf_memo_find(&memo, key_of(5)));
	ck_assert_uint_eq(add(5, 2)->value, 2);
}
END_TEST

int main(void)
{
	TCase *tcase = tcase_create("table");

	tcase_add_checked_fixture(tcase, set_up, tear_down);
	tcase_add_test(tcase, first_entry_of_a_key_stays);
	tcase_add_test(tcase, racing_threads_agree_on_entries_that_never_move);
	tcase_add_test(tcase, walk_meets_each_entry_once);
	tcase_add_test(tcase, clearing_forgets_and_frees);
	return run_tests("memo", tcase);
}
