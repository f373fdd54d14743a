/* The libunwind check, on this program's own stack: it must pass a true repair and fail a false. */
#include <stdio.h>
#include <string.h>

#include "process/spaces.h"
#include "report/outcome.h"
#include "report/results.h"
#include "support.h"

#ifdef __x86_64__

#define DUMP_SIZE 32768

static struct pf_finder *finder;
static struct pf_binaries *binaries;
static struct pf_spaces *spaces;
static struct pf_view *view;
static struct pf_report *report;
static const struct pf_space *space;
static uint64_t stack_end;
static uint8_t dump[DUMP_SIZE];
static struct pf_capture capture;
static uint64_t true_caller;

static void map_own_code(void)
{
	FILE *maps = fopen("/proc/self/maps", "r");
	char line[4096];

	ck_assert_ptr_nonnull(maps);
	while (fgets(line, sizeof(line), maps)) {
		char *at;
		uint64_t start = strtoull(line, &at, 16);
		uint64_t end = strtoull(at + 1, &at, 16);

		line[strcspn(line, "\n")] = '\0';
		struct pf_mapping mapping = { .start = start,
					      .len = end - start,
					      .pgoff = strtoull(at + strlen(" r-xp"), NULL, 16),
					      .executable = at[3] == 'x',
					      .path = strchr(line, '/') };
		if (mapping.path)
			expect_ok(pf_spaces_add_map(spaces, 0, 1, &mapping));
		if (strstr(line, "[stack]"))
			stack_end = end;
	}
	fclose(maps);
	expect_ok(pf_spaces_commit(spaces, UINT64_MAX));
}

__attribute__((noinline)) static void capture_own_stack(void)
{
	uint64_t *regs = capture.regs.value;
	const uint8_t *from;
	uint8_t *to = dump;

	__asm__ volatile("lea 0(%%rip), %%rax; mov %%rax, %0; mov %%rbp, %1; mov %%rbx, %2;"
			 "mov %%rsp, %3"
			 : "=m"(regs[PF_RIP]), "=m"(regs[PF_RBP]), "=m"(regs[PF_RBX]), "=r"(from)
			 :
			 : "rax");
	regs[PF_RSP] = (uintptr_t)from;
	size_t len = PF_MIN(DUMP_SIZE, stack_end - regs[PF_RSP]);
	capture.dump = dump;
	capture.dump_len = capture.dump_room = (uint32_t)len;
	capture.regs.known = PF_REG_BIT(PF_REG_COUNT) - 1;
	/* Not memcpy(), which a sanitizer would stop at the first red zone. */
	__asm__ volatile("rep movsb" : "+S"(from), "+D"(to), "+c"(len) : : "memory");
	true_caller = (uintptr_t)__builtin_return_address(0);
}

static void set_up(void)
{
	expect_ok(pf_finder_create(&(struct pf_finder_options){ 0 }, &finder));
	expect_ok(pf_binaries_create(finder, &binaries));
	expect_ok(pf_spaces_create(binaries, &spaces));
	expect_ok(pf_view_create(spaces, &view));
	expect_ok(
		pf_report_create(&(struct pf_report_options){ .verify = true }, binaries, &report));
	expect_ok(pf_report_add_event(report, &(struct pf_event_info){ 0 }));
	map_own_code();
	expect_ok(pf_view_get(view, 1, 0, &space));
	capture_own_stack();
}

static void tear_down(void)
{
	pf_report_destroy(report);
	pf_view_destroy(view);
	pf_spaces_destroy(spaces);
	pf_binaries_destroy(binaries);
	pf_finder_destroy(finder);
}

/* A sample whose dump was useless, and that is said to be repaired to `after` with this caller. */
static const struct pf_verification *verify(const struct pf_capture *after, uint64_t caller)
{
	struct pf_judgement judgement = { .reason = PF_REASON_RET, .mark = PF_MARK_REPAIRED };
	struct pf_capture before = capture;
	struct pf_tally *tally;

	before.dump_len = PF_WORD;
	judgement.stack.count = 2;
	judgement.stack.frames[0].pc = after->regs.value[PF_RIP];
	judgement.stack.frames[1].pc = caller;
	expect_ok(pf_report_add_tally(report, &tally));
	expect_ok(pf_tally_add(tally, &(struct pf_sample_result){ .id.offset = 0x40,
								  .judgement = &judgement,
								  .space = space,
								  .before = &before,
								  .after = after }));
	expect_ok(pf_report_finish(report));
	return &report->merged.verification;
}

static bool fails(void)
{
	return pf_outcome_fails_verify(&(struct pf_outcome){ .report = report });
}

START_TEST(a_true_repair_agrees)
{
	const struct pf_verification *found = verify(&capture, true_caller);

	ck_assert_uint_eq(found->agreed, 1);
	ck_assert_uint_eq(found->complete_before, 0);
	ck_assert_uint_eq(found->complete_after, 1);
	ck_assert(!fails());
}
END_TEST

START_TEST(another_caller_disagrees)
{
	const struct pf_verification *found = verify(&capture, true_caller + 1);

	ck_assert_uint_eq(found->disagreed, 1);
	ck_assert_uint_eq(found->disagreements[0].offset, 0x40);
	ck_assert(fails());
}
END_TEST

START_TEST(a_zero_return_address_is_no_root)
{
	memset(dump, 0, sizeof(dump));
	const struct pf_verification *found = verify(&capture, true_caller);

	ck_assert_uint_eq(found->disagreed, 1);
	ck_assert_uint_eq(found->complete_after, 0);
}
END_TEST

START_TEST(unreadable_code_is_unverifiable)
{
	capture.regs.value[PF_RIP] = 0x1000;
	ck_assert_uint_eq(verify(&capture, true_caller)->unverifiable, 1);
	ck_assert(!fails());
}
END_TEST

int main(void)
{
	TCase *tests = tcase_create("own stack");

	tcase_add_checked_fixture(tests, set_up, tear_down);
	tcase_add_test(tests, a_true_repair_agrees);
	tcase_add_test(tests, another_caller_disagrees);
	tcase_add_test(tests, a_zero_return_address_is_no_root);
	tcase_add_test(tests, unreadable_code_is_unverifiable);
	return run_tests("verification", tests);
}

#else

int main(void)
{
	puts("SKIP: this test unwinds its own stack, which must be x86-64's");
	return 77;
}

#endif
