#include "unwind/unwind.h"

#include "support.h"
#include "traced.h"

static struct pf_backtrace backtrace;

static const struct {
	const char *label;
	enum pf_unwind_end end;
	const char *callers[4];
} stacks[] = {
	{ "plain", PF_END_ROOT, { "after_leaf", "after_arithmetic", "after_driver" } },
	{ "pop_scratch", PF_END_ROOT, { "after_pushes", "after_driver" } },
	{ "pushes_ret", PF_END_ROOT, { "after_pushes", "after_driver" } }, /* RBX is below RSP */
	{ "rsp_from_rbp", PF_END_ROOT, { "after_framed", "after_driver" } },
	{ "restore_rbp", PF_END_ROOT, { "after_borrowing", "after_driver" } },
	{ "set_rbp_under_r10", PF_END_ROOT, { "after_realigning", "after_driver" } },
	{ "cfa_in_memory", PF_END_ROOT, { "after_realigning", "after_driver" } },
	{ "cold_jump", PF_END_ROOT, { "after_switching", "after_driver" } },
	/* As in perf: the caller needs RBP, which the CFI says is below RSP. */
	{ "after_pop_rbp", PF_END_REGISTER, { "after_framed" } },
	{ "after_restore_rbp", PF_END_REGISTER, { "after_borrowing" } },
};

START_TEST(callers)
{
	struct pf_capture capture = capture_of(moment_at(stacks[_i].label));
	size_t count = 1;

	pf_unwind(&traced.space, &capture, &backtrace);
	ck_assert(backtrace.frames[0].pc == address_of(stacks[_i].label));
	ck_assert(!backtrace.frames[0].is_return);
	for (const char *const *caller = stacks[_i].callers; *caller; caller++, count++)
		ck_assert_msg(count < backtrace.count && backtrace.frames[count].is_return &&
				      backtrace.frames[count].pc == address_of(*caller),
			      "%s: frame %zu is not %s", stacks[_i].label, count, *caller);
	ck_assert_uint_eq(backtrace.count, count);
	ck_assert_int_eq(backtrace.end, stacks[_i].end);
}
END_TEST

START_TEST(plt_stub)
{
	struct pf_capture capture = capture_of(moment_at("plt_call") + 1);

	pf_unwind(&traced.space, &capture, &backtrace);
	ck_assert_uint_eq(backtrace.count, 3);
	ck_assert_uint_eq(backtrace.frames[1].pc, address_of("after_exported"));
}
END_TEST

START_TEST(short_dump_says_how_much_it_lacks)
{
	struct pf_capture capture = capture_of(moment_at("direct_call"));

	capture.dump_len = 56;
	pf_unwind(&traced.space, &capture, &backtrace);
	ck_assert(backtrace.end == PF_END_DUMP && backtrace.count == 1);
	ck_assert_uint_ge(backtrace.reach, 64);
	capture.dump_len = (uint32_t)backtrace.reach;
	pf_unwind(&traced.space, &capture, &backtrace);
	ck_assert(backtrace.end == PF_END_DUMP && backtrace.count == 2);
}
END_TEST

START_TEST(skid_breaks_the_unwind)
{
	struct pf_capture capture = capture_of(moment_at("push_immediate") + 1);

	capture.regs.value[PF_RIP] = address_of("push_immediate");
	pf_unwind(&traced.space, &capture, &backtrace);
	ck_assert(backtrace.end == PF_END_BROKEN && backtrace.count == 1);
}
END_TEST

START_TEST(unrecorded_register)
{
	struct pf_capture capture = capture_of(moment_at("rsp_from_rbp"));

	capture.regs.known &= ~PF_REG_BIT(PF_RBP);
	pf_unwind(&traced.space, &capture, &backtrace);
	ck_assert(backtrace.end == PF_END_REGISTER && backtrace.count == 1);
}
END_TEST

START_TEST(missing_object)
{
	struct pf_capture capture = capture_of(moment_at("plain"));

	traced.region.object = NULL;
	pf_unwind(&traced.space, &capture, &backtrace);
	ck_assert(backtrace.end == PF_END_MISSING && backtrace.count == 1);
}
END_TEST

START_TEST(rbp_is_followed_where_there_is_no_cfi)
{
	struct pf_capture capture = capture_of(moment_at("rsp_from_rbp"));

	capture.regs.value[PF_RIP] = address_of("without_cfi");
	pf_unwind(&traced.space, &capture, &backtrace);
	ck_assert(backtrace.end == PF_END_ROOT && !backtrace.frames[0].point);
	ck_assert_uint_eq(backtrace.frames[1].pc, address_of("after_framed"));
	capture.regs.value[PF_RBP] = 5;
	pf_unwind(&traced.space, &capture, &backtrace);
	ck_assert(backtrace.end == PF_END_NO_CFI && backtrace.count == 1);
}
END_TEST

int main(void)
{
	TCase *tcase = tcase_create("unwinding");

	tcase_add_checked_fixture(tcase, traced_set_up, traced_tear_down);
	ADD_TABLE_TEST(tcase, callers, stacks);
	tcase_add_test(tcase, plt_stub);
	tcase_add_test(tcase, short_dump_says_how_much_it_lacks);
	tcase_add_test(tcase, skid_breaks_the_unwind);
	tcase_add_test(tcase, unrecorded_register);
	tcase_add_test(tcase, missing_object);
	tcase_add_test(tcase, rbp_is_followed_where_there_is_no_cfi);
	return run_tests("unwind", tcase);
}
