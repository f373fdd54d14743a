/* Gathers the clues that a sample has, and has its stack inferred. */
#include "base/array.h"
#include "repair/confidence.h"
#include "repair/decide.h"
#include "repair/judge.h"
#include "repair/one_step.h"
#include "repair/parameters.h"
#include "unwind/step.h"

#define BRANCH_ENTRY_SIZE 24
#define MAX_BRANCHES_READ 32
#define MAX_STACK_DISTANCE (UINT64_C(1) << 20)

/* After a ret, the recorded stack can only agree with itself by chance. */
static const struct pf_recorded *assess_recorded(struct pf_worker *worker,
						 const struct pf_observation *observation)
{
	const struct pf_backtrace *recorded = &worker->recorded;
	size_t disagreeing = 2;

	if (!worker->clues.leaf_returned && recorded->count > 1 &&
	    pf_backtrace_is_complete(recorded))
		disagreeing = pf_disagreeing_calls(worker->model.scope, observation->space,
						   recorded, disagreeing);
	worker->assessed = (struct pf_recorded){ recorded, disagreeing == 0, disagreeing <= 1 };
	return &worker->assessed;
}

void pf_judge_by_inference(struct pf_worker *worker, const struct pf_observation *observation,
			   enum pf_skid_kind kind, struct pf_judgement *ret)
{
	struct pf_inference *inference = &worker->inference;
	bool is_long = kind != PF_SKID_ONE_STEP && !worker->clues.is_end_unseen;
	bool has_time = !worker->is_learning || worker->engine->lesson_size <= PF_SMALL_LESSON;
	struct pf_engine *engine = worker->engine;

	pf_worker_need_derived(worker);
	worker->model.kind = kind;
	worker->clues.mixture = worker->event->mixture;
	worker->has_inference = true;
	inference->model = &worker->model;
	inference->observation = observation;
	inference->leaf = &worker->leaf;
	inference->clues = &worker->clues;
	inference->recorded = assess_recorded(worker, observation);
	/* PEBS takes the flags from its record, even when the registers are from the interrupt. */
	pf_trace_odds_init(&worker->traces, observation,
			   pf_source_is_ibs(worker->event->traits.source) ? observation->rflags
									  : 0);
	if (kind == PF_SKID_ONE_STEP)
		worker->clues.traces = &worker->traces;
	pf_infer(inference);

	/* The true stack was not found. The nearest one still has most of its callers. */
	bool is_against_address = is_long && !worker->is_learning && !inference->class_count &&
				  worker->clues.leaf_cfa;

	if (is_against_address) {
		worker->clues.leaf_cfa = 0;
		pf_infer(inference);
	}
	if (is_long && !worker->clues.end && has_time && inference->class_count > 1 &&
	    inference->classes[0].probability < PF_TRACE_BELOW) {
		worker->clues.traces = &worker->traces;
		pf_infer_again(inference);
	}
	if (is_long && !worker->is_learning && inference->class_count)
		pf_calibrate(inference);
	for (size_t i = 0; is_against_address && i < inference->class_count; i++)
		inference->classes[i].probability *= PF_AGAINST_ADDRESS;

	struct pf_policy policy = {
		.min_confidence = engine->options.min_confidence,
		.broken = engine->options.broken,
		.was_passed = pf_worker_was_passed(worker),
		.balance = &engine->review.balance,
		.shares = &engine->review.shares,
	};

	if (policy.min_confidence < 0)
		policy.min_confidence = is_long ? PF_LONG_SKID_CONFIDENCE : PF_ONE_STEP_CONFIDENCE;
	pf_ballot_of(inference, policy.min_confidence, &worker->ballot);
	/* The lesson wants the probabilities, and what a verdict reads is still being counted. */
	if (worker->is_studying)
		ret->reason = PF_REASON_AMBIGUOUS;
	else
		pf_decide(inference, &worker->ballot, &policy, ret);
}

uint64_t pf_branch_target(const struct pf_observation *observation)
{
	for (size_t i = 0; i < PF_MIN(observation->branch_count, MAX_BRANCHES_READ); i++)
		if (pf_load_u64(observation->branches + i * BRANCH_ENTRY_SIZE) == observation->ip)
			return pf_load_u64(observation->branches + i * BRANCH_ENTRY_SIZE + PF_WORD);
	return 0;
}

/* IBS gives the address of the tagged load or store; if that is on the stack, it places the frame.
 */
static uint64_t cfa_by_data_address(const struct pf_observation *observation,
				    const struct pf_leaf *leaf)
{
	uint64_t distance = observation->data_address - observation->capture.regs.value[PF_RSP];
	enum pf_reg base;
	int64_t offset;

	if (distance + MAX_STACK_DISTANCE > 2 * MAX_STACK_DISTANCE ||
	    !pf_insn_stack_access(leaf->function->object, leaf->vaddr, &base, &offset))
		return 0;

	int32_t below_cfa = base == PF_RSP ? leaf->block->state.depth : leaf->block->state.rbp;

	return below_cfa > 0 ? observation->data_address - (uint64_t)offset + (uint64_t)below_cfa
			     : 0;
}

/* That the skid lasts up to this offset in the leaf's function, if all between is run. */
static float chance_of_passing(const struct pf_worker *worker, uint32_t end)
{
	const struct pf_flow *flow = pf_function_flow(worker->leaf.function);
	uint32_t count = 0;

	for (uint64_t at = worker->leaf.vaddr - worker->leaf.function->start; at < end; at++)
		count += pf_flow_starts_at(flow, at);
	return count ? pf_lanes_sum(worker->event->mixture * pf_skid_lasts(count)) : 0;
}

/* True if the skid most likely passed a switch of stacks, and the sample is judged by that. */
static bool judge_near_switch(struct pf_worker *worker, const struct pf_observation *observation,
			      struct pf_judgement *ret)
{
	const struct pf_flow *flow = pf_function_flow(worker->leaf.function);
	float switched = chance_of_passing(worker, flow->switch_end);

	if (switched < 0.5F)
		return false;
	if (!assess_recorded(worker, observation)->is_coherent) {
		pf_judge_switched(worker, observation, ret);
		return true;
	}
	/* It ended in this function, on one stack or the other. */
	ret->inferred = true;
	ret->confidence = (1 - switched) / (1 - chance_of_passing(worker, flow->decoded_size));
	pf_judge_sound(&worker->recorded, ret);
	return true;
}

void pf_judge_long_skid(struct pf_worker *worker, const struct pf_observation *observation,
			struct pf_judgement *ret)
{
	const struct pf_leaf *leaf = &worker->leaf;
	enum pf_source source = worker->event->traits.source;

	if (!pf_leaf_find_block(&worker->leaf)) {
		ret->reason = PF_REASON_UNDECODABLE;
		return;
	}
	/* These frames have no return address to look for. */
	if (pf_row_is_root(leaf->row) || leaf->row->is_signal) {
		ret->reason = PF_REASON_NO_EXPLANATION;
		if (pf_row_is_root(leaf->row))
			pf_judge_sound(&worker->recorded, ret);
		return;
	}
	if (judge_near_switch(worker, observation, ret))
		return;
	if (source == PF_SOURCE_IBS_OP)
		worker->clues.leaf_cfa = cfa_by_data_address(observation, leaf);
	if (!pf_source_is_ibs(source) && observation->exact_ip &&
	    leaf->insn.transfer == PF_TRANSFER_RETURN) {
		worker->clues.leaf_returned = true;
		worker->clues.return_address = pf_branch_target(observation);
	}
	pf_judge_by_inference(worker, observation, PF_SKID_LONG, ret);
}

void pf_judge_realigned(struct pf_worker *worker, const struct pf_observation *observation,
			struct pf_judgement *ret)
{
	struct pf_observation at_end = *observation;
	struct pf_deduction end;

	at_end.ip = observation->capture.regs.value[PF_RIP];
	if (pf_leaf_find(&at_end, &worker->end) != PF_REASON_SOUND) {
		pf_judge_unreadable(worker->end.region, ret);
		return;
	}
	pf_deduce_before(worker->model.scope, &at_end, &worker->end, &end);

	/* A stub is looked through, so it is no place for a skid to end. */
	bool is_known = end.fit >= PF_FIT_UNTESTED && !end.is_root &&
			pf_leaf_find_block(&worker->end) && !worker->end.function->is_stub &&
			pf_has_reg(&end.caller, PF_RSP);

	if (is_known) {
		worker->clues.end = &worker->end;
		worker->clues.end_cfa = end.caller.value[PF_RSP];
	}
	pf_judge_long_skid(worker, observation, ret);
}
