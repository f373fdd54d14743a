/* Samples that name one real instruction, with the registers and stack of a later one. */
#include "repair/engine.h"

#include <string.h>

#include "support.h"
#include "traced.h"
#include "unwind/unwind.h"

#define LONGEST_SKID 24

/* How the samples of a training set are made. */
struct regime {
	enum pf_source source;
	size_t least_skid, most_skid;
	bool keeps_late_ip;
	size_t one_in_has_late_ip;
};

static const struct regime pebs = { PF_SOURCE_PEBS, 1, 1, false, 0 };
static const struct regime precise_1 = { PF_SOURCE_PEBS_NEXT_IP, 0, 0, false, 0 };
static const struct regime slow_pebs = { PF_SOURCE_PEBS, 1, LONGEST_SKID, false, 0 };
static const struct regime ibs = { PF_SOURCE_IBS_OP, 1, LONGEST_SKID, false, 0 };
static const struct regime fixed_ibs = { PF_SOURCE_IBS_OP, 1, LONGEST_SKID, true, 0 };
static const struct regime stray_ibs = { PF_SOURCE_IBS_OP, 1, LONGEST_SKID, false, 20 };

static const struct pf_engine_options defaults = { .min_confidence = PF_DEFAULT_MIN_CONFIDENCE };

static struct pf_engine *engine;
static struct pf_worker *worker;

static void tear_down(void)
{
	pf_engine_destroy(engine);
	traced_tear_down();
}

static struct pf_observation observe(const struct regime *regime, const struct moment *sampled,
				     const struct moment *captured)
{
	struct pf_observation observation = {
		.ip = sampled->regs.value[PF_RIP],
		.exact_ip = regime->source != PF_SOURCE_PEBS_NEXT_IP,
		.capture = capture_of(captured),
		.space = &traced.space,
	};

	if (!regime->keeps_late_ip)
		observation.capture.regs.value[PF_RIP] = observation.ip;
	return observation;
}

/* The training set has every instruction that ran, with every length of skid. */
static void start_engine(const struct regime *regime, const struct pf_engine_options *options)
{
	expect_ok(pf_engine_create(options, &engine));
	expect_ok(
		pf_engine_add_event(engine, &(struct pf_event_traits){ .source = regime->source }));
	expect_ok(pf_engine_add_worker(engine, &worker));
	expect_ok(pf_engine_begin_training(engine));
	for (bool again = true; again;) {
		for (size_t skid = regime->least_skid; skid <= regime->most_skid; skid++) {
			for (size_t i = 0; i + skid < traced.count; i++) {
				struct pf_observation observation = observe(
					regime, &traced.moments[i], &traced.moments[i + skid]);

				if (regime->one_in_has_late_ip &&
				    i % regime->one_in_has_late_ip == 0)
					observation.capture.regs = traced.moments[i + skid].regs;
				expect_ok(pf_worker_train(worker, &observation));
			}
		}
		expect_ok(pf_engine_end_round(engine, &again));
	}
}

static struct pf_judgement judge(const struct pf_observation *observation)
{
	struct pf_judgement judgement;

	pf_worker_judge(worker, observation, &judgement, NULL);
	return judgement;
}

/* What an unwinder finds in the sample once the judgement has been carried out. */
static const struct pf_backtrace *unwind_result(const struct pf_observation *observation,
						const struct pf_judgement *judgement)
{
	static struct pf_backtrace backtrace;

	pf_unwind(&traced.space,
		  judgement->rewritten ? &judgement->rewritten->capture : &observation->capture,
		  &backtrace);
	return &backtrace;
}

static uint64_t function_of(uint64_t address)
{
	uint64_t start = 0;

	ck_assert(pf_object_function_start(traced.object, address - traced.region.bias, &start));
	return start;
}

struct expectation {
	const char *sampled;
	enum pf_reason reason;
	const char *callers[2]; /* return addresses, up to the one in the driver */
	const char *captured;	/* where a long skid ends */
};

static void expect_stack(const struct pf_observation *observation, const struct expectation *wanted)
{
	struct pf_judgement judgement = judge(observation);
	const struct pf_backtrace *found = unwind_result(observation, &judgement);
	size_t count = 1;

	ck_assert_msg(judgement.reason == wanted->reason, "%s: %s, not %s", wanted->sampled,
		      pf_reason_name(judgement.reason), pf_reason_name(wanted->reason));
	ck_assert((judgement.mark == PF_MARK_NONE) == (wanted->reason == PF_REASON_SOUND));
	ck_assert_uint_eq(function_of(found->frames[0].pc), function_of(observation->ip));
	for (; count <= PF_ARRAY_SIZE(wanted->callers) && wanted->callers[count - 1]; count++)
		ck_assert_msg(count < found->count &&
				      found->frames[count].pc ==
					      address_of(wanted->callers[count - 1]),
			      "%s: frame %zu is not %s", wanted->sampled, count,
			      wanted->callers[count - 1]);
	ck_assert_msg(found->end == PF_END_ROOT && found->count == count + 1 &&
			      found->frames[count].pc == address_of("after_driver"),
		      "%s: the root is not reached", wanted->sampled);
}

#define UNDER(...) .callers = { __VA_ARGS__ }

static const struct expectation one_step[] = {
	{ "plain", PF_REASON_SOUND, UNDER("after_leaf", "after_arithmetic") },
	{ "push_register", PF_REASON_PUSH_POP, UNDER("after_pushes") },
	{ "push_immediate", PF_REASON_PUSH_POP, UNDER("after_pushes") },
	{ "push_flags", PF_REASON_PUSH_POP, UNDER("after_pushes") },
	{ "pop_scratch", PF_REASON_PUSH_POP, UNDER("after_pushes") },
	{ "pop_register", PF_REASON_PUSH_POP, UNDER("after_pushes") },
	{ "sub_rsp", PF_REASON_RSP_ARITHMETIC, UNDER("after_arithmetic") },
	{ "lea_rsp", PF_REASON_RSP_ARITHMETIC, UNDER("after_arithmetic") },
	{ "add_rsp", PF_REASON_RSP_ARITHMETIC, UNDER("after_arithmetic") },

	/* A frame based on RBP does not mind where RSP is. */
	{ "push_rbp", PF_REASON_PUSH_POP, UNDER("after_framed") },
	{ "set_rbp", PF_REASON_SOUND, UNDER("after_framed") },
	{ "sub_under_rbp", PF_REASON_SOUND, UNDER("after_framed") },
	{ "align_under_rbp", PF_REASON_SOUND, UNDER("after_framed") },
	{ "rsp_from_rbp", PF_REASON_SOUND, UNDER("after_framed") },
	{ "pop_rbp", PF_REASON_PUSH_POP, UNDER("after_framed") },
	{ "after_pop_rbp", PF_REASON_EPILOGUE, UNDER("after_framed") },
	{ "enter_frame", PF_REASON_RSP_ARITHMETIC, UNDER("after_entering") },
	{ "leave_frame", PF_REASON_FRAME_POINTER, UNDER("after_entering") },
	{ "clobber_rbp", PF_REASON_SOUND, UNDER("after_borrowing") },
	{ "restore_rbp", PF_REASON_PUSH_POP, UNDER("after_borrowing") },
	{ "after_restore_rbp", PF_REASON_EPILOGUE, UNDER("after_borrowing") },

	/* Frames based on other registers, or on memory. */
	{ "set_rbx", PF_REASON_SOUND, UNDER("after_based_on_rbx") },
	{ "align_under_r10", PF_REASON_SOUND, UNDER("after_realigning") },
	{ "set_rbp_under_r10", PF_REASON_EPILOGUE, UNDER("after_realigning") },
	{ "push_r10", PF_REASON_SOUND, UNDER("after_realigning") },
	{ "pop_r10", PF_REASON_PUSH_POP, UNDER("after_realigning") },
	{ "rsp_from_r10", PF_REASON_SOUND, UNDER("after_realigning") },

	{ "stale_add", PF_REASON_STALE_CFI, UNDER("after_stale") },
	{ "stale_pop", PF_REASON_STALE_CFI, UNDER("after_stale") },
	{ "stale_plain", PF_REASON_STALE_CFI, UNDER("after_stale") },
	{ "stale_ret", PF_REASON_RET, UNDER("after_stale") },

	{ "direct_call", PF_REASON_CALL, UNDER("after_arithmetic") },
	{ "indirect_call", PF_REASON_CALL, UNDER("after_calling_pointer") },
	{ "tail_jump", PF_REASON_SOUND, UNDER("after_tail_calling") },
	{ "table_jump", PF_REASON_SOUND, UNDER("after_switching") },
	{ "cold_jump", PF_REASON_SOUND, UNDER("after_switching") },

	{ "leaf_ret", PF_REASON_RET, UNDER("after_leaf", "after_arithmetic") },
	{ "pushes_ret", PF_REASON_RET, UNDER("after_pushes") },
	{ "framed_ret", PF_REASON_RET, UNDER("after_framed") },
	{ "tail_called_ret", PF_REASON_RET, UNDER("after_tail_calling") },
	{ "pointed_to_ret", PF_REASON_RET, UNDER("after_pointed_to", "after_calling_pointer") },
	{ "exported_ret", PF_REASON_RET, UNDER("after_exported") },
	{ "in_slot_ret", PF_REASON_RET, UNDER("after_in_slot") },
	{ "fast_variant_ret", PF_REASON_RET, UNDER("after_chosen") },
};

START_TEST(one_step_is_undone)
{
	const struct moment *sampled = moment_at(one_step[_i].sampled);
	struct pf_observation observation = observe(&pebs, sampled, sampled + 1);

	start_engine(&pebs, &defaults);
	expect_stack(&observation, &one_step[_i]);
}
END_TEST

START_TEST(jump_of_a_plt_stub_is_sound)
{
	const struct moment *in_stub = moment_at("plt_call") + 1;
	struct pf_observation observation = observe(&pebs, in_stub, in_stub + 1);

	start_engine(&pebs, &defaults);
	expect_stack(&observation,
		     &(struct expectation){ "the stub", PF_REASON_SOUND, UNDER("after_exported") });
}
END_TEST

static const struct expectation without_skid[] = {
	{ "push_register", PF_REASON_SOUND, UNDER("after_pushes") },
	{ "direct_call", PF_REASON_SOUND, UNDER("after_arithmetic") },
	{ "arithmetic_ret", PF_REASON_SOUND, UNDER("after_arithmetic") },
	{ "framed_ret", PF_REASON_EPILOGUE, UNDER("after_framed") },
	{ "stale_pop", PF_REASON_STALE_CFI, UNDER("after_stale") },
};

START_TEST(precise_1_has_no_step_to_undo)
{
	const struct moment *sampled = moment_at(without_skid[_i].sampled);
	struct pf_observation observation = observe(&precise_1, sampled, sampled);

	start_engine(&precise_1, &defaults);
	expect_stack(&observation, &without_skid[_i]);
}
END_TEST

static const struct expectation long_skids[] = {
	{ "store_local", PF_REASON_SOUND, UNDER("after_arithmetic"), "add_rsp" },
	{ "push_register", PF_REASON_SKID_IN_FRAME, UNDER("after_pushes"), "pop_scratch" },
	{ "sub_rsp", PF_REASON_SKID_CALLED, UNDER("after_arithmetic"), "leaf_ret" },
	{ "plain", PF_REASON_SKID_RETURNED, UNDER("after_leaf", "after_arithmetic"), "add_rsp" },
	/* Two frames are gone, and the next call has taken their place. */
	{ "plain", PF_REASON_SKID_RETURNED, UNDER("after_leaf", "after_arithmetic"), "pop_rbp" },
	{ "pointed_to_ret", PF_REASON_SKID_RETURNED,
	  UNDER("after_pointed_to", "after_calling_pointer"), "table_jump" },
	{ "exported_ret", PF_REASON_SKID_RETURNED, UNDER("after_exported"), "after_in_slot" },
};

static struct pf_observation observe_long_skid(const struct regime *regime, size_t row)
{
	return observe(regime, moment_at(long_skids[row].sampled),
		       moment_at(long_skids[row].captured));
}

START_TEST(long_skid_is_inferred)
{
	struct pf_observation observation = observe_long_skid(&ibs, _i);

	start_engine(&ibs, &defaults);
	expect_stack(&observation, &long_skids[_i]);
}
END_TEST

START_TEST(fixed_ibs_is_left_alone)
{
	struct pf_observation observation = observe_long_skid(&fixed_ibs, _i);

	start_engine(&fixed_ibs, &defaults);

	struct pf_judgement judgement = judge(&observation);

	ck_assert(judgement.reason == PF_REASON_FIXED_IBS && judgement.mark == PF_MARK_NONE);
}
END_TEST

START_TEST(fixed_ibs_is_realigned_on_request)
{
	struct pf_observation observation = observe_long_skid(&fixed_ibs, _i);
	struct expectation wanted = long_skids[_i];
	struct pf_engine_options options = defaults;

	/* With the interrupt's own IP, a frame that has only changed its size unwinds as it is. */
	if (wanted.reason == PF_REASON_SKID_IN_FRAME)
		wanted.reason = PF_REASON_SOUND;
	options.realign = true;
	start_engine(&fixed_ibs, &options);
	expect_stack(&observation, &wanted);
}
END_TEST

static const struct {
	const struct regime *samples;
	enum pf_regime found;
} regimes[] = {
	{ &pebs, PF_REGIME_ONE_STEP },	     { &slow_pebs, PF_REGIME_LONG_SKID },
	{ &ibs, PF_REGIME_LONG_SKID },	     { &stray_ibs, PF_REGIME_LONG_SKID },
	{ &fixed_ibs, PF_REGIME_FIXED_IBS },
};

START_TEST(samples_decide_the_regime)
{
	start_engine(regimes[_i].samples, &defaults);
	ck_assert_str_eq(pf_regime_name(pf_engine_findings(engine, 0).regime),
			 pf_regime_name(regimes[_i].found));
}
END_TEST

/* The leaf's return address is replaced by one of a call that cannot lead to it. */
START_TEST(cut_removes_a_false_caller_that_keep_leaves)
{
	static uint8_t dump[TRACED_DUMP_SIZE];
	const uint64_t stranger = address_of("after_framed");
	const struct moment *sampled = moment_at("push_register");
	struct pf_observation observation = observe(&ibs, sampled, sampled);
	struct pf_engine_options options = { .min_confidence = 1,
					     .broken = _i ? PF_BROKEN_KEEP : PF_BROKEN_CUT };

	memcpy(dump, &stranger, sizeof(stranger));
	observation.capture.dump = dump;
	start_engine(&ibs, &options);

	struct pf_judgement judgement = judge(&observation);
	const struct pf_backtrace *found = unwind_result(&observation, &judgement);
	bool is_cut = options.broken == PF_BROKEN_CUT;

	ck_assert_int_eq(pf_reason_verdict(judgement.reason), PF_BROKEN);
	ck_assert_int_eq(judgement.mark, is_cut ? PF_MARK_BROKEN : PF_MARK_NONE);
	ck_assert((found->count > 1 && found->frames[1].pc == stranger) == !is_cut);
	ck_assert(!is_cut || found->count == 1 ||
		  found->frames[1].pc == address_of("after_pushes"));
}
END_TEST

static const enum pf_reason obstacles[] = {
	PF_REASON_ALREADY_REPAIRED, PF_REASON_ALREADY_BROKEN, PF_REASON_NO_STACK,
	PF_REASON_MISSING_REGISTER, PF_REASON_NO_MAPPING,     PF_REASON_NO_CFI,
	PF_REASON_MISSING_OBJECT,   PF_REASON_JIT_CODE,
};

/* Each is put in the way of a sample that would otherwise be repaired. */
START_TEST(obstacle_leaves_the_sample_alone)
{
	const struct moment *sampled = moment_at("push_register");
	struct pf_observation observation = observe(&pebs, sampled, sampled + 1);
	struct pf_region unreadable = { .start = traced.region.start, .end = traced.region.end };
	const struct pf_space without_code = { .regions = &unreadable, .count = 1, .stamp = 2 };

	start_engine(&pebs, &defaults);
	switch (obstacles[_i]) {
	case PF_REASON_ALREADY_REPAIRED:
		observation.mark = PF_MARK_REPAIRED;
		break;
	case PF_REASON_ALREADY_BROKEN:
		observation.mark = PF_MARK_BROKEN;
		break;
	case PF_REASON_NO_STACK:
		observation.capture.dump_len = 0;
		break;
	case PF_REASON_MISSING_REGISTER:
		observation.capture.regs.known &= ~PF_REG_BIT(PF_RSP);
		break;
	case PF_REASON_NO_MAPPING:
		observation.ip = observation.capture.regs.value[PF_RIP] = traced.region.end;
		break;
	case PF_REASON_NO_CFI:
		observation.ip = observation.capture.regs.value[PF_RIP] = address_of("without_cfi");
		break;
	default:
		if (obstacles[_i] == PF_REASON_JIT_CODE)
			unreadable.kind = PF_REGION_ANONYMOUS;
		observation.space = &without_code;
	}

	struct pf_judgement judgement = judge(&observation);

	ck_assert_str_eq(pf_reason_name(judgement.reason), pf_reason_name(obstacles[_i]));
	ck_assert_int_eq(judgement.mark, PF_MARK_NONE);
}
END_TEST

static const struct {
	const char *sampled;
	int32_t net_calls;
} shadow_moves[] = { { "push_register", 0 }, { "direct_call", 1 }, { "leaf_ret", -1 } };

START_TEST(calls_made_in_the_skid_are_counted)
{
	const struct moment *sampled = moment_at(shadow_moves[_i].sampled);
	struct pf_observation observation = observe(&pebs, sampled, sampled + 1);

	start_engine(&pebs, &defaults);
	ck_assert_int_eq(judge(&observation).stack.net_calls, shadow_moves[_i].net_calls);
}
END_TEST

START_TEST(rebuilt_dump_fits_and_ends_in_zeros)
{
	const struct moment *sampled = moment_at(one_step[_i].sampled);
	struct pf_observation observation = observe(&pebs, sampled, sampled + 1);
	uint8_t dump[TRACED_DUMP_SIZE + 1];
	struct pf_capture rebuilt;

	/* A full dump has no room for what a pop or a return took away. */
	if (_i % 2)
		observation.capture.dump_room = observation.capture.dump_len;
	start_engine(&pebs, &defaults);

	struct pf_judgement judgement = judge(&observation);
	uint32_t room = observation.capture.dump_room;

	if (judgement.mark == PF_MARK_NONE)
		return;
	memset(dump, 0xff, sizeof(dump));
	ck_assert(
		pf_rebuild(&traced.space, &observation.capture, &judgement.stack, dump, &rebuilt));
	ck_assert(rebuilt.dump_len <= room && dump[room] == 0xff);
	ck_assert_uint_eq(rebuilt.regs.known, observation.capture.regs.known);
	for (uint32_t i = rebuilt.dump_len; i < room; i++)
		if (dump[i])
			ck_abort_msg("%s: byte %u is not zero", one_step[_i].sampled, i);
}
END_TEST

int main(void)
{
	TCase *tcase = tcase_create("judging");

	tcase_add_checked_fixture(tcase, traced_set_up, tear_down);
	ADD_TABLE_TEST(tcase, one_step_is_undone, one_step);
	tcase_add_test(tcase, jump_of_a_plt_stub_is_sound);
	ADD_TABLE_TEST(tcase, precise_1_has_no_step_to_undo, without_skid);
	ADD_TABLE_TEST(tcase, long_skid_is_inferred, long_skids);
	ADD_TABLE_TEST(tcase, fixed_ibs_is_left_alone, long_skids);
	ADD_TABLE_TEST(tcase, fixed_ibs_is_realigned_on_request, long_skids);
	ADD_TABLE_TEST(tcase, samples_decide_the_regime, regimes);
	tcase_add_loop_test(tcase, cut_removes_a_false_caller_that_keep_leaves, 0, 2);
	ADD_TABLE_TEST(tcase, obstacle_leaves_the_sample_alone, obstacles);
	ADD_TABLE_TEST(tcase, calls_made_in_the_skid_are_counted, shadow_moves);
	ADD_TABLE_TEST(tcase, rebuilt_dump_fits_and_ends_in_zeros, one_step);
	return run_tests("engine", tcase);
}
