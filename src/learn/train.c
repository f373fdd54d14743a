#include "learn/train.h"

#include "base/array.h"
#include "code/point.h"
#include "learn/gather.h"
#include "learn/length.h"
#include "learn/precedents.h"
#include "model/innermost.h"
#include "process/callers.h"
#include "search/ask.h"
#include "search/queries.h"
#include "unwind/step.h"

/* Calls further from the leaf count for little, and each needs its function decoded. */
#define MAX_FRAMES_COUNTED 4
#define LEAST_PROBABILITY 0.02
/* A sample that favours no stack only repeats the counts, and more so for the largest. */
#define LEAST_BEST 0.6
/* Below this part of a typical weight, the true stack was probably not found. Long skids go too. */
#define LEAST_EXPLAINED 0.0001F

/* What a call counts for, so many frames from the leaf. */
static float weight_at(const struct pf_model *model, size_t distance)
{
	const struct pf_parameters *parameters = model->parameters;
	float weight = 1;

	while (distance-- > 0 && weight > parameters->edge_floor)
		weight *= parameters->edge_decay;
	return PF_MAX(weight, parameters->edge_floor);
}

/* Adds calls for as long as each may lead to the function below it; returns whether all could. */
static bool add_callers(const struct pf_trainee *trainee, const struct pf_model *model,
			struct pf_function *callee, const struct pf_frame *frames, size_t count)
{
	for (size_t i = 0; i < PF_MIN(count, MAX_FRAMES_COUNTED); i++) {
		const struct pf_call *call = frames[i].point && frames[i].is_return
						     ? pf_point_call(frames[i].point)
						     : NULL;

		if (!call)
			return true;
		if (!pf_link_may_call(model->scope, call, callee))
			return false;
		pf_counts_add_seen(trainee->counts, call, callee, weight_at(model, i));
		callee = call->function;
	}
	return true;
}

static void add_recorded(const struct pf_trainee *trainee, const struct pf_model *model,
			 struct pf_late_sample *sample)
{
	const struct pf_backtrace *unwound = &sample->unwound;

	if (!pf_late_sample_read(sample) || !unwound->frames[0].point ||
	    unwound->end == PF_END_BROKEN)
		return;

	const struct pf_frame *callee = unwound->frames;

	/* A chain skips the caller of a function that has no frame yet, or none at all. */
	if (pf_late_sample_has_chain(sample) && !pf_frame_has_frame_pointer(callee))
		callee++;
	if (callee < unwound->frames + unwound->count && callee->point)
		add_callers(trainee, model, callee->point->function, callee + 1,
			    (size_t)(unwound->frames + unwound->count - callee - 1));
}

/* The samples that still have a dump are those that were hard, and no fair draw by themselves. */
static void add_resolved(const struct pf_trainee *trainee, const struct pf_model *model,
			 const struct pf_late_sample *sample)
{
	const struct pf_observation *observation = sample->observation;
	struct pf_frame callers[MAX_FRAMES_COUNTED] = { 0 };
	size_t count = PF_MIN(observation->chain_count - 1, MAX_FRAMES_COUNTED);

	for (size_t i = 0; i < count; i++)
		callers[i] = pf_frame_at(observation->space, pf_chain_entry(observation, i + 1) + 1,
					 true);
	add_callers(trainee, model, sample->leaf.function, callers, count);
}

static void note_touched(const struct pf_trainee *trainee, const struct pf_region *region)
{
	if (region && region->binary && !region->object)
		pf_notes_add(trainee->notes, region->binary, PF_REMARK_TOUCHED);
}

static void note_anchors(const struct pf_trainee *trainee, const struct pf_anchors *anchors)
{
	for (int i = 0; i < anchors->count; i++)
		note_touched(trainee, anchors->items[i].to.region);
}

/*
 * The innermost frame shows no function, but its call and its size may leave no doubt of it. A
 * function that is sure to be jumped to counts too, or its other callers would get its samples.
 */
static void add_innermost(const struct pf_trainee *trainee, const struct pf_model *model,
			  const struct pf_query *query, const struct pf_anchor *anchor)
{
	const struct pf_call *call = anchor->to.call;
	uint64_t depth = pf_depth_below(query, anchor);

	if (!call || anchor->parent == PF_NO_ANCHOR ||
	    anchor->support <= query->anchors.items[anchor->parent].support)
		return;

	const struct pf_reach *reach = pf_link_reach(model->scope, call);

	for (size_t i = 0; reach->open_share == 0 && i < reach->count; i++) {
		struct pf_function *callee = reach->items[i].function;

		if (reach->items[i].share == 1 && !callee->is_stub &&
		    pf_may_have_depth(callee, depth))
			pf_counts_add_seen(trainee->counts, call, callee, weight_at(model, 1));
	}
}

/* The likeliest chain of anchors was a real stack, whichever part of it the sampled instruction
 * had. */
static void add_anchors(const struct pf_trainee *trainee, const struct pf_model *model,
			const struct pf_query *query)
{
	const struct pf_anchors *anchors = &query->anchors;
	const struct pf_anchor *anchor = &anchors->items[pf_likeliest_innermost(model, query)];

	note_anchors(trainee, anchors);
	add_innermost(trainee, model, query, anchor);
	for (size_t distance = 1; anchor->to.call && anchor->parent != PF_NO_ANCHOR; distance++) {
		const struct pf_anchor *parent = &anchors->items[anchor->parent];

		if (parent->to.call && anchor->support > parent->support)
			pf_counts_add_seen(trainee->counts, parent->to.call,
					   anchor->to.call->function, weight_at(model, distance));
		anchor = parent;
	}
}

static struct pf_error *add_trials(struct pf_event_regime *event,
				   const struct pf_late_sample *sample, bool fits)
{
	const struct pf_registers *regs = &sample->observation->capture.regs;
	const struct pf_leaf *leaf = &sample->leaf;
	const struct pf_frame_state *state = pf_leaf_state(leaf);
	bool has_called = sample->observation->exact_ip && leaf->insn.transfer == PF_TRANSFER_CALL;

	if (!state)
		return NULL;

	struct pf_error *err = pf_regime_add_trial(event, leaf, PF_TRIAL_DEDUCTION, fits);

	if (leaf->insn.transfer == PF_TRANSFER_CALL || pf_insn_is_push(&leaf->insn))
		pf_trials_add(&event->movers, fits);
	if (err || state->depth <= 0 || state->rbp <= 0 || leaf->insn.effect != PF_EFFECT_NONE ||
	    !pf_has_reg(regs, PF_RBP))
		return err;
	return pf_regime_add_trial(event, leaf, PF_TRIAL_FRAME,
				   regs->value[PF_RBP] - regs->value[PF_RSP] ==
					   (uint64_t)state->depth - (uint64_t)state->rbp +
						   (has_called ? PF_WORD : 0));
}

/* Each is also a trial of the regime, unless it cannot be tested. */
static struct pf_error *add_deduction(const struct pf_trainee *trainee,
				      const struct pf_model *model,
				      const struct pf_late_sample *sample)
{
	const struct pf_observation *observation = sample->observation;
	const struct pf_leaf *leaf = &sample->leaf;
	struct pf_deduction deduction;
	struct pf_backtrace callers;

	if (leaf->insn.len == 0 ||
	    (observation->exact_ip && leaf->insn.transfer == PF_TRANSFER_RETURN))
		return NULL;
	if (observation->exact_ip)
		pf_deduce_after(model->scope, observation, leaf, &deduction);
	else
		pf_deduce_before(model->scope, observation, leaf, &deduction);
	if (deduction.fit == PF_FIT_NO_REGISTER || deduction.fit == PF_FIT_UNTESTED)
		return NULL;
	if (deduction.fit < PF_FIT_POSSIBLE)
		return add_trials(trainee->event, sample, false);
	pf_unwind_from(observation->space, &observation->capture, &deduction.caller, &callers);
	return add_trials(
		trainee->event, sample,
		add_callers(trainee, model, leaf->function, callers.frames, callers.count) ||
			deduction.fit == PF_FIT_CERTAIN);
}

static void add_precedent(const struct pf_trainee *trainee,
			  const struct pf_observation *observation, const struct pf_frame *frames,
			  size_t count)
{
	if (frames->point)
		pf_precedents_add(&trainee->notes->precedents, observation->identity, frames,
				  count);
}

/* Any stop under a call through a pointer looks like the function's own frame. */
static bool may_be_mistaken(const struct pf_scope *scope, const struct pf_late_sample *sample)
{
	return pf_fit_of_return(scope, sample->observation->space, sample->unwound.frames[1].pc,
				sample->leaf.function) != PF_FIT_CERTAIN &&
	       pf_entrances_of(scope, sample->leaf.function)->caller_count;
}

/* Only a function that switches stacks has a use for it, and only a short one can be laid out. */
static void note_dump(const struct pf_trainee *trainee, const struct pf_scope *scope,
		      struct pf_late_sample *sample)
{
	const struct pf_backtrace *unwound = &sample->unwound;

	if (pf_function_summary(sample->leaf.function)->switch_end && pf_late_sample_read(sample) &&
	    !pf_disagreeing_calls(scope, sample->observation->space, unwound, 1) &&
	    unwound->end == PF_END_ROOT && unwound->count <= PF_MAX_LOST + 2 &&
	    unwound->frames->point && unwound->frames->point->function == sample->leaf.function &&
	    unwound->count > 1 && !may_be_mistaken(scope, sample))
		add_precedent(trainee, sample->observation, unwound->frames, unwound->count);
}

/* From its first frame that has a frame pointer. The sample must have been read. */
static void note_chain(const struct pf_trainee *trainee, const struct pf_late_sample *sample)
{
	size_t count = PF_MIN(sample->extent.real, PF_PERF_MAX_STACK);
	size_t first = !pf_frame_has_frame_pointer(sample->unwound.frames);

	if (!pf_source_is_ibs(sample->lateness->source) || sample->extent.frameless ||
	    count <= first)
		return;
	add_precedent(trainee, sample->observation, sample->unwound.frames + first, count - first);
}

/* One step shows the call that it makes, or returns from, even if the callee has no frame. */
static void add_step(const struct pf_trainee *trainee, const struct pf_model *model,
		     const struct pf_late_sample *sample)
{
	const struct pf_leaf *leaf = &sample->leaf;
	const struct pf_frame *next = sample->unwound.frames;
	struct pf_return to;

	if (!next->point || next->pc == sample->observation->ip || !sample->has_start ||
	    !pf_return_from_word(sample->observation->space,
				 sample->start.has_returned
					 ? next->pc
					 : sample->observation->ip + leaf->insn.len,
				 &to))
		return;

	struct pf_function *callee =
		sample->start.has_returned ? leaf->function : next->point->function;

	if (to.call && pf_link_may_call(model->scope, to.call, callee))
		pf_counts_add_seen(trainee->counts, to.call, callee, 1);
}

static bool never_has_frame_pointer(const struct pf_summary *summary)
{
	for (uint32_t i = 0; i < summary->change_count; i++)
		if (pf_has_frame_pointer(summary->changes[i].state))
			return false;
	return true;
}

/*
 * No chain shows a call of a function that has no frame. But it is made as often as the block that
 * ends in it runs, and each of the callee's instructions then gets as many samples as one of those.
 */
static void add_hidden_call(const struct pf_trainee *trainee, const struct pf_call *call,
			    struct pf_function *callee, uint32_t block_length)
{
	const struct pf_summary *summary = pf_function_summary(callee);

	if (never_has_frame_pointer(summary) && pf_has_fixed_length(callee))
		pf_counts_add_seen(trainee->counts, call, callee,
				   (float)pf_insns_between(summary, 0, summary->decoded_size) /
					   (float)block_length);
}

static void add_next_call(const struct pf_trainee *trainee, const struct pf_model *model,
			  const struct pf_leaf *leaf)
{
	const struct pf_summary *summary = pf_function_summary(leaf->function);
	const struct pf_flow_block *block =
		summary->call_count ? pf_position_at(leaf->function, leaf->vaddr).block : NULL;

	if (!block || block->transfer != PF_TRANSFER_CALL ||
	    summary->calls[block->call].target.kind != PF_TARGET_DIRECT)
		return;

	const struct pf_call *call = &summary->calls[block->call];
	const struct pf_reach *reach = pf_link_reach(model->scope, call);

	/* A stub may be bound to any of several functions, of which most never run. */
	for (size_t i = 0; i < reach->count && !reach->items[i].function->is_stub; i++)
		if (reach->items[i].share == 1)
			add_hidden_call(trainee, call, reach->items[i].function, block->insn_count);
}

static struct pf_error *count_unmarked(const struct pf_trainee *trainee, struct pf_model *model,
				       struct pf_late_sample *sample, struct pf_query *room)
{
	if (pf_late_sample_has_chain(sample)) {
		add_recorded(trainee, model, sample);
		add_step(trainee, model, sample);
		add_next_call(trainee, model, &sample->leaf);
		note_chain(trainee, sample);
		return NULL;
	}
	note_dump(trainee, model->scope, sample);
	if (pf_late_sample_has_own_ip(sample)) {
		add_recorded(trainee, model, sample);
	} else if (sample->lateness->regime == PF_REGIME_LONG_SKID) {
		sample->unwound.count = 0;
		pf_find_anchors_alone(model, sample, room);
		add_anchors(trainee, model, room);
	} else {
		return add_deduction(trainee, model, sample);
	}
	return NULL;
}

struct pf_error *pf_count_shown(const struct pf_trainee *trainee, struct pf_model *model,
				struct pf_late_sample *sample, struct pf_query *room)
{
	const struct pf_observation *observation = sample->observation;
	struct pf_leaf *leaf = &sample->leaf;
	bool has_stack = pf_late_sample_has_stack(sample);

	if (!has_stack && !observation->chain_count)
		return NULL;
	if (has_stack && observation->mark == PF_MARK_NONE && observation->exact_ip)
		pf_trials_add(&trainee->event->one_ip,
			      pf_late_sample_stack_ip(sample) == observation->ip);
	if (!pf_leaf_find(observation->space, observation->ip, leaf)) {
		note_touched(trainee, leaf->region);
		return NULL;
	}
	pf_counts_add_hit(trainee->counts, leaf->function, leaf->vaddr);
	if (!has_stack) {
		add_resolved(trainee, model, sample);
		return NULL;
	}
	if (observation->mark == PF_MARK_NONE)
		return count_unmarked(trainee, model, sample, room);
	pf_notes_add(trainee->notes, leaf->function->object, PF_REMARK_PASSED);
	if (observation->mark == PF_MARK_BROKEN)
		pf_notes_add(trainee->notes, model->scope, PF_REMARK_FINISHED);
	add_recorded(trainee, model, sample);
	return NULL;
}

bool pf_infer_sample(const struct pf_asker *asker, struct pf_late_sample *sample,
		     struct pf_answer *ret)
{
	const struct pf_observation *observation = sample->observation;

	if (observation->mark != PF_MARK_NONE || !pf_late_sample_has_stack(sample) ||
	    !pf_late_sample_is_late(sample) ||
	    (pf_late_sample_has_own_ip(sample) && !sample->lateness->realigns))
		return false;
	/* After one step, hardly any but a ret is inferred, and to tell is cheaper than to ask. */
	if (sample->lateness->regime == PF_REGIME_ONE_STEP &&
	    (!pf_leaf_find(observation->space, observation->ip, &sample->leaf) ||
	     sample->leaf.insn.transfer != PF_TRANSFER_RETURN))
		return false;
	if (!pf_late_sample_read(sample))
		return false;
	pf_answer_for(asker, sample, ret);
	return ret->has_posterior;
}

/*
 * Guesses may tell how often a call is made, but not that its function runs or where a pointer
 * leads. So a lost call must name its callee, or have been counted as an anchor's.
 */
static bool may_be_counted(const struct pf_model *model, enum pf_query_kind kind,
			   const struct pf_call *call, struct pf_function *callee, bool is_lost)
{
	if (!(pf_counts_activity(model->shown, call->function) > 0))
		return false;
	if (kind == PF_QUERY_RETURN || pf_counts_of_call(model->counts, call, callee) > 0)
		return true;
	return is_lost ? pf_link_share(model->scope, call, callee) > 0
		       : pf_code_allows(model->scope, call, callee);
}

void pf_count_inferred(const struct pf_trainee *trainee, const struct pf_model *model,
		       const struct pf_answer *answer)
{
	const struct pf_posterior *posterior = &answer->posterior;
	const struct pf_query *query = &answer->query;

	note_anchors(trainee, &query->anchors);
	if (posterior->candidates.total < LEAST_EXPLAINED * query->typical)
		return;
	if (pf_kind_is_skid(query->kind))
		pf_regime_add_skid(trainee->event, pf_posterior_lanes(query, posterior));
	if (!posterior->count || posterior->classes[0].share < LEAST_BEST)
		return;
	for (size_t i = 0; i < posterior->count && posterior->classes[i].share >= LEAST_PROBABILITY;
	     i++) {
		const struct pf_hypothesis *stack = &posterior->classes[i].likeliest->stack;
		const struct pf_call *calls[PF_MAX_LOST + 1];
		size_t lost = pf_hypothesis_calls(query, stack, calls);
		struct pf_function *callee = query->leaf->function;

		for (size_t at = 0; at <= lost && calls[at]; callee = calls[at++]->function)
			if (may_be_counted(model, query->kind, calls[at], callee, at < lost))
				pf_counts_add_inferred(trainee->counts, calls[at], callee,
						       posterior->classes[i].share);
	}
}
