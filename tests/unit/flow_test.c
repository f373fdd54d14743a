#include "code/flow.h"

#include "code/point.h"
#include "support.h"
#include "traced.h"

static struct pf_function *function_at(const char *label)
{
	struct pf_function *function = pf_function_at(traced.object, vaddr_of(label));

	ck_assert_msg(function, "no function covers %s", label);
	return function;
}

static const struct pf_flow_block *block_at(const char *label)
{
	const struct pf_flow_block *block =
		pf_position_at(function_at(label), vaddr_of(label)).block;

	ck_assert_msg(block, "no block holds %s", label);
	return block;
}

static const struct {
	const char *label;
	struct pf_frame_state state;
} states[] = {
	{ "push_register", { 8, PF_RBP_CALLERS } },
	{ "pop_scratch", { 32, PF_RBP_CALLERS } },
	{ "pushes_ret", { 8, PF_RBP_CALLERS } },
	{ "direct_call", { 64, PF_RBP_CALLERS } },
	{ "sub_under_rbp", { 16, 16 } },
	{ "align_under_rbp", { 48, 16 } }, /* the CFI gives no size here */
	{ "rsp_from_rbp", { PF_DEPTH_UNKNOWN, 16 } },
	{ "pop_rbp", { 16, 16 } },
	{ "after_pop_rbp", { 8, PF_RBP_CALLERS } },
	{ "entered", { 40, 16 } },
	{ "restore_rbp", { 16, PF_RBP_OTHER } },
	{ "stale_pop", { 16, PF_RBP_CALLERS } }, /* the CFI says 48 */
	{ "stale_ret", { 8, PF_RBP_CALLERS } },
	{ "case2", { 16, PF_RBP_CALLERS } },
	{ "cold_jump", { 16, PF_RBP_CALLERS } }, /* a cold part starts inside a frame */
};

START_TEST(frame_state)
{
	struct pf_function *function = function_at(states[_i].label);
	struct pf_frame_state state = *pf_state_at(function, vaddr_of(states[_i].label));

	ck_assert_msg(state.depth == states[_i].state.depth && state.rbp == states[_i].state.rbp,
		      "%s: depth %d, rbp %d", states[_i].label, state.depth, state.rbp);
	ck_assert_msg(!function->flow, "a frame's state has cost a flow graph");
	ck_assert_int_eq(pf_block_state(function, block_at(states[_i].label))->depth, state.depth);
	ck_assert_int_eq(pf_block_state(function, block_at(states[_i].label))->rbp, state.rbp);
}
END_TEST

START_TEST(jump_table_leads_to_its_cases_alone)
{
	const struct pf_flow *flow = pf_function_flow(function_at("table_jump"));
	const struct pf_flow_block *jump = block_at("table_jump");
	const char *const cases[] = { "case0", "case1", "case2" };

	ck_assert_uint_eq(jump->edge_count, 1);
	ck_assert_uint_lt(flow->edges[jump->first_edge], flow->block_count);

	const struct pf_flow_block *hub = &flow->blocks[flow->edges[jump->first_edge]];
	unsigned reached = 0;

	ck_assert_uint_eq(hub->edge_count, PF_ARRAY_SIZE(cases));
	for (size_t edge = 0; edge < hub->edge_count; edge++)
		for (size_t i = 0; i < PF_ARRAY_SIZE(cases); i++)
			if (flow->blocks + flow->edges[hub->first_edge + edge] ==
			    block_at(cases[i]))
				reached |= 1U << i;
	ck_assert_uint_eq(reached, 7);
}
END_TEST

static const struct {
	const char *from, *to;
} departures[] = {
	{ "tail_jump", "tail_called_entry" },
	{ "case1", "switching_cold_entry" },
};

START_TEST(jump_out_of_the_function)
{
	struct pf_function *function = function_at(departures[_i].from);
	const struct pf_summary *summary = pf_function_summary(function);

	ck_assert_uint_eq(summary->departure_count, 1);
	ck_assert_uint_eq(summary->departures[0].target.vaddr, vaddr_of(departures[_i].to));
	ck_assert_ptr_eq(
		pf_position_at(function, function->start + summary->departures[0].offset).block,
		block_at(departures[_i].from));
}
END_TEST

START_TEST(call_is_found_by_its_last_byte)
{
	uint64_t returns_to = vaddr_of("after_leaf");
	const struct pf_call *call = pf_point_call(pf_point_at(traced.object, returns_to - 1));

	ck_assert_ptr_nonnull(call);
	ck_assert_uint_eq(pf_call_return_vaddr(call), returns_to);
	ck_assert_uint_eq(call->target.vaddr, vaddr_of("leaf_entry"));
	ck_assert_int_eq(call->state.depth, 64);
	ck_assert_ptr_null(pf_point_call(pf_point_at(traced.object, returns_to - 2)));
	ck_assert_ptr_null(pf_point_call(pf_point_at(traced.object, returns_to)));
}
END_TEST

START_TEST(instruction_boundaries)
{
	for (size_t i = 0; i < traced.count; i++)
		ck_assert_int_eq(
			pf_object_boundary(traced.object, traced.moments[i].regs.value[PF_RIP] -
								  traced.region.bias),
			PF_BOUNDARY_START);
	ck_assert_int_eq(pf_object_boundary(traced.object, vaddr_of("sub_rsp") + 1),
			 PF_BOUNDARY_INSIDE);
	ck_assert_int_eq(pf_object_boundary(traced.object, vaddr_of("without_cfi")),
			 PF_BOUNDARY_UNKNOWN);
}
END_TEST

static const struct {
	const char *label;
	bool is_stack;
	enum pf_reg base;
	int64_t offset;
} accesses[] = {
	{ "push_register", true, PF_RSP, -8 }, { "pop_register", true, PF_RSP, 0 },
	{ "direct_call", true, PF_RSP, -8 },   { "leaf_ret", true, PF_RSP, 0 },
	{ "store_local", true, PF_RSP, 24 },   { "leave_frame", true, PF_RBP, 0 },
	{ "lea_rsp", false, PF_RSP, 0 },
};

START_TEST(stack_access)
{
	enum pf_reg base;
	int64_t offset;
	bool found = pf_insn_stack_access(traced.object, vaddr_of(accesses[_i].label),
					  PF_ACCESS_UNKNOWN, &base, &offset);

	ck_assert_msg(found == accesses[_i].is_stack && (!found || (base == accesses[_i].base &&
								    offset == accesses[_i].offset)),
		      "%s", accesses[_i].label);
}
END_TEST

START_TEST(kind_of_access_tells_the_two_of_a_call_apart)
{
	uint64_t call = vaddr_of("call_through_slot");
	enum pf_reg base;
	int64_t offset;

	ck_assert(!pf_insn_stack_access(traced.object, call, PF_ACCESS_UNKNOWN, &base, &offset));
	ck_assert(!pf_insn_stack_access(traced.object, call, PF_ACCESS_LOAD, &base, &offset));
	ck_assert(pf_insn_stack_access(traced.object, call, PF_ACCESS_STORE, &base, &offset));
	ck_assert(base == PF_RSP && offset == -8);
}
END_TEST

int main(void)
{
	TCase *tcase = tcase_create("control flow");

	tcase_add_checked_fixture(tcase, traced_set_up, traced_tear_down);
	ADD_TABLE_TEST(tcase, frame_state, states);
	tcase_add_test(tcase, jump_table_leads_to_its_cases_alone);
	ADD_TABLE_TEST(tcase, jump_out_of_the_function, departures);
	tcase_add_test(tcase, call_is_found_by_its_last_byte);
	tcase_add_test(tcase, instruction_boundaries);
	ADD_TABLE_TEST(tcase, stack_access, accesses);
	tcase_add_test(tcase, kind_of_access_tells_the_two_of_a_call_apart);
	return run_tests("flow", tcase);
}
