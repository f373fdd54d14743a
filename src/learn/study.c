#include "learn/study.h"

#include "base/array.h"
#include "code/point.h"
#include "learn/gather.h"
#include "learn/precedents.h"
#include "process/link_entrances.h"
#include "search/chain.h"
#include "search/queries.h"
#include "unwind/step.h"

/* Calls further from the leaf count for little, and each needs its function decoded. */
#define MAX_FRAMES_STUDIED 4
#define LEAST_PROBABILITY 0.02

/* Adds calls for as long as each may lead to the function below it; returns whether all could. */
static bool add_callers(const struct pf_study *study, const struct pf_model *model,
			struct pf_function *callee, const struct pf_frame *frames, size_t count)
{
	for (size_t i = 0; i < PF_MIN(count, MAX_FRAMES_STUDIED); i++) {
		const struct pf_call *call = frames[i].point && frames[i].is_return
						     ? pf_point_call(frames[i].point)
						     : NULL;

		if (!call)
			return true;
		if (pf_link_share(model->scope, call, callee) == 0 &&
		    pf_link_reach(model->scope, call)->open_share == 0)
			return false;
		pf_evidence_add_seen(study->evidence, model->parameters, call, callee, i);
		callee = call->function;
	}
	return true;
}

static void add_recorded(const struct pf_study *study, struct pf_inquiry *inquiry)
{
	const struct pf_backtrace *unwound = &inquiry->unwound;

	if (pf_inquiry_begin(inquiry) && unwound->frames[0].point && unwound->end != PF_END_BROKEN)
		add_callers(study, &inquiry->model, unwound->frames[0].point->function,
			    unwound->frames + 1, unwound->count - 1);
}

/* The samples that still have a dump are those that were hard, and no fair draw by themselves. */
static void add_resolved(const struct pf_study *study, const struct pf_inquiry *inquiry)
{
	const struct pf_observation *observation = inquiry->observation;
	struct pf_frame callers[MAX_FRAMES_STUDIED] = { 0 };
	size_t count = PF_MIN(observation->chain_count - 1, MAX_FRAMES_STUDIED);

	for (size_t i = 0; i < count; i++) {
		uint64_t in_call = pf_chain_entry(observation, i + 1);
		const struct pf_region *region = pf_space_find(observation->space, in_call);

		callers[i].is_return = true;
		if (region && region->object)
			callers[i].point = pf_point_at(region->object, in_call - region->bias);
	}
	add_callers(study, &inquiry->model, inquiry->leaf.function, callers, count);
}

static void note_touched(const struct pf_study *study, const struct pf_region *region)
{
	if (region && region->binary && !region->object)
		pf_notes_add(study->notes, region->binary, PF_REMARK_TOUCHED);
}

/* The best chain of anchors was a real stack, whichever part of it the sampled instruction had. */
static void add_anchors(const struct pf_study *study, const struct pf_inquiry *inquiry)
{
	const struct pf_anchors *anchors = &inquiry->query.anchors;
	const struct pf_anchor *anchor = &anchors->items[anchors->best];
	bool are_all_live = inquiry->lateness->regime == PF_REGIME_LATE_CHAIN;

	for (int i = 0; i < anchors->count; i++)
		note_touched(study, anchors->items[i].to.region);
	for (size_t distance = 1; anchor->to.call && anchor->parent != PF_NO_ANCHOR; distance++) {
		const struct pf_anchor *parent = &anchors->items[anchor->parent];

		if (parent->to.call &&
		    (are_all_live ? anchor->link > inquiry->model.parameters->impossible_call
				  : pf_anchor_support(anchor) > pf_anchor_support(parent)))
			pf_evidence_add_seen(study->evidence, inquiry->model.parameters,
					     parent->to.call, anchor->to.call->function, distance);
		anchor = parent;
	}
}

static void add_posterior(const struct pf_study *study, const struct pf_inquiry *inquiry)
{
	const struct pf_posterior *posterior = &inquiry->posterior;
	const struct pf_query *query = &inquiry->query;

	add_anchors(study, inquiry);
	if (!pf_posterior_explains(posterior))
		return;
	if (!inquiry->model.is_instant && query->stop != PF_STOP_UNSEEN)
		pf_regime_add_skid(study->event, pf_posterior_lanes(query, posterior));
	for (size_t i = 0;
	     i < posterior->count && posterior->classes[i].probability >= LEAST_PROBABILITY; i++) {
		const struct pf_hypothesis *stack = &posterior->classes[i].likeliest->stack;
		const struct pf_call *calls[PF_MAX_LOST + 1];
		size_t lost = pf_hypothesis_lost(stack, calls);
		struct pf_function *callee = inquiry->leaf.function;

		calls[lost] = query->anchors.items[stack->anchor].to.call;
		for (size_t at = 0; at <= lost && calls[at]; callee = calls[at++]->function)
			pf_evidence_add_inferred(study->evidence, calls[at], callee,
						 posterior->classes[i].probability);
	}
}

static bool moves_rsp_down(const struct pf_insn *insn)
{
	return insn->transfer == PF_TRANSFER_CALL ||
	       ((insn->effect == PF_EFFECT_PUSH_POP || insn->effect == PF_EFFECT_PUSH_RBP) &&
		insn->amount < 0);
}

static struct pf_error *add_trials(struct pf_event_regime *event, const struct pf_inquiry *inquiry,
				   bool fits)
{
	const struct pf_registers *regs = &inquiry->observation->capture.regs;
	const struct pf_leaf *leaf = &inquiry->leaf;
	struct pf_frame_state state = leaf->block->state;
	bool has_called = inquiry->observation->exact_ip && leaf->insn.transfer == PF_TRANSFER_CALL;
	struct pf_error *err = pf_regime_add_trial(event, leaf, PF_TRIAL_DEDUCTION, fits);

	if (moves_rsp_down(&leaf->insn))
		pf_trials_add(&event->movers, fits);
	if (err || state.depth <= 0 || state.rbp <= 0 || leaf->insn.effect != PF_EFFECT_NONE ||
	    !pf_has_reg(regs, PF_RBP))
		return err;
	return pf_regime_add_trial(event, leaf, PF_TRIAL_FRAME,
				   regs->value[PF_RBP] - regs->value[PF_RSP] ==
					   (uint64_t)state.depth - (uint64_t)state.rbp +
						   (has_called ? PF_WORD : 0));
}

/* False if the sample does not test the deduction. */
static bool add_deduction(const struct pf_study *study, struct pf_inquiry *inquiry, bool *ret_fits)
{
	const struct pf_observation *observation = inquiry->observation;
	const struct pf_leaf *leaf = &inquiry->leaf;
	struct pf_backtrace *callers = &inquiry->deduced;
	struct pf_deduction deduction;

	if (leaf->insn.len == 0 ||
	    (observation->exact_ip && leaf->insn.transfer == PF_TRANSFER_RETURN))
		return false;
	if (observation->exact_ip)
		pf_deduce_after(inquiry->model.scope, observation, leaf, &deduction);
	else
		pf_deduce_before(inquiry->model.scope, observation, leaf, &deduction);
	if (deduction.fit == PF_FIT_NO_REGISTER || deduction.fit == PF_FIT_UNTESTED)
		return false;
	*ret_fits = deduction.fit >= PF_FIT_POSSIBLE;
	if (*ret_fits) {
		pf_unwind_from(observation->space, &observation->capture, &deduction.caller,
			       callers);
		*ret_fits = add_callers(study, &inquiry->model, leaf->function, callers->frames,
					callers->count) ||
			    deduction.fit == PF_FIT_CERTAIN;
	}
	return true;
}

static void note_function(const struct pf_study *study, struct pf_inquiry *inquiry)
{
	const struct pf_flow *flow = pf_function_flow(inquiry->leaf.function);
	const struct pf_scope *scope = inquiry->model.scope;

	if (inquiry->lateness->regime == PF_REGIME_LATE_CHAIN) {
		if (flow->call_count)
			pf_notes_add(study->notes, scope,
				     pf_has_frame_pointer(pf_call_state(flow->calls))
					     ? PF_REMARK_FRAMED
					     : PF_REMARK_FRAMELESS);
	} else if (flow->switch_end && pf_inquiry_begin(inquiry) &&
		   !pf_disagreeing_calls(scope, inquiry->observation->space, &inquiry->unwound,
					 1)) {
		pf_precedents_add(&study->notes->precedents, &inquiry->leaf, &inquiry->unwound);
	}
}

static struct pf_error *survey(const struct pf_study *study, struct pf_inquiry *inquiry)
{
	bool fits;

	if (pf_inquiry_has_own_ip(inquiry)) {
		add_recorded(study, inquiry);
	} else if (pf_source_is_ibs(inquiry->lateness->source)) {
		pf_find_anchors_alone(inquiry);
		add_anchors(study, inquiry);
	} else if (inquiry->observation->exact_ip &&
		   inquiry->leaf.insn.transfer == PF_TRANSFER_RETURN) {
		/* This indexes the object's calls, which later every thread would wait for. */
		pf_link_entrances(inquiry->model.scope, inquiry->leaf.function);
	} else if (add_deduction(study, inquiry, &fits) && inquiry->leaf.block) {
		return add_trials(study->event, inquiry, fits);
	}
	return NULL;
}

bool pf_study_posterior(struct pf_inquiry *inquiry, bool has_time)
{
	const struct pf_observation *observation = inquiry->observation;

	if (observation->mark != PF_MARK_NONE || !pf_inquiry_has_stack(inquiry) ||
	    !pf_inquiry_is_late(inquiry) ||
	    (pf_inquiry_has_own_ip(inquiry) && !inquiry->lateness->realigns))
		return false;
	/* Of one step's samples, hardly any but a ret is inferred, and to tell is cheaper than to
	 * ask. */
	if (inquiry->lateness->regime == PF_REGIME_ONE_STEP &&
	    (!pf_leaf_find(observation->space, observation->ip, &inquiry->leaf) ||
	     inquiry->leaf.insn.transfer != PF_TRANSFER_RETURN))
		return false;
	if (pf_inquiry_begin(inquiry))
		pf_inquire(inquiry, has_time);
	return inquiry->has_posterior;
}

struct pf_error *pf_study_sample(const struct pf_study *study, struct pf_inquiry *inquiry)
{
	const struct pf_observation *observation = inquiry->observation;
	struct pf_leaf *leaf = &inquiry->leaf;
	bool has_stack = pf_inquiry_has_stack(inquiry);
	bool fits;

	if (!has_stack && !observation->chain_count)
		return NULL;
	if (study->is_first_round && has_stack && observation->mark == PF_MARK_NONE &&
	    observation->exact_ip)
		pf_trials_add(&study->event->one_ip,
			      pf_inquiry_stack_ip(inquiry) == observation->ip);
	if (!pf_leaf_find(observation->space, observation->ip, leaf)) {
		note_touched(study, leaf->region);
		return NULL;
	}
	if (pf_leaf_find_block(leaf))
		pf_evidence_add_hit(study->evidence, leaf->function, leaf->block);
	if (!has_stack) {
		add_resolved(study, inquiry);
	} else if (observation->mark != PF_MARK_NONE) {
		pf_notes_add(study->notes, leaf->function->object, PF_REMARK_PASSED);
		if (observation->mark == PF_MARK_BROKEN)
			pf_notes_add(study->notes, inquiry->model.scope, PF_REMARK_FINISHED);
		add_recorded(study, inquiry);
	} else if (study->is_first_round) {
		note_function(study, inquiry);
		pf_leaf_find_block(leaf);
		return survey(study, inquiry);
	} else if (pf_study_posterior(inquiry, study->has_time)) {
		add_posterior(study, inquiry);
	} else if (inquiry->lateness->regime <= PF_REGIME_LATE_STACK) {
		add_deduction(study, inquiry, &fits);
	}
	return NULL;
}
