#include "repair/decide.h"

#include "base/array.h"
#include "repair/parameters.h"
#include "unwind/step.h"

#define MAX_CALLERS (PF_MAX_LOST + PF_MAX_ANCHORS)
/* A second run learns from other samples than the first, so it needs a wide margin to differ. */
#define STILL_PLAUSIBLE 1e-4

/* The frames of a class above the leaf, as far as the anchors go. */
struct callers {
	size_t lost;
	size_t count;
	struct {
		const struct pf_function *function; /* NULL where there is no call */
		uint64_t pc;
	} items[MAX_CALLERS];
};

static uint64_t return_address_of(const struct pf_space *space, const struct pf_call *call)
{
	for (size_t i = 0; i < space->count; i++) {
		const struct pf_region *region = &space->regions[i];
		uint64_t address = pf_call_return_vaddr(call) + region->bias;

		if (region->object == call->function->object && address > region->start &&
		    address <= region->end)
			return address;
	}
	return 0;
}

static void list_callers(const struct pf_inference *inference, const struct pf_class *class,
			 struct callers *ret)
{
	const struct pf_call *calls[PF_MAX_LOST];

	ret->lost = pf_bridge_calls(inference->climb, class->likeliest->bridge, calls);
	for (ret->count = 0; ret->count < ret->lost; ret->count++) {
		ret->items[ret->count].function = calls[ret->count]->function;
		ret->items[ret->count].pc =
			return_address_of(inference->observation->space, calls[ret->count]);
	}
	for (int i = class->likeliest->anchor; i != PF_NO_ANCHOR;
	     i = inference->anchors.items[i].parent) {
		const struct pf_anchor *anchor = &inference->anchors.items[i];

		if (anchor->kind == PF_ANCHOR_BEYOND)
			break;
		ret->items[ret->count].function = anchor->call ? anchor->call->function : NULL;
		ret->items[ret->count++].pc = anchor->address;
	}
}

static bool is_as_recorded(const struct pf_inference *inference, const struct callers *callers,
			   const struct pf_backtrace *recorded)
{
	const struct pf_point *leaf = recorded->frames[0].point;

	if (!leaf || leaf->function != inference->leaf->function ||
	    recorded->count <= callers->count || recorded->end == PF_END_REGISTER)
		return false;
	for (size_t i = 0; i < callers->count; i++) {
		const struct pf_frame *frame = &recorded->frames[i + 1];

		if (frame->pc != callers->items[i].pc &&
		    !(frame->point && frame->point->function == callers->items[i].function &&
		      pf_point_call(frame->point)))
			return false;
	}
	return callers->count > 0 || recorded->count == 1;
}

static double chance_of_recorded(const struct pf_inference *inference,
				 const struct pf_backtrace *recorded, bool *ret_is_best)
{
	struct callers callers;
	double chance = 0;

	*ret_is_best = false;
	for (size_t i = 0;
	     i < inference->class_count && inference->classes[i].probability >= STILL_PLAUSIBLE;
	     i++) {
		list_callers(inference, &inference->classes[i], &callers);
		if (!is_as_recorded(inference, &callers, recorded))
			continue;
		chance += inference->classes[i].probability;
		*ret_is_best = *ret_is_best || i == 0;
	}
	return chance;
}

/* Between the sampled instruction and the registers, by the likeliest stack. */
static int32_t net_calls(const struct pf_inference *inference)
{
	if (inference->clues->is_end_unseen || inference->model->kind == PF_SKID_ONE_STEP)
		return pf_leaf_net_calls(inference->leaf);
	if (inference->class_count == 0)
		return 0;

	const struct pf_class *best = &inference->classes[0];
	const struct pf_anchor *items = inference->anchors.items;
	int32_t count = best->likeliest->bridge.call
				? -1 - inference->climb->rungs[best->likeliest->bridge.rung].height
				: 0;

	for (int i = items[best->likeliest->anchor].best_child; i != PF_NO_ANCHOR;
	     i = items[i].best_child)
		count++;
	return count;
}

static void build_best(const struct pf_inference *inference, struct pf_stack *ret)
{
	const struct pf_class *class = &inference->classes[0];
	const struct pf_observation *observation = inference->observation;
	const struct pf_anchor *anchor = &inference->anchors.items[class->likeliest->anchor];
	const struct pf_call *calls[PF_MAX_LOST];
	size_t lost = pf_bridge_calls(inference->climb, class->likeliest->bridge, calls);
	uint64_t cfa = class->likeliest->slot + PF_WORD;

	*ret = (struct pf_stack){
		.count = lost + 1,
		.caller = observation->capture.regs,
		.net_calls = net_calls(inference),
	};

	pf_set_reg(&ret->caller, PF_RSP, cfa);
	pf_set_reg(&ret->caller, PF_RIP, anchor->address);
	if (anchor->kind == PF_ANCHOR_BEYOND)
		ret->caller.known &= ~PF_REG_BIT(PF_RIP);
	if (anchor->has_base)
		pf_set_reg(&ret->caller, anchor->base_reg, anchor->base_value);
	for (size_t i = lost; i > 0; i--) {
		ret->frames[i] = (struct pf_stack_frame){
			return_address_of(observation->space, calls[i - 1]), cfa
		};
		cfa -= pf_lost_frame_size(calls[i - 1]);
	}
	ret->frames[0] = (struct pf_stack_frame){ observation->ip, cfa };
}

/* The leaf, and as many callers as nearly all of the probability agrees on. */
static void build_cut(const struct pf_inference *inference, double certain, struct pf_stack *ret)
{
	double agreed[PF_MAX_LOST] = { 0 };
	struct callers best;
	struct callers other;

	*ret = (struct pf_stack){
		.count = 1,
		.frames[0].pc = inference->observation->ip,
		.is_cut = true,
		.net_calls = net_calls(inference),
	};
	if (inference->class_count == 0)
		return;
	list_callers(inference, &inference->classes[0], &best);

	size_t most = PF_MIN(best.count, PF_MAX_LOST);

	for (size_t i = 0; i < inference->class_count; i++) {
		list_callers(inference, &inference->classes[i], &other);
		for (size_t at = 0; at < PF_MIN(most, other.count) && best.items[at].function &&
				    best.items[at].function == other.items[at].function;
		     at++)
			agreed[at] += inference->classes[i].probability;
	}
	for (size_t at = 0; at < most && agreed[at] >= certain && best.items[at].function; at++)
		ret->frames[ret->count++].pc = best.items[at].pc;
}

static enum pf_reason reason_for(const struct pf_inference *inference, const struct pf_stack *stack)
{
	if (inference->clues->leaf_returned && stack->count == 2)
		return PF_REASON_RET;
	if (stack->count > 1)
		return PF_REASON_SKID_RETURNED;
	return stack->net_calls > 0 ? PF_REASON_SKID_CALLED : PF_REASON_SKID_IN_FRAME;
}

static const struct pf_region *missing_file(const struct pf_space *space)
{
	for (size_t i = 0; i < space->count; i++)
		if (space->regions[i].kind == PF_REGION_FILE && !space->regions[i].object)
			return &space->regions[i];
	return NULL;
}

/* Whether a call of the stack is taken to lead somewhere for want of anything better. */
static bool has_guessed_call(const struct pf_inference *inference, const struct pf_class *class)
{
	const struct pf_call *calls[PF_MAX_LOST + 1];
	size_t count = pf_bridge_calls(inference->climb, class->likeliest->bridge, calls);
	struct pf_function *callee = inference->leaf->function;

	calls[count] = inference->anchors.items[class->likeliest->anchor].call;
	for (size_t i = 0; count > 0 && i <= count; callee = calls[i++]->function)
		if (!calls[i] ||
		    (pf_link_share(inference->model->scope, calls[i], callee) == 0 &&
		     pf_evidence_count(inference->model->evidence, calls[i], callee) < 1))
			return true;
	return false;
}

/* Code that cannot be read, which the best stack leans on or steps over. */
static const struct pf_region *unreadable_on_the_way(const struct pf_inference *inference)
{
	const struct pf_class *best = inference->class_count ? &inference->classes[0] : NULL;
	int last = best ? best->likeliest->anchor : inference->anchors.best;

	for (int i = 0; i <= last; i++) {
		const struct pf_anchor *anchor = &inference->anchors.items[i];

		if (anchor->kind == PF_ANCHOR_OPAQUE && (!anchor->region->object || i == last))
			return anchor->region;
	}

	const struct pf_region *missing = missing_file(inference->observation->space);

	return missing && best && has_guessed_call(inference, best) ? missing : NULL;
}

/* Code that cannot be read, without which it is not known that the sample is beyond repair. */
static const struct pf_region *unreadable_anywhere(const struct pf_inference *inference,
						   const struct pf_backtrace *recorded)
{
	const struct pf_space *space = inference->observation->space;

	if (recorded->count > 1 && !recorded->frames[1].point) {
		struct pf_anchor anchor;

		if (pf_anchor_from_word(space, recorded->frames[1].pc, &anchor) &&
		    anchor.kind == PF_ANCHOR_OPAQUE && !inference->clues->leaf_returned)
			return anchor.region;
	}
	return missing_file(space);
}

void pf_judge_unreadable(const struct pf_region *region, struct pf_judgement *ret)
{
	ret->reason = pf_reason_unreadable(region);
	ret->missing = ret->reason == PF_REASON_MISSING_OBJECT ? region->binary : NULL;
}

void pf_judge_sound(const struct pf_backtrace *recorded, struct pf_judgement *ret)
{
	ret->reason = recorded->is_context ? PF_REASON_CONTEXT_STACK : PF_REASON_SOUND;
	if (recorded->end == PF_END_DUMP && recorded->reach) {
		ret->reason = PF_REASON_DUMP_TOO_SMALL;
		ret->dump_wanted = recorded->reach;
	}
}

static void judge_broken(const struct pf_inference *inference,
			 const struct pf_engine_options *options, bool is_best_recorded,
			 struct pf_judgement *ret)
{
	bool has_guess = ret->confidence > 0;

	ret->reason =
		ret->confidence > 1 - PF_CERTAIN ? PF_REASON_AMBIGUOUS : PF_REASON_NO_EXPLANATION;
	if (options->broken == PF_BROKEN_KEEP ||
	    (options->broken == PF_BROKEN_GUESS && is_best_recorded))
		return;
	ret->mark = PF_MARK_BROKEN;
	if (options->broken == PF_BROKEN_GUESS && has_guess)
		build_best(inference, &ret->stack);
	else
		build_cut(inference, PF_MAX(PF_CERTAIN, options->min_confidence), &ret->stack);
}

void pf_decide(const struct pf_inference *inference, const struct pf_stakes *stakes,
	       struct pf_judgement *ret)
{
	const struct pf_engine_options *options = stakes->options;
	bool is_best_recorded;
	double recorded = chance_of_recorded(inference, stakes->recorded, &is_best_recorded);

	ret->inferred = true;
	ret->confidence = inference->class_count ? inference->classes[0].probability : 0;
	if (recorded >= (stakes->was_passed ? STILL_PLAUSIBLE : PF_KEEP_RECORDED) ||
	    (is_best_recorded && recorded >= options->min_confidence)) {
		ret->confidence = PF_MIN(recorded, 1);
		pf_judge_sound(stakes->recorded, ret);
		return;
	}

	const struct pf_region *unreadable = unreadable_on_the_way(inference);
	/* What an earlier run left for the same reason as this one would, stays left. */
	bool was_left = stakes->was_passed && (options->broken == PF_BROKEN_KEEP ||
					       unreadable_anywhere(inference, stakes->recorded));

	if (!unreadable && !was_left && ret->confidence > 0 &&
	    ret->confidence >= options->min_confidence) {
		build_best(inference, &ret->stack);
		ret->reason = reason_for(inference, &ret->stack);
		ret->mark = PF_MARK_REPAIRED;
		return;
	}
	if (!unreadable)
		unreadable = unreadable_anywhere(inference, stakes->recorded);
	if (unreadable)
		pf_judge_unreadable(unreadable, ret);
	else
		judge_broken(inference, options, is_best_recorded, ret);
}

void pf_list_hypotheses(const struct pf_inference *inference, struct pf_hypotheses *ret)
{
	struct callers callers;

	ret->count = PF_MIN(inference->class_count, PF_HYPOTHESES_SHOWN);
	for (size_t i = 0; i < ret->count; i++) {
		struct pf_hypothesis *hypothesis = &ret->items[i];

		list_callers(inference, &inference->classes[i], &callers);
		*hypothesis = (struct pf_hypothesis){
			.probability = inference->classes[i].probability,
			.lost = callers.lost,
			.count = PF_MIN(callers.count + 1, PF_HYPOTHESIS_FRAMES),
			.pcs[0] = inference->observation->ip,
		};
		for (size_t at = 1; at < hypothesis->count; at++)
			hypothesis->pcs[at] = callers.items[at - 1].pc;
	}
}
