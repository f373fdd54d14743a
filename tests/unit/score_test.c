/* Each term of the score, for stacks and queries that are put together by hand. */
#include "model/score.h"

#include <math.h>

#include "code/point.h"
#include "learn/gather.h"
#include "learn/learner.h"
#include "model/address.h"
#include "model/frame_paths.h"
#include "model/sites.h"
#include "search/dump.h"
#include "support.h"
#include "traced.h"

#define CLOSE 0.01F

static struct pf_parameters parameters;
static struct pf_learner learner;
static struct pf_context *context;
static struct pf_observation observation;
static uint8_t dump[TRACED_DUMP_SIZE];

static void set_up(void)
{
	traced_set_up();
	parameters = pf_fitted;
	expect_ok(pf_learner_init(&learner, &parameters, false));
	expect_ok(pf_learner_add_event(&learner,
				       &(struct pf_event_traits){ .source = PF_SOURCE_IBS_OP }));
	context = pf_context_create();
}

static void tear_down(void)
{
	pf_context_destroy(context);
	pf_learner_deinit(&learner);
	traced_tear_down();
}

static const struct pf_call *call_before(const char *label)
{
	return pf_point_call(pf_point_at(traced.object, vaddr_of(label) - 1));
}

static void see(const char *after_call, const char *callee, int times)
{
	pf_counts_add_seen(learner.counts, call_before(after_call),
			   pf_function_at(traced.object, vaddr_of(callee)), (float)times);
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
	struct pf_query *query = &context->answer.query;
	struct pf_late_sample *sample = &context->sample;

	ck_assert(pf_learner_open(&learner, &observation, context) && pf_late_sample_read(sample));
	*query = (struct pf_query){ .kind = PF_QUERY_SKID,
				    .observation = &observation,
				    .leaf = &sample->leaf,
				    .recorded.backtrace = &sample->unwound,
				    .mixture = { 0, 1, 0, 0 } };
	query->leaf_cfa = pf_cfa_by_address(&observation, &sample->leaf);
	pf_find_anchors_in_dump(&context->model, true, query);
	pf_query_complete(&context->model, query);
	return query;
}

/* The leaf, under the call `lost` unless that is NULL, under the anchor. Both are labels. */
static struct pf_score score(const struct pf_query *query, const char *lost, const char *anchor)
{
	const struct pf_lost leaf = pf_lost_leaf(query->leaf->function);
	struct pf_hypothesis stack = { lost ? &leaf : NULL, lost ? call_before(lost) : NULL, 0, 0 };
	struct pf_score found;
	float sum = 0;

	while (query->anchors.items[stack.anchor].to.address != address_of(anchor))
		ck_assert_int_lt(++stack.anchor, query->anchors.count);
	stack.innermost = stack.anchor;

	float total = pf_score(&context->model, query, &stack, &found);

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
	pf_counts_seal(learner.counts, &parameters);
	observe("plain", "add_rsp");
	ck_assert_float_eq_tol(
		score(ask(), "after_leaf", "after_arithmetic").terms[PF_TERM_CALLS],
		logf(3 / (4 + parameters.unseen_total) * 2 / (2 + parameters.unseen_total)), CLOSE);
}
END_TEST

static float turnover(const char *after_call, const char *callee)
{
	return pf_counts_edge(learner.counts, call_before(after_call),
			      pf_function_at(traced.object, vaddr_of(callee)))
		->turnover;
}

/* Nine times the samples count as three times the returns, unless the callee's length is fixed. */
START_TEST(usual_calls_share_their_returns_more_evenly)
{
	see("after_leaf", "calling_pointer_entry", 100);
	see("after_pointed_to", "calling_pointer_entry", 900);
	see("after_arithmetic", "calling_pointer_entry", 2);
	see("after_leaf", "leaf_entry", 100);
	see("after_pointed_to", "leaf_entry", 900);
	pf_counts_seal(learner.counts, &parameters);
	ck_assert_float_eq_tol(turnover("after_leaf", "calling_pointer_entry"), 0.25F / 0.1F,
			       CLOSE);
	ck_assert_float_eq(turnover("after_arithmetic", "calling_pointer_entry"), 1);
	ck_assert_float_eq(turnover("after_leaf", "leaf_entry"), 1);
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

START_TEST(rbp_and_rsp_measure_a_frame_that_ends_past_the_dump)
{
	const struct pf_model model = { .parameters = &parameters };
	const struct pf_frame_state state = { .depth = 12064, .rbp = 16 };
	struct pf_stop stop = { .depth = 8200, .has_rbp = true, .is_at_least = true };

	stop.rbp = stop.depth - (state.depth - state.rbp);
	ck_assert_float_eq(pf_stop_fit(&model, state, &stop), 1);
	stop.rbp -= 16;
	ck_assert_float_eq(pf_stop_fit(&model, state, &stop), parameters.rbp_mismatch);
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

static bool is_same_stack(const struct pf_hypothesis *a, const struct pf_hypothesis *b)
{
	const struct pf_lost *left = a->returned;
	const struct pf_lost *right = b->returned;

	while (left && right && left->call == right->call) {
		left = left->below;
		right = right->below;
	}
	return !left && !right && a->call == b->call && a->anchor == b->anchor &&
	       a->innermost == b->innermost;
}

/* Returns how many stacks the two have in common. */
static size_t expect_same_scores(const struct pf_candidates *some,
				 const struct pf_candidates *others)
{
	size_t count = 0;

	for (const struct pf_candidate *a = some->items; a < some->items + some->count; a++) {
		for (const struct pf_candidate *b = others->items;
		     b < others->items + others->count; b++) {
			if (!is_same_stack(&a->stack, &b->stack))
				continue;
			for (size_t term = 0; term < PF_TERM_COUNT; term++)
				ck_assert(a->score.terms[term] == b->score.terms[term]);
			count++;
		}
	}
	return count;
}

/* Every instruction that ran, with each length of skid. A search starts with nothing worked out. */
START_TEST(stack_scores_the_same_under_every_cut_off)
{
	static struct pf_candidates found[PF_BREADTHS];
	static struct pf_learner others[PF_BREADTHS];
	size_t compared = 0;
	size_t only_wider = 0;

	for (size_t i = 0; i < PF_BREADTHS; i++)
		expect_ok(pf_learner_init(&others[i], &parameters, false));
	for (size_t at = 0; at + (size_t)_i < traced.count; at++) {
		observation = (struct pf_observation){ .ip = traced.moments[at].regs.value[PF_RIP],
						       .capture = capture_of(
							       &traced.moments[at + (size_t)_i]),
						       .space = &traced.space };
		if (!pf_leaf_find(&traced.space, observation.ip, &context->sample.leaf))
			continue;
		for (enum pf_breadth breadth = 0; breadth < PF_BREADTHS; breadth++) {
			const struct pf_query *query = ask();

			context->model.derived = &others[breadth].derived;
			pf_propose(&context->model, query, breadth, &found[breadth]);
			for (size_t i = 0; i < found[breadth].count; i++)
				pf_score_add_registers(&context->model, query,
						       &found[breadth].items[i].stack,
						       &found[breadth].items[i].score);
		}

		size_t common =
			expect_same_scores(&found[PF_FIRST_SEARCH], &found[PF_WIDEST_SEARCH]);

		compared += common +
			    expect_same_scores(&found[PF_WIDE_SEARCH], &found[PF_WIDEST_SEARCH]);
		only_wider += found[PF_WIDEST_SEARCH].count - common;
	}
	ck_assert_uint_gt(compared, traced.count);
	ck_assert_msg(only_wider > 0 || _i < 8, "the cut-offs made no difference to test");
	for (size_t i = 0; i < PF_BREADTHS; i++)
		pf_learner_deinit(&others[i]);
}
END_TEST

int main(void)
{
	TCase *tcase = tcase_create("terms");

	tcase_add_checked_fixture(tcase, set_up, tear_down);
	tcase_add_test(tcase, calls_are_as_likely_as_they_were_often_seen);
	tcase_add_test(tcase, usual_calls_share_their_returns_more_evenly);
	tcase_add_test(tcase, call_that_the_code_cannot_make_is_all_but_ruled_out);
	tcase_add_test(tcase, path_is_as_likely_as_a_skid_of_its_length);
	tcase_add_test(tcase, slot_that_leads_nowhere_is_stale);
	tcase_add_test(tcase, registers_speak_for_the_stop_that_left_them);
	tcase_add_test(tcase, rbp_and_rsp_measure_a_frame_that_ends_past_the_dump);
	tcase_add_test(tcase, data_address_places_the_frame);
	tcase_add_test(tcase, branch_target_names_the_caller);
	tcase_add_loop_test(tcase, stack_scores_the_same_under_every_cut_off, 1, 24);
	return run_tests("score", tcase);
}
