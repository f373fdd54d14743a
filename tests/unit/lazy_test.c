#include "base/lazy.h"

#include "support.h"

#define THREADS 3
#define PIECES ((size_t)THREADS * 50)

struct part {
	struct pf_lazy lazy;
	pthread_barrier_t all_at_work;
	unsigned builds;
	unsigned times_done[PIECES];
};

/* No piece ends unless every thread has taken one. */
static void do_piece(void *context, size_t piece)
{
	struct part *part = context;

	pthread_barrier_wait(&part->all_at_work);
	part->times_done[piece]++;
}

static void build(void *owner)
{
	struct part *part = owner;

	part->builds++;
	pf_lazy_share(&part->lazy, PIECES, do_piece, part);
}

/* NULL unless it is whole. */
static void *use(void *context)
{
	struct part *part = context;

	pf_lazy_need(&part->lazy, part, build);
	for (size_t i = 0; i < PIECES; i++)
		if (part->times_done[i] != 1)
			return NULL;
	return part;
}

START_TEST(all_who_wait_help_to_build_it_once)
{
	struct part part = { .lazy = PF_LAZY_INITIALIZER };
	pthread_t threads[THREADS];
	void *whole;

	ck_assert(pthread_barrier_init(&part.all_at_work, NULL, THREADS) == 0);
	for (size_t i = 0; i < THREADS; i++)
		ck_assert(pthread_create(&threads[i], NULL, use, &part) == 0);
	for (size_t i = 0; i < THREADS; i++)
		ck_assert(pthread_join(threads[i], &whole) == 0 && whole);
	ck_assert_ptr_nonnull(use(&part));
	ck_assert_uint_eq(part.builds, 1);
}
END_TEST

int main(void)
{
	TCase *tcase = tcase_create("threads");

	tcase_add_test(tcase, all_who_wait_help_to_build_it_once);
	return run_tests("lazy", tcase);
}
