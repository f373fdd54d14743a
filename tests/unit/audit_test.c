#include "repair/audit.h"

#include "support.h"

#define SAMPLES 2000

static const struct pf_function usual, seldom;
static const struct pf_callers with_usual = { .count = 1, .items = { { &usual, 1 } } };
static const struct pf_callers with_both = { .count = 2,
					     .items = { { &seldom, 2 }, { &usual, 1 } } };

/* To a repair that adds `seldom`, if it is a caller in so many captures and repaired stacks. */
static const struct pf_function *objection(int captured, int repaired)
{
	struct pf_memo shares;

	pf_memo_init(&shares);
	for (int i = 0; i < SAMPLES; i++)
		ck_assert_ptr_null(pf_audit_add(&shares, 0, i < captured ? &with_both : &with_usual,
						i < repaired ? &with_both : &with_usual));

	const struct pf_function *function =
		pf_audit_objection(&shares, 0, &with_usual, &with_both, true);

	pf_memo_deinit(&shares);
	return function;
}

START_TEST(caller_that_interrupts_never_show_is_objected_to)
{
	ck_assert_ptr_eq(objection(0, 200), &seldom);
}
END_TEST

START_TEST(uneven_speeds_and_chance_are_no_objection)
{
	ck_assert_ptr_null(objection(40, 200));
	ck_assert_ptr_null(objection(0, 10));
}
END_TEST

int main(void)
{
	TCase *tcase = tcase_create("shares");

	tcase_add_test(tcase, caller_that_interrupts_never_show_is_objected_to);
	tcase_add_test(tcase, uneven_speeds_and_chance_are_no_objection);
	return run_tests("audit", tcase);
}
