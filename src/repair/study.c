/* What one sample of a lesson adds to the evidence and to its event's regime. */
#include "base/array.h"
#include "process/link_entrances.h"
#include "repair/audit.h"
#include "repair/judge.h"
#include "repair/one_step.h"
#include "repair/parameters.h"
#include "repair/precedents.h"
#include "unwind/step.h"

/* Calls further from the leaf count for little, and each needs its function decoded. */
#define MAX_FRAMES_STUDIED 4
#define LEAST_PROBABILITY 0.02

/* Adds calls for as long as each may lead to the function below it; returns whether all could. */
static bool add_callers(struct pf_worker *worker, struct pf_function *callee,
			const struct pf_frame *frames, size_t count)
{
	const struct pf_scope *scope = worker->model.scope;

	for (size_t i = 0; i < PF_MIN(count, MAX_FRAMES_STUDIED); i++) {
		const struct pf_call *call = frames[i].point && frames[i].is_return
						     ? pf_point_call(frames[i].point)
						     : NULL;

		if (!call)
			return true;
		if (pf_link_share(scope, call, callee) == 0 &&
		    pf_link_reach(scope, call)->open_share == 0)
			return false;
		pf_evidence_add_seen(worker->engine->open, call, callee, i);
		callee = call->function;
	}
	return true;
}

static void add_recorded(struct pf_worker *worker, const struct pf_observation *observation)
{
	struct pf_backtrace *recorded = &worker->recorded;

	pf_unwind(observation->space, &observation->capture, recorded);
	if (recorded->frames[0].point && recorded->end != PF_END_BROKEN)
		add_callers(worker, recorded->frames[0].point->function, recorded->frames + 1,
			    recorded->count - 1);
}

static void add_touched(struct pf_worker *worker, const struct pf_region *region)
{
	if (region && region->binary && !region->object)
		pf_evidence_add_marked(worker->engine->open, region->binary);
}

/* The best chain of anchors was a real stack, whichever part of it the sampled instruction had. */
static void add_anchors(struct pf_worker *worker, const struct pf_anchors *anchors)
{
	const struct pf_anchor *anchor = &anchors->items[anchors->best];

	for (int i = 0; i < anchors->count; i++)
		if (anchors->items[i].kind == PF_ANCHOR_OPAQUE)
			add_touched(worker, anchors->items[i].region);
	for (size_t distance = 1; anchor->call && anchor->parent != PF_NO_ANCHOR; distance++) {
		const struct pf_anchor *parent = &anchors->items[anchor->parent];

		if (parent->call && anchor->support > parent->support)
			pf_evidence_add_seen(worker->engine->open, parent->call,
					     anchor->call->function, distance);
		anchor = parent;
	}
}

static void add_inference(struct pf_worker *worker)
{
	const struct pf_inference *inference = &worker->inference;
	struct pf_evidence *evidence = worker->engine->open;

	add_anchors(worker, &inference->anchors);
	if (worker->model.kind != PF_SKID_ONE_STEP && !worker->clues.is_end_unseen)
		pf_regime_add_skid(worker->event, inference->total);
	for (size_t i = 0; i < inference->class_count; i++) {
		const struct pf_class *class = &inference->classes[i];
		const struct pf_anchor *anchor =
			&inference->anchors.items[class->likeliest->anchor];
		const struct pf_call *calls[PF_MAX_LOST];
		size_t count = pf_bridge_calls(inference->climb, class->likeliest->bridge, calls);
		struct pf_function *callee = worker->leaf.function;

		if (class->probability < LEAST_PROBABILITY)
			break;
		for (size_t at = 0; at < count; callee = calls[at++]->function)
			pf_evidence_add_inferred(evidence, calls[at], callee, class->probability);
		if (anchor->call)
			pf_evidence_add_inferred(evidence, anchor->call, callee,
						 class->probability);
	}
}

static bool moves_rsp_down(const struct pf_insn *insn)
{
	return insn->transfer == PF_TRANSFER_CALL ||
	       ((insn->effect == PF_EFFECT_PUSH_POP || insn->effect == PF_EFFECT_PUSH_RBP) &&
		insn->amount < 0);
}

static struct pf_error *add_trials(struct pf_worker *worker,
				   const struct pf_observation *observation, bool fits)
{
	const struct pf_registers *regs = &observation->capture.regs;
	const struct pf_leaf *leaf = &worker->leaf;
	struct pf_frame_state state = leaf->block->state;
	struct pf_memo *outcomes = &worker->engine->outcomes;
	bool has_called = observation->exact_ip && leaf->insn.transfer == PF_TRANSFER_CALL;
	struct pf_error *err = pf_regime_add_trial(worker->event, outcomes, observation->event,
						   leaf, PF_TRIAL_DEDUCTION, fits);

	if (moves_rsp_down(&leaf->insn))
		pf_trials_add(&worker->event->movers, fits);
	if (err || state.depth <= 0 || state.rbp <= 0 || leaf->insn.effect != PF_EFFECT_NONE ||
	    !pf_has_reg(regs, PF_RBP))
		return err;
	return pf_regime_add_trial(
		worker->event, outcomes, observation->event, leaf, PF_TRIAL_FRAME,
		regs->value[PF_RBP] - regs->value[PF_RSP] ==
			(uint64_t)state.depth - (uint64_t)state.rbp + (has_called ? PF_WORD : 0));
}

/* False if the sample does not test the deduction. */
static bool add_deduction(struct pf_worker *worker, const struct pf_observation *observation,
			  bool *ret_fits)
{
	const struct pf_leaf *leaf = &worker->leaf;
	struct pf_backtrace *callers = &worker->deduced;
	struct pf_deduction deduction;

	if (leaf->insn.len == 0 ||
	    (observation->exact_ip && leaf->insn.transfer == PF_TRANSFER_RETURN))
		return false;
	if (observation->exact_ip)
		pf_deduce_after(worker->model.scope, observation, leaf, &deduction);
	else
		pf_deduce_before(worker->model.scope, observation, leaf, &deduction);
	if (deduction.fit == PF_FIT_NO_REGISTER || deduction.fit == PF_FIT_UNTESTED)
		return false;
	*ret_fits = deduction.fit >= PF_FIT_POSSIBLE;
	if (*ret_fits) {
		pf_unwind_from(observation->space, &observation->capture, &deduction.caller,
			       callers);
		*ret_fits = add_callers(worker, leaf->function, callers->frames, callers->count) ||
			    deduction.fit == PF_FIT_CERTAIN;
	}
	return true;
}

/* Round 0 looks only at what needs no model. */
static struct pf_error *survey(struct pf_worker *worker, const struct pf_observation *observation)
{
	bool fits;

	if (observation->capture.regs.value[PF_RIP] != observation->ip) {
		add_recorded(worker, observation);
	} else if (pf_source_is_ibs(worker->event->traits.source)) {
		pf_worker_need_derived(worker);
		worker->model.kind = PF_SKID_LONG;
		pf_find_anchors(&worker->model, observation, &(struct pf_recorded){ 0 },
				PF_NARROW_CHAIN, &worker->inference.anchors);
		add_anchors(worker, &worker->inference.anchors);
	} else if (observation->exact_ip && worker->leaf.insn.transfer == PF_TRANSFER_RETURN) {
		/* This indexes the object's calls, which later every thread would wait for. */
		pf_link_entrances(worker->model.scope, worker->leaf.function);
	} else if (add_deduction(worker, observation, &fits) && worker->leaf.block) {
		return add_trials(worker, observation, fits);
	}
	return NULL;
}

/* Infers the sample's stack, if its judgement would. Needs the worker's leaf. */
static bool infer(struct pf_worker *worker, const struct pf_observation *observation)
{
	struct pf_judgement judgement = { 0 };

	if (worker->event->regime != PF_REGIME_ONE_STEP ||
	    worker->leaf.insn.transfer == PF_TRANSFER_RETURN)
		pf_judge(worker, observation, &judgement);
	return worker->has_inference;
}

static struct pf_error *learn(struct pf_worker *worker, const struct pf_observation *observation)
{
	struct pf_evidence *evidence = worker->engine->open;
	struct pf_leaf *leaf = &worker->leaf;
	bool fits;

	if (worker->engine->round == 0 && observation->mark == PF_MARK_NONE &&
	    observation->exact_ip)
		pf_trials_add(&worker->event->one_ip,
			      observation->capture.regs.value[PF_RIP] == observation->ip);
	if (pf_leaf_find(observation, leaf) != PF_REASON_SOUND) {
		add_touched(worker, leaf->region);
		return NULL;
	}
	if (pf_leaf_find_block(leaf))
		pf_evidence_add_hit(evidence, leaf->function, leaf->block);
	if (observation->mark != PF_MARK_NONE) {
		pf_evidence_add_marked(evidence, leaf->function->object);
		if (observation->mark == PF_MARK_BROKEN)
			pf_evidence_add_marked(evidence, worker->model.scope);
		add_recorded(worker, observation);
		return NULL;
	}
	if (worker->engine->round == 0 && pf_function_flow(leaf->function)->switch_end) {
		pf_unwind(observation->space, &observation->capture, &worker->recorded);
		if (!pf_disagreeing_calls(worker->model.scope, observation->space,
					  &worker->recorded, 1))
			pf_precedents_add(&worker->engine->precedents, leaf, &worker->recorded);
	}
	if (worker->engine->round == 0)
		return survey(worker, observation);
	if (infer(worker, observation))
		add_inference(worker);
	else if (worker->event->regime <= PF_REGIME_LATE_STACK)
		add_deduction(worker, observation, &fits);
	return NULL;
}

static struct pf_error *review(struct pf_worker *worker, const struct pf_observation *observation)
{
	struct pf_engine *engine = worker->engine;
	struct pf_chain captured;
	struct pf_chain repaired;

	if (pf_leaf_find(observation, &worker->leaf) != PF_REASON_SOUND ||
	    !infer(worker, observation) || !worker->ballot.count)
		return NULL;

	struct pf_error *err =
		pf_balance_add(&engine->review.balance, observation->event, &worker->ballot);

	/* Where only some samples are inferred, they are no fair draw of either moment. */
	if (err || worker->event->regime < PF_REGIME_LONG_SKID)
		return err;
	pf_chain_of_capture(&worker->inference, &captured);
	pf_chain_of_class(&worker->inference, worker->ballot.options[0].class, &repaired);
	return pf_audit_add(&engine->review.shares, observation->event, &captured, &repaired);
}

/* The samples that still have a dump are those that were hard, and no fair draw by themselves. */
static void learn_from_chain(struct pf_worker *worker, const struct pf_observation *observation)
{
	struct pf_frame callers[MAX_FRAMES_STUDIED] = { 0 };
	size_t count = PF_MIN(observation->chain_count - 1, MAX_FRAMES_STUDIED);
	struct pf_leaf *leaf = &worker->leaf;

	if (pf_leaf_find(observation, leaf) != PF_REASON_SOUND)
		return;
	if (pf_leaf_find_block(leaf))
		pf_evidence_add_hit(worker->engine->open, leaf->function, leaf->block);
	for (size_t i = 0; i < count; i++) {
		uint64_t in_call = pf_load_u64(observation->chain + (i + 1) * PF_WORD);
		const struct pf_region *region = pf_space_find(observation->space, in_call);

		callers[i].is_return = true;
		if (region && region->object)
			callers[i].point = pf_point_at(region->object, in_call - region->bias);
	}
	add_callers(worker, leaf->function, callers, count);
}

struct pf_error *pf_worker_study(struct pf_worker *worker, const struct pf_observation *observation)
{
	struct pf_engine *engine = worker->engine;
	struct pf_error *err = NULL;
	enum pf_reason lack;

	worker->is_studying = true;
	worker->is_learning = !engine->review.is_on;
	if (engine->round == 0)
		engine->lesson_size++;
	if (!pf_worker_begin(worker, observation))
		return pf_error_no_memory();
	if (observation->chain_count && worker->is_learning)
		learn_from_chain(worker, observation);
	else if (pf_has_stack(observation, &lack))
		err = worker->is_learning ? learn(worker, observation)
					  : review(worker, observation);
	pf_worker_end(worker);
	return err;
}
