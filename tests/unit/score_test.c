/* Each term of the score, for stacks and queries that are put together by hand. */
#include "model/score.h"

#include <math.h>

#include "code/point.h"
#include "learn/gather.h"
#include "learn/learner.h"
#include "model/address.h"
#include "search/dump.h"
#include "support.h"
#include "traced.h"

#define CLOSE 0.01F

static struct pf_parameters parameters;
static struct pf_learner learner;
static struct pf_inquiry *inquiry;
static struct pf_observation observation;
static uint8_t dump[TRACED_DUMP_SIZE];

static void set_up(void)
{
	traced_set_up();
	parameters = pf_fitted;
	pf_learner_init(&learner, &parameters, false);
	expect_ok(pf_learner_add_event(&learner,
				       &(struct pf_event_traits){ .source = PF_SOURCE_IBS_OP }));
	inquiry = pf_inquiry_create();
}

static void tear_down(void)
{
	pf_inquiry_destroy(inquiry);
	pf_learner_deinit(&learner);
	traced_tear_down();
}

static const struct pf_call *call_before(const char *label)
{
	return pf_point_call(pf_point_at(traced.object, vaddr_of(label) - 1));
}

static void see(const char *after_call, const char *callee, int times)
{
	while (times--)
		pf_evidence_add_seen(learner.sealed, &parameters, call_before(after_call),
				     pf_function_at(traced.object, vaddr_of(callee)), 0);
}

static void observe(const char *sampled, const char *captured)
{
	observation = (struct pf_observation){ .ip = address_of(sampled),
					       .capture = capture_of(moment_at(captured)),
					       .space = &traced.space };
	observation.capture.dump = memcpy(dump, observation.capture.dump, sizeof(dump));
}

static struct pf_query *ask(void)
{
	struct pf_query *query = &inquiry->query;

	ck_assert(pf_learner_open(&learner, &observation, inquiry) && pf_inquiry_begin(inquiry) &&
		  pf_leaf_find_block(&inquiry->leaf));
	inquiry->recorded = (struct pf_recorded){ .backtrace = &inquiry->unwound };
	*query = (struct pf_query){ .observation = &observation,
				    .leaf = &inquiry->leaf,
				    .recorded = &inquiry->recorded,
				    .mixture = { 0, 1, 0, 0 },
				    .reads_traces = true };
	query->leaf_cfa = pf_cfa_by_address(&observation, &inquiry->leaf);
	pf_find_anchors_in_dump(&inquiry->model, UINT32_MAX, query);
	pf_query_prepare(&inquiry->model, query);
	return query;
}

/* The leaf, under the call `lost` unless that is NULL, under the anchor. Both are labels. */
static struct pf_score score(struct pf_query *query, const char *lost, const char *anchor)
{
	const struct pf_returned leaf = pf_returned_leaf(query->leaf->function);
	struct pf_hypothesis stack = { lost ? &leaf : NULL, lost ? call_before(lost) : NULL, 0 };
	struct pf_score found;
	float sum = 0;

	while (query->anchors.items[stack.anchor].to.address != address_of(anchor))
		ck_assert_int_lt(++stack.anchor, query->anchors.count);

	float total = pf_score(&inquiry->model, query, &stack, &found);

	for (size_t i = 0; i < PF_TERM_COUNT; i++)
		sum += found.terms[i];
	ck_assert(total == sum);
	return found;
}

START_TEST(calls_are_as_likely_as_they_were_often_seen)
{
	see("after_leaf", "leaf_entry", 3);
	see("after_pointed_to", "leaf_entry", 1);
	see("after_arithmetic", "arithmetic_entry", 2);
	pf_evidence_seal(learner.sealed, &parameters);
	observe("plain", "add_rsp");
	ck_assert_float_eq_tol(
		score(ask(), "after_leaf", "after_arithmetic").terms[PF_TERM_CALLS],
		logf(3 / (4 + parameters.unseen_total) * 2 / (2 + parameters.unseen_total)), CLOSE);
}
END_TEST

START_TEST(call_that_the_code_cannot_make_is_all_but_ruled_out)
{
	observe("plain", "arithmetic_ret");
	ck_assert_float_lt(score(ask(), NULL, "after_arithmetic").terms[PF_TERM_CALLS],
			   logf(parameters.impossible_call));
}
END_TEST

/* Two instructions of the leaf run, and the skid stops before the caller has freed its frame. */
START_TEST(path_is_as_likely_as_a_skid_of_its_length)
{
	const float goes_on = PF_LANE_MEANS[1] / (PF_LANE_MEANS[1] + 1);

	observe("plain", "add_rsp");
	ck_assert_float_eq_tol(score(ask(), "after_leaf", "after_arithmetic").terms[PF_TERM_PATHS],
			       logf(goes_on * goes_on * (1 - goes_on)), CLOSE);
}
END_TEST

/* It is in a hole of the live frame, and no return address lies where its caller's would. */
START_TEST(slot_that_leads_nowhere_is_stale)
{
	observe("plain", "add_rsp");
	pf_store_u64(dump + PF_WORD, address_of("after_leaf"));

	struct pf_query *query = ask();

	ck_assert_float_eq(score(query, "after_leaf", "after_arithmetic").terms[PF_TERM_SLOTS], 0);
	ck_assert_float_lt(score(query, NULL, "after_leaf").terms[PF_TERM_SLOTS],
			   logf(parameters.dead_end));
}
END_TEST

/* The instruction before the stop has put a function's address in RAX. */
START_TEST(registers_speak_for_the_stop_that_left_them)
{
	observe("calling_pointer_entry", "indirect_call");
	ck_assert_float_gt(score(ask(), NULL, "after_calling_pointer").terms[PF_TERM_REGISTERS],
			   0.1F);
	observation.capture.regs.value[PF_RAX]++;
	ck_assert_float_lt(score(ask(), NULL, "after_calling_pointer").terms[PF_TERM_REGISTERS],
			   -0.1F);
}
END_TEST

START_TEST(data_address_places_the_frame)
{
	observe("leaf_ret", "add_rsp");
	observation.data_address = moment_at("leaf_ret")->regs.value[PF_RSP];
	ck_assert_float_eq(score(ask(), "after_leaf", "after_arithmetic").terms[PF_TERM_ADDRESS],
			   0);
	observation.data_address -= 16;
	ck_assert_float_eq(score(ask(), "after_leaf", "after_arithmetic").terms[PF_TERM_ADDRESS],
			   logf(parameters.against_address));
}
END_TEST

START_TEST(branch_target_names_the_caller)
{
	observe("leaf_ret", "add_rsp");

	struct pf_query *query = ask();

	query->return_address = address_of("after_leaf");
	ck_assert_float_eq(score(query, "after_leaf", "after_arithmetic").terms[PF_TERM_ADDRESS],
			   0);
	query->return_address = address_of("after_pointed_to");
	ck_assert_float_eq(score(query, "after_leaf", "after_arithmetic").terms[PF_TERM_ADDRESS],
			   logf(parameters.against_address));
}
END_TEST

int main(void)
{
	TCase *tcase = tcase_create("terms");

	tcase_add_checked_fixture(tcase, set_up, tear_down);
	tcase_add_test(tcase, calls_are_as_likely_as_they_were_often_seen);
	tcase_add_test(tcase, call_that_the_code_cannot_make_is_all_but_ruled_out);
	tcase_add_test(tcase, path_is_as_likely_as_a_skid_of_its_length);
	tcase_add_test(tcase, slot_that_leads_nowhere_is_stale);
	tcase_add_test(tcase, registers_speak_for_the_stop_that_left_them);
	tcase_add_test(tcase, data_address_places_the_frame);
	tcase_add_test(tcase, branch_target_names_the_caller);
	return run_tests("score", tcase);
}
