#include "run/pipeline.h"

#include <sched.h>
#include <stdatomic.h>

#include "support.h"

#define ITEMS 500
#define NEVER (-1)

static const struct plan {
	unsigned jobs;
	int produce_fails;
	int work_fails; /* and so does the work on every later item */
	int consume_fails;
	int consumed;
	enum pf_error_code code;
} plans[] = {
	{ 1, NEVER, NEVER, NEVER, ITEMS, 0 },	     { 2, NEVER, NEVER, NEVER, ITEMS, 0 },
	{ 9, NEVER, NEVER, NEVER, ITEMS, 0 },	     { 4, 100, NEVER, NEVER, 100, PF_ERR_FORMAT },
	{ 4, NEVER, 100, NEVER, 100, PF_ERR_LIMIT }, { 4, NEVER, NEVER, 100, 100, PF_ERR_OS },
	{ 4, 102, 101, 100, 100, PF_ERR_OS },
};

struct trial {
	const struct plan *plan;
	int items[ITEMS];
	int produced;
	int consumed;
	atomic_int working;
	atomic_bool busy[9];
	atomic_bool broke_a_rule;
};

/* Check's assertions are for the main thread. */
static void require(struct trial *trial, bool holds)
{
	if (!holds)
		trial->broke_a_rule = true;
}

static struct pf_error *produce(void *context, struct pf_pipeline *pipeline, void **ret)
{
	struct trial *trial = context;

	if (trial->produced % 50 == 0) {
		pf_pipeline_pause(pipeline);
		sched_yield();
		require(trial, trial->working == 0);
	}
	if (trial->produced == trial->plan->produce_fails)
		return pf_error_new(PF_ERR_FORMAT, "produce");
	*ret = trial->produced < ITEMS ? &trial->items[trial->produced++] : NULL;
	return NULL;
}

static struct pf_error *work(void *context, unsigned job, void *item)
{
	struct trial *trial = context;
	int number = (int)((int *)item - trial->items);

	trial->working++;
	require(trial, job < trial->plan->jobs && !atomic_exchange(&trial->busy[job], true));
	if (number % 7 == 0)
		sched_yield();
	*(int *)item = number + 1;
	trial->busy[job] = false;
	trial->working--;
	if (trial->plan->work_fails != NEVER && number >= trial->plan->work_fails)
		return pf_error_new(PF_ERR_LIMIT, "work");
	return NULL;
}

static struct pf_error *consume(void *context, void *item)
{
	struct trial *trial = context;

	if (trial->consumed == trial->plan->consume_fails)
		return pf_error_new(PF_ERR_OS, "consume");
	require(trial, *(int *)item == ++trial->consumed);
	return NULL;
}

START_TEST(keeps_order_and_gives_the_earliest_error)
{
	struct trial trial = { .plan = &plans[_i] };
	struct pf_error *err = pf_pipeline_run(
		&(struct pf_stages){ &trial, produce, work, consume }, plans[_i].jobs);

	if (plans[_i].consumed == ITEMS)
		expect_ok(err);
	else
		expect_error(err, plans[_i].code);
	ck_assert_int_eq(trial.consumed, plans[_i].consumed);
	ck_assert(!trial.broke_a_rule);
}
END_TEST

int main(void)
{
	TCase *tests = tcase_create("stages");

	ADD_TABLE_TEST(tests, keeps_order_and_gives_the_earliest_error, plans);
	return run_tests("pipeline", tests);
}
