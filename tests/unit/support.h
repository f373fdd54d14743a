/* What every unit test needs. */
#ifndef PF_TESTS_SUPPORT_H
#define PF_TESTS_SUPPORT_H

#include <check.h>
#include <stdlib.h>

#include "base/array.h"
#include "base/error.h"

#define ADD_TABLE_TEST(tcase, test, table)                                                         \
	tcase_add_loop_test(tcase, test, 0, (int)PF_ARRAY_SIZE(table))

static inline void expect_ok(const struct pf_error *err)
{
	if (err)
		ck_abort_msg("%s", err->message);
}

static inline void expect_error(struct pf_error *err, enum pf_error_code code)
{
	ck_assert_msg(err && err->code == code, "got: %s", err ? err->message : "no error");
	pf_error_destroy(err);
}

static inline int run_tests(const char *name, TCase *tcase)
{
	Suite *suite = suite_create(name);
	SRunner *runner = srunner_create(suite);

	tcase_set_timeout(tcase, 120);
	suite_add_tcase(suite, tcase);
	srunner_run_all(runner, CK_ENV);

	int failed = srunner_ntests_failed(runner);

	srunner_free(runner);
	return failed ? EXIT_FAILURE : EXIT_SUCCESS;
}

#endif
