/* Chooses, for each sample, between leaving it, deducing its stack and inferring it. */
#include "base/array.h"
#include "repair/confidence.h"
#include "repair/decide.h"
#include "repair/one_step.h"
#include "repair/parameters.h"
#include "repair/worker.h"
#include "unwind/step.h"

#define BRANCH_ENTRY_SIZE 24
#define MAX_BRANCHES_READ 32
#define FRAMES_IN_DOUBT 6
#define MAX_STACK_DISTANCE (UINT64_C(1) << 20)

bool pf_has_stack(const struct pf_observation *observation, enum pf_reason *ret)
{
	const struct pf_capture *capture = &observation->capture;

	if (capture->dump_len < PF_WORD || !capture->regs.known)
		*ret = PF_REASON_NO_STACK;
	else if (!pf_has_reg(&capture->regs, PF_RIP) || !pf_has_reg(&capture->regs, PF_RSP))
		*ret = PF_REASON_MISSING_REGISTER;
	else
		return true;
	return false;
}

static bool was_passed(const struct pf_worker *worker)
{
	return pf_evidence_is_marked(worker->model.evidence, worker->leaf.function->object);
}

static void infer(struct pf_worker *worker, const struct pf_observation *observation,
		  enum pf_skid_kind kind, struct pf_judgement *ret)
{
	struct pf_inference *inference = &worker->inference;

	pf_worker_need_derived(worker);
	worker->model.kind = kind;
	worker->clues.mixture = worker->event->mixture;
	worker->has_inference = true;
	inference->model = &worker->model;
	inference->observation = observation;
	inference->leaf = &worker->leaf;
	inference->clues = &worker->clues;
	pf_trace_odds_init(&worker->traces, observation);
	if (kind == PF_SKID_ONE_STEP)
		worker->clues.traces = &worker->traces;
	pf_infer(inference);
	if (kind == PF_SKID_LONG && !worker->clues.is_end_unseen && !worker->is_studying &&
	    inference->class_count > 1 && inference->classes[0].probability < PF_TRACE_BELOW) {
		worker->clues.traces = &worker->traces;
		worker->model.kind = PF_SKID_LONG_BY_BLOCK;
		pf_infer(inference);
	}
	if (kind != PF_SKID_ONE_STEP && !worker->clues.is_end_unseen && !worker->is_studying &&
	    inference->class_count)
		pf_calibrate(inference);
	pf_decide(inference,
		  &(struct pf_stakes){ &worker->engine->options, &worker->recorded,
				       was_passed(worker) },
		  ret);
}

/* Where the sampled ret went, if the branch stack has it. */
static uint64_t branch_target(const struct pf_observation *observation)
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

static void judge_long_skid(struct pf_worker *worker, const struct pf_observation *observation,
			    enum pf_skid_kind kind, struct pf_judgement *ret)
{
	const struct pf_leaf *leaf = &worker->leaf;
	enum pf_source source = worker->event->traits.source;

	if (!leaf->block) {
		ret->reason = PF_REASON_UNDECODABLE;
		return;
	}
	/* These frames have no return address to look for. */
	if (pf_row_is_root(leaf->row) || leaf->row->is_signal) {
		ret->reason =
			pf_row_is_root(leaf->row) ? PF_REASON_SOUND : PF_REASON_NO_EXPLANATION;
		return;
	}
	if (source == PF_SOURCE_IBS_OP)
		worker->clues.leaf_cfa = cfa_by_data_address(observation, leaf);
	if (!pf_source_is_ibs(source) && observation->exact_ip &&
	    leaf->insn.transfer == PF_TRANSFER_RETURN) {
		worker->clues.leaf_returned = true;
		worker->clues.return_address = branch_target(observation);
	}
	infer(worker, observation, kind, ret);
}

static void judge_realigned(struct pf_worker *worker, const struct pf_observation *observation,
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
	bool is_known = end.fit >= PF_FIT_UNTESTED && !end.is_root && worker->end.block &&
			!worker->end.function->is_stub && pf_has_reg(&end.caller, PF_RSP);

	if (is_known) {
		worker->clues.end = &worker->end;
		worker->clues.end_cfa = end.caller.value[PF_RSP];
	}
	judge_long_skid(worker, observation, is_known ? PF_SKID_LONG_BY_BLOCK : PF_SKID_LONG, ret);
}

static bool has_same_callers(const struct pf_backtrace *recorded,
			     const struct pf_backtrace *deduced)
{
	if (recorded->count != deduced->count + 1)
		return false;
	for (size_t i = 0; i < deduced->count; i++)
		if (recorded->frames[i + 1].pc != deduced->frames[i].pc)
			return false;
	return true;
}

static bool is_same_frame(const struct pf_backtrace *recorded, const struct pf_registers *caller)
{
	return recorded->count > 1 && recorded->frames[1].sp == caller->value[PF_RSP] &&
	       recorded->frames[1].pc == caller->value[PF_RIP];
}

static bool unwinds_as_deduced(struct pf_worker *worker, const struct pf_observation *observation,
			       const struct pf_deduction *deduction)
{
	const struct pf_backtrace *recorded = &worker->recorded;

	if (!pf_has_reg(&deduction->caller, PF_RIP) || deduction->is_root)
		return recorded->count == 1 || !pf_has_reg(&deduction->caller, PF_RSP);
	if (worker->leaf.row->is_signal ||
	    (is_same_frame(recorded, &deduction->caller) && recorded->end == PF_END_ROOT &&
	     !pf_leaf_moves_frame(&worker->leaf) && !deduction->is_stale))
		return true;
	pf_unwind_from(observation->space, &observation->capture, &deduction->caller,
		       &worker->deduced);
	return has_same_callers(recorded, &worker->deduced);
}

static void apply_deduction(struct pf_worker *worker, const struct pf_observation *observation,
			    const struct pf_deduction *deduction, struct pf_judgement *ret)
{
	const struct pf_backtrace *recorded = &worker->recorded;

	if (!unwinds_as_deduced(worker, observation, deduction)) {
		ret->reason = pf_deduction_reason(&worker->leaf, deduction,
						  is_same_frame(recorded, &deduction->caller));
		ret->mark = PF_MARK_REPAIRED;
		ret->stack = (struct pf_stack){
			.count = 1,
			.frames[0] = { observation->ip, deduction->caller.value[PF_RSP] },
			.caller = deduction->caller,
			.net_calls = deduction->has_run ? pf_leaf_net_calls(&worker->leaf) : 0,
		};
	} else if (recorded->end == PF_END_MISSING && !recorded->has_rbp &&
		   pf_has_reg(&deduction->caller, PF_RBP)) {
		/* Whether the popped RBP is needed further up is for the missing object to say. */
		pf_judge_unreadable(
			pf_space_find(observation->space, recorded->frames[recorded->count - 1].pc),
			ret);
	} else {
		pf_judge_sound(recorded, ret);
	}
}

static void judge_return(struct pf_worker *worker, const struct pf_observation *observation,
			 bool is_stack_late, struct pf_judgement *ret)
{
	struct pf_deduction deduction;

	if (pf_deduce_signal_return(observation, &deduction)) {
		apply_deduction(worker, observation, &deduction, ret);
		return;
	}
	worker->clues.leaf_returned = true;
	worker->clues.return_address = branch_target(observation);
	worker->clues.is_end_unseen = is_stack_late;
	if (is_stack_late)
		worker->clues.leaf_cfa = observation->capture.regs.value[PF_RSP] -
					 (uint64_t)worker->leaf.insn.amount;
	infer(worker, observation, is_stack_late ? PF_SKID_LONG : PF_SKID_ONE_STEP, ret);
}

/* Whether a dump taken some instructions later cannot have changed the recorded callers. */
static bool is_beyond_doubt(const struct pf_worker *worker,
			    const struct pf_observation *observation,
			    const struct pf_deduction *deduction)
{
	const struct pf_backtrace *callers = &worker->deduced;

	if (deduction->fit != PF_FIT_CERTAIN)
		return deduction->fit == PF_FIT_UNTESTED;
	for (size_t i = 1; i < PF_MIN(callers->count, FRAMES_IN_DOUBT); i++)
		if (callers->frames[i - 1].point && callers->frames[i].is_return &&
		    pf_fit_of_return(worker->model.scope, observation->space, callers->frames[i].pc,
				     callers->frames[i - 1].point->function) < PF_FIT_UNTESTED)
			return false;
	return callers->end != PF_END_BROKEN;
}

static void judge_late_stack(struct pf_worker *worker, const struct pf_observation *observation,
			     const struct pf_deduction *deduction, struct pf_judgement *ret)
{
	if (deduction->fit == PF_FIT_CERTAIN)
		pf_unwind_from(observation->space, &observation->capture, &deduction->caller,
			       &worker->deduced);
	if (!is_beyond_doubt(worker, observation, deduction)) {
		worker->clues.leaf_cfa = deduction->caller.value[PF_RSP];
		worker->clues.is_end_unseen = true;
		infer(worker, observation, PF_SKID_LONG, ret);
		if (deduction->fit < PF_FIT_UNTESTED ||
		    (worker->inference.class_count && worker->inference.classes[0].bridge.call))
			return;
		*ret = (struct pf_judgement){ .confidence = 1 };
	}
	apply_deduction(worker, observation, deduction, ret);
}

/*
 * Neither before nor after the instruction does the stack lead to a call. This one sample may have
 * skidded further; or the code plays tricks with its stack, and nothing is known to be wrong.
 */
static void judge_misfit(struct pf_worker *worker, const struct pf_observation *observation,
			 struct pf_judgement *ret)
{
	if (worker->recorded.count == 1)
		judge_long_skid(worker, observation, PF_SKID_LONG, ret);
	if (ret->mark != PF_MARK_REPAIRED && pf_reason_verdict(ret->reason) != PF_UNCHECKED) {
		ret->reason = PF_REASON_NO_EXPLANATION;
		ret->mark = PF_MARK_NONE;
	}
}

static void judge_one_step(struct pf_worker *worker, const struct pf_observation *observation,
			   struct pf_judgement *ret)
{
	const struct pf_leaf *leaf = &worker->leaf;
	bool is_stack_late = worker->event->regime == PF_REGIME_LATE_STACK;
	struct pf_deduction after;
	struct pf_deduction before;

	if (was_passed(worker)) {
		pf_deduce_before(worker->model.scope, observation, leaf, &before);
		if (before.fit >= PF_FIT_POSSIBLE &&
		    is_same_frame(&worker->recorded, &before.caller) &&
		    worker->recorded.end != PF_END_REGISTER) {
			pf_judge_sound(&worker->recorded, ret);
			return;
		}
	}
	if (leaf->insn.len == 0) {
		ret->reason = PF_REASON_UNDECODABLE;
		return;
	}
	if (leaf->insn.transfer == PF_TRANSFER_RETURN) {
		judge_return(worker, observation, is_stack_late, ret);
		return;
	}
	pf_deduce_after(worker->model.scope, observation, leaf, &after);
	if (after.fit == PF_FIT_NO_REGISTER) {
		ret->reason = PF_REASON_MISSING_REGISTER;
		return;
	}
	if (is_stack_late) {
		judge_late_stack(worker, observation, &after, ret);
		return;
	}
	if (after.fit < PF_FIT_UNTESTED) {
		pf_deduce_before(worker->model.scope, observation, leaf, &before);
		if (before.fit > after.fit)
			after = before;
	}
	if (after.fit >= PF_FIT_OTHER_CALL)
		apply_deduction(worker, observation, &after, ret);
	else
		judge_misfit(worker, observation, ret);
}

/* Without EXACT_IP, PEBS reports the next instruction, whose state it has: only CFI can be at
 * fault. */
static void judge_no_step(struct pf_worker *worker, const struct pf_observation *observation,
			  struct pf_judgement *ret)
{
	struct pf_deduction deduction;

	pf_deduce_before(worker->model.scope, observation, &worker->leaf, &deduction);
	if (deduction.fit >= PF_FIT_UNTESTED)
		apply_deduction(worker, observation, &deduction, ret);
	else
		pf_judge_sound(&worker->recorded, ret);
}

/* Sets the reason if the sample's own fields say that it is not to be changed. */
static bool is_left_alone(const struct pf_worker *worker, const struct pf_observation *observation,
			  enum pf_reason *ret)
{
	const struct pf_event_regime *event = worker->event;
	bool is_ibs =
		pf_source_is_ibs(event->traits.source) || event->regime == PF_REGIME_FIXED_IBS;
	bool has_two_ips = observation->capture.regs.value[PF_RIP] != observation->ip;

	if (observation->mark != PF_MARK_NONE) {
		*ret = observation->mark == PF_MARK_REPAIRED ? PF_REASON_ALREADY_REPAIRED
							     : PF_REASON_ALREADY_BROKEN;
		return true;
	}
	if (!pf_has_stack(observation, ret))
		return true;
	if (event->regime == PF_REGIME_FIXED_IBS || has_two_ips) {
		*ret = is_ibs ? PF_REASON_FIXED_IBS : PF_REASON_SOUND;
		return !is_ibs || !has_two_ips || !worker->engine->options.realign;
	}
	/* IBS without a valid IP of its own reports the interrupt's. */
	*ret = PF_REASON_SOUND;
	return !observation->exact_ip && is_ibs;
}

void pf_judge(struct pf_worker *worker, const struct pf_observation *observation,
	      struct pf_judgement *ret)
{
	worker->recorded.count = 0;
	if (is_left_alone(worker, observation, &ret->reason))
		return;
	if (pf_leaf_find(observation, &worker->leaf) != PF_REASON_SOUND) {
		pf_judge_unreadable(worker->leaf.region, ret);
		return;
	}
	ret->reason = PF_REASON_SOUND;
	worker->clues = (struct pf_clues){ 0 };
	pf_unwind(observation->space, &observation->capture, &worker->recorded);
	if (observation->capture.regs.value[PF_RIP] != observation->ip)
		judge_realigned(worker, observation, ret);
	else if (worker->event->regime == PF_REGIME_LONG_SKID)
		judge_long_skid(worker, observation, PF_SKID_LONG, ret);
	else if (observation->exact_ip)
		judge_one_step(worker, observation, ret);
	else
		judge_no_step(worker, observation, ret);
}

void pf_worker_judge(struct pf_worker *worker, const struct pf_observation *observation,
		     struct pf_judgement *ret, struct pf_hypotheses *ret_hypotheses)
{
	*ret = (struct pf_judgement){ .reason = PF_REASON_NO_MAPPING, .confidence = 1 };
	worker->is_studying = false;
	if (pf_worker_begin(worker, observation))
		pf_judge(worker, observation, ret);
	if (ret_hypotheses) {
		ret_hypotheses->count = 0;
		if (worker->has_inference && ret->inferred)
			pf_list_hypotheses(&worker->inference, ret_hypotheses);
	}
	pf_worker_end(worker);
}
