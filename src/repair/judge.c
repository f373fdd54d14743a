#include "repair/judge.h"

#include "repair/decide.h"
#include "repair/precedents.h"
#include "unwind/step.h"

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
	*ret = PF_REASON_ALREADY_RESOLVED;
	if (observation->chain_count || !pf_has_stack(observation, ret))
		return true;
	if (event->regime == PF_REGIME_FIXED_IBS || has_two_ips) {
		*ret = is_ibs ? PF_REASON_FIXED_IBS : PF_REASON_SOUND;
		return !is_ibs || !has_two_ips || !worker->engine->options.realign;
	}
	/* IBS without a valid IP of its own reports the interrupt's. */
	*ret = PF_REASON_SOUND;
	return !observation->exact_ip && is_ibs;
}

/* The registers and the dump agree, so the stack is right if they are of the sampled function. */
static bool is_in_sampled_function(const struct pf_observation *observation)
{
	uint64_t rip = observation->capture.regs.value[PF_RIP];
	const struct pf_region *region = pf_space_find(observation->space, rip);
	const struct pf_function *function =
		region && region->object ? pf_function_at(region->object, rip - region->bias)
					 : NULL;

	return function && pf_function_covers(function, observation->ip - region->bias);
}

/* Of a sample that is left alone. A mark does not say how likely a guess was. */
static double chance_of_consistent(const struct pf_observation *observation, enum pf_reason reason)
{
	return reason == PF_REASON_ALREADY_REPAIRED || reason == PF_REASON_ALREADY_RESOLVED ||
	       (pf_reason_verdict(reason) == PF_CONSISTENT && is_in_sampled_function(observation));
}

/* Only a run that had every binary in use marks a program's dumps broken, so all is done. */
static void judge_leftover(const struct pf_worker *worker, struct pf_judgement *ret)
{
	if (worker->recorded.end == PF_END_BROKEN)
		*ret = (struct pf_judgement){ .reason = PF_REASON_NO_EXPLANATION };
	else
		pf_judge_sound(&worker->recorded, ret);
}

void pf_judge_switched(struct pf_worker *worker, const struct pf_observation *observation,
		       struct pf_judgement *ret)
{
	ret->reason = PF_REASON_OTHER_STACK;
	if (worker->engine->options.broken != PF_BROKEN_GUESS || worker->is_studying)
		return;
	ret->confidence = ret->chance_after = pf_precedents_draw(
		&worker->engine->precedents, observation, &worker->leaf, &ret->stack);
	ret->inferred = true;
	ret->mark = ret->stack.count ? PF_MARK_BROKEN : PF_MARK_NONE;
}

void pf_judge(struct pf_worker *worker, const struct pf_observation *observation,
	      struct pf_judgement *ret)
{
	worker->recorded.count = 0;
	if (is_left_alone(worker, observation, &ret->reason)) {
		ret->chance_before = ret->chance_after =
			chance_of_consistent(observation, ret->reason);
		return;
	}
	if (pf_leaf_find(observation, &worker->leaf) != PF_REASON_SOUND) {
		pf_judge_unreadable(worker->leaf.region, ret);
		return;
	}
	ret->reason = PF_REASON_SOUND;
	worker->clues = (struct pf_clues){ 0 };
	pf_unwind(observation->space, &observation->capture, &worker->recorded);
	if (pf_evidence_is_marked(worker->model.evidence, worker->model.scope))
		judge_leftover(worker, ret);
	else if (observation->capture.regs.value[PF_RIP] != observation->ip)
		pf_judge_realigned(worker, observation, ret);
	else if (worker->event->regime == PF_REGIME_LONG_SKID)
		pf_judge_long_skid(worker, observation, ret);
	else if (observation->exact_ip)
		pf_judge_one_step(worker, observation, ret);
	else
		pf_judge_no_step(worker, observation, ret);
}

void pf_worker_judge(struct pf_worker *worker, const struct pf_observation *observation,
		     struct pf_judgement *ret, struct pf_hypotheses *ret_hypotheses)
{
	*ret = (struct pf_judgement){ .reason = PF_REASON_NO_MAPPING, .confidence = 1 };
	worker->is_studying = worker->is_learning = false;
	if (pf_worker_begin(worker, observation))
		pf_judge(worker, observation, ret);
	if (ret_hypotheses) {
		ret_hypotheses->count = 0;
		if (worker->has_inference && ret->inferred)
			pf_list_hypotheses(&worker->inference, ret_hypotheses);
	}
	pf_worker_end(worker);
}
