#include "report/cause.h"

#include "code/object.h"
#include "code/point.h"
#include "process/launch.h"

static struct pf_culprit blame(const struct pf_space *space, const struct pf_frame *frame,
			       enum pf_cause cause)
{
	uint64_t address = frame->pc - frame->is_return;
	const struct pf_region *region = pf_space_find(space, address);

	if (!region || !region->object)
		return (struct pf_culprit){ region ? region->binary : NULL, .cause = cause };
	return (struct pf_culprit){ region->binary, region->object,
				    frame->point ? frame->point->function->start
						 : address - region->bias,
				    cause };
}

/* The function that takes up most of the stack in a row, as one frame or by calling itself. */
static const struct pf_frame *largest_frame(const struct pf_backtrace *backtrace, size_t count)
{
	const struct pf_frame *frames = backtrace->frames;
	const struct pf_frame *largest = frames;
	uint64_t most = 0;

	for (size_t first = 0, i = 0; i < count; i++) {
		uint64_t end = i + 1 < count ? frames[i + 1].sp : frames[0].sp + backtrace->reach;

		if (pf_owner_of(frames[i].point, frames[i].pc) !=
		    pf_owner_of(frames[first].point, frames[first].pc))
			first = i;
		if (end > frames[first].sp && end - frames[first].sp > most) {
			most = end - frames[first].sp;
			largest = &frames[first];
		}
	}
	return largest;
}

static enum pf_cause cause_in(const struct pf_region *region)
{
	if (!region)
		return PF_CAUSE_BROKEN;
	if (region->kind == PF_REGION_ANONYMOUS)
		return PF_CAUSE_JIT_CODE;
	return region->object ? PF_CAUSE_NO_CFI : PF_CAUSE_MISSING_OBJECT;
}

static enum pf_cause cause_of(const struct pf_space *space, const struct pf_backtrace *backtrace)
{
	const struct pf_frame *last = &backtrace->frames[backtrace->count - 1];
	enum pf_cause in_code = cause_in(pf_space_find(space, last->pc - last->is_return));

	if (backtrace->end == PF_END_ROOT || pf_backtrace_is_at_entry(space, backtrace))
		return PF_CAUSE_NONE;
	if (backtrace->count == PF_MAX_FRAMES)
		return PF_CAUSE_TOO_DEEP;
	if (backtrace->end == PF_END_DUMP || (in_code == PF_CAUSE_JIT_CODE && backtrace->slot))
		return PF_CAUSE_DUMP_TOO_SMALL;
	if (backtrace->end == PF_END_ELSEWHERE)
		return PF_CAUSE_OTHER_STACK;
	return backtrace->end == PF_END_MISSING || backtrace->end == PF_END_NO_CFI
		       ? in_code
		       : PF_CAUSE_BROKEN;
}

/* What keeps perf from going on from this frame. */
static enum pf_cause pitfall_at(const struct pf_region *region, const struct pf_function *function)
{
	static const enum pf_cause causes[] = {
		[PF_PITFALL_MOVED] = PF_CAUSE_MOVED_TEXT,
		[PF_PITFALL_AS_DATA] = PF_CAUSE_MAPPED_AS_DATA,
		[PF_PITFALL_OLD_MAPPING] = PF_CAUSE_OLD_MAPPING,
	};

	if (region->pitfall != PF_PITFALL_NONE)
		return causes[region->pitfall];
	if (function->source == PF_FROM_DEBUG_FRAME)
		return PF_CAUSE_DEBUG_FRAME_ONLY;
	return pf_object_has_frame_index(function->object) ? PF_CAUSE_NONE
							   : PF_CAUSE_NO_FRAME_INDEX;
}

static void find_pitfall(const struct pf_space *space, const struct pf_backtrace *backtrace,
			 struct pf_ending *ending)
{
	const struct pf_region *region = NULL;

	for (const struct pf_frame *frame = backtrace->frames;
	     frame + 1 < backtrace->frames + backtrace->count &&
	     ending->culprit.cause == PF_CAUSE_NONE;
	     frame++) {
		if (!frame->point)
			continue;
		if (!region || frame->pc < region->start || frame->pc >= region->end) {
			region = pf_space_find(space, frame->pc);
			ending->is_shifted |=
				pf_object_has_shifted_code(frame->point->function->object);
		}

		enum pf_cause cause =
			region ? pitfall_at(region, frame->point->function) : PF_CAUSE_NONE;

		if (cause != PF_CAUSE_NONE)
			ending->culprit = blame(space, frame, cause);
	}
}

static void end_of_dump(const struct pf_sample_result *sample, struct pf_ending *ret)
{
	const struct pf_backtrace *backtrace = sample->written;
	const struct pf_frame *last = &backtrace->frames[backtrace->count - 1];
	enum pf_cause cause = cause_of(sample->space, backtrace);

	if (sample->after && sample->judgement->stack.is_cut)
		cause = PF_CAUSE_BROKEN;
	if (cause == PF_CAUSE_DUMP_TOO_SMALL)
		last = largest_frame(backtrace, backtrace->count - pf_sample_added_frames(sample));
	ret->frames = backtrace->count;
	if (cause != PF_CAUSE_NONE)
		ret->culprit = blame(sample->space, last, cause);
	else if (sample->resolution != PF_RESOLUTION_RESOLVED)
		find_pitfall(sample->space, backtrace, ret);
}

static struct pf_frame frame_of_entry(const struct pf_sample_result *sample,
				      const struct pf_user_chain *chain, size_t index)
{
	struct pf_frame frame = { pf_load_u64(chain->entries + index * PF_WORD),
				  .is_return = index > 0 && sample->is_framed };
	const struct pf_region *region = pf_space_find(sample->space, frame.pc);

	if (region && region->object)
		frame.point =
			pf_point_at(region->object, frame.pc - frame.is_return - region->bias);
	return frame;
}

/*
 * The C library has no frame pointers, so a chain of them is whole once it gets to the library's
 * call of main or of a thread's function: one through a pointer, into another object.
 */
static bool is_outermost(const struct pf_frame *callee, const struct pf_frame *caller)
{
	const struct pf_call *call =
		caller->point && callee->point ? pf_point_call(caller->point) : NULL;

	return call && call->target.kind == PF_TARGET_INDIRECT &&
	       (call->function->object != callee->point->function->object ||
		pf_call_is_launch(call));
}

static void end_of_chain(const struct pf_sample_result *sample, const struct pf_user_chain *chain,
			 struct pf_ending *ret)
{
	size_t count = 1;

	while (count < chain->count &&
	       pf_space_find(sample->space, pf_load_u64(chain->entries + count * PF_WORD)))
		count++;

	struct pf_frame last = frame_of_entry(sample, chain, count - 1);
	struct pf_frame callee = frame_of_entry(sample, chain, count - 1 - (count > 1));
	const struct pf_region *region = pf_space_find(sample->space, last.pc);
	enum pf_cause cause = last.point ? PF_CAUSE_DUMP_TOO_SMALL : cause_in(region);

	ret->frames = count;
	if (last.point ? pf_row_is_root(last.point->row) ||
				 (sample->is_framed && count > 1 && is_outermost(&callee, &last))
		       : cause == PF_CAUSE_NO_CFI &&
				 pf_object_is_at_entry(region->object, last.pc - region->bias))
		return;
	if (region && pf_is_context_root(region, last.pc + !last.is_return))
		return;
	if (sample->is_framed && cause != PF_CAUSE_MISSING_OBJECT)
		cause = count >= PF_PERF_MAX_STACK ? PF_CAUSE_TOO_DEEP : PF_CAUSE_NO_FRAME_POINTER;
	ret->culprit = blame(sample->space, &last, cause);
}

bool pf_ending_of(const struct pf_sample_result *sample, struct pf_ending *ret)
{
	const struct pf_user_chain *chain =
		&sample->chains[sample->chains[PF_AFTER].count ? PF_AFTER : PF_BEFORE];

	*ret = (struct pf_ending){ .culprit.cause = PF_CAUSE_NONE };
	if (sample->written)
		end_of_dump(sample, ret);
	else if (sample->space && chain->count && !sample->has_dump)
		end_of_chain(sample, chain, ret);
	return ret->frames;
}
