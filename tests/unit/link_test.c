#include "process/link.h"

#include "code/point.h"
#include "support.h"
#include "traced.h"

static struct pf_memo memo;
static const struct pf_scope *scope;

static void set_up(void)
{
	traced_set_up();
	pf_memo_init(&memo);
	scope = pf_scope_of(&memo, &traced.space);
	ck_assert_ptr_nonnull(scope);
}

static void tear_down(void)
{
	pf_memo_deinit(&memo);
	traced_tear_down();
}

static const struct pf_call *call_before(const char *label)
{
	const struct pf_call *call = pf_point_call(pf_point_at(traced.object, vaddr_of(label) - 1));

	ck_assert_msg(call, "no call returns to %s", label);
	return call;
}

static const struct {
	const char *returns_to, *callee;
	bool may_run;
} reaches[] = {
	{ "after_leaf", "leaf_entry", true },
	{ "after_leaf", "pushes_entry", false },
	{ "after_arithmetic", "leaf_entry", false }, /* that runs in a frame of its own */
	{ "after_tail_calling", "tail_calling_entry", true },
	{ "after_tail_calling", "tail_called_entry", true },
	{ "after_switching", "switching_cold_entry", true },
	{ "after_exported", "exported_entry", true },
	{ "after_exported", "in_slot_entry", false },
	{ "after_in_slot", "in_slot_entry", true },
	{ "after_chosen", "fast_variant_entry", true },
	{ "after_chosen", "slow_variant_entry", true },
	{ "after_chosen", "exported_entry", false },
};

START_TEST(what_a_call_may_run)
{
	const struct pf_call *call = call_before(reaches[_i].returns_to);
	float share = pf_link_share(scope, call,
				    pf_function_at(traced.object, vaddr_of(reaches[_i].callee)));

	ck_assert_msg((share > 0) == reaches[_i].may_run && share <= 1, "%s before %s: %g",
		      reaches[_i].callee, reaches[_i].returns_to, share);
	ck_assert_msg(pf_link_reach(scope, call)->open_share == 0, "%s is open",
		      reaches[_i].returns_to);
}
END_TEST

START_TEST(indirect_call_may_run_anything)
{
	ck_assert(pf_link_reach(scope, call_before("after_pointed_to"))->open_share > 0);
}
END_TEST

START_TEST(stub_is_looked_through_on_request)
{
	struct pf_target target = call_before("after_exported")->target;
	struct pf_destination found[PF_MAX_DESTINATIONS];

	ck_assert_uint_eq(pf_link_destinations(scope, traced.object, target, false, found), 1);
	ck_assert(found[0].function->is_stub);
	ck_assert_uint_eq(pf_link_destinations(scope, traced.object, target, true, found), 1);
	ck_assert_uint_eq(found[0].vaddr, vaddr_of("exported_entry"));
}
END_TEST

START_TEST(scope_does_not_depend_on_addresses)
{
	struct pf_region moved = traced.region;

	moved.start += 1 << 20;
	moved.end += 1 << 20;
	moved.bias += 1 << 20;
	ck_assert_ptr_eq(
		pf_scope_of(&memo, &(struct pf_space){ .regions = &moved, .count = 1, .stamp = 2 }),
		scope);
	ck_assert(pf_scope_holds(scope, traced.object));
	moved.object = NULL;
	ck_assert(!pf_scope_holds(
		pf_scope_of(&memo, &(struct pf_space){ .regions = &moved, .count = 1, .stamp = 3 }),
		traced.object));
}
END_TEST

int main(void)
{
	TCase *tcase = tcase_create("call targets");

	tcase_add_checked_fixture(tcase, set_up, tear_down);
	ADD_TABLE_TEST(tcase, what_a_call_may_run, reaches);
	tcase_add_test(tcase, indirect_call_may_run_anything);
	tcase_add_test(tcase, stub_is_looked_through_on_request);
	tcase_add_test(tcase, scope_does_not_depend_on_addresses);
	return run_tests("link", tcase);
}
