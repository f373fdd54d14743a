#include "report/cause.h"

#include "code/point.h"
#include "deduce/chain.h"
#include "report/obstacle.h"
#include "unwind/roots.h"

static struct pf_culprit blame(const struct pf_space *space, const struct pf_frame *frame,
			       enum pf_cause cause)
{
	uint64_t address = frame->pc - frame->is_return;
	const struct pf_region *region = pf_space_find(space, address);

	if (cause == PF_CAUSE_JIT_CODE)
		return (struct pf_culprit){ .cause = cause,
					    .jit_language = pf_language_of_jit(space) };
	if (!region || !region->object)
		return (struct pf_culprit){ region ? region->binary : NULL, .cause = cause };
	return (struct pf_culprit){ region->binary, region->object,
				    frame->point ? frame->point->function->start
						 : address - region->bias,
				    .cause = cause };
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
		return PF_CAUSE_NO_MAPPING;
	if (region->kind == PF_REGION_ANONYMOUS)
		return PF_CAUSE_JIT_CODE;
	return region->object ? PF_CAUSE_NO_CFI : PF_CAUSE_MISSING_OBJECT;
}

static enum pf_cause cause_of(const struct pf_space *space, const struct pf_backtrace *backtrace)
{
	const struct pf_frame *last = &backtrace->frames[backtrace->count - 1];
	enum pf_cause in_code = cause_in(pf_space_find(space, last->pc - last->is_return));

	if (backtrace->end == PF_END_ROOT)
		return PF_CAUSE_NONE;
	if (!last->pc)
		return PF_CAUSE_NO_STACK;
	if (backtrace->count == PF_MAX_FRAMES)
		return PF_CAUSE_TOO_DEEP;
	if (pf_backtrace_outruns_dump(space, backtrace))
		return PF_CAUSE_DUMP_TOO_SMALL;
	if (backtrace->end == PF_END_ELSEWHERE)
		return PF_CAUSE_OTHER_STACK;
	return backtrace->end == PF_END_MISSING || backtrace->end == PF_END_NO_CFI
		       ? in_code
		       : PF_CAUSE_BROKEN;
}

static void end_of_dump(const struct pf_sample_result *sample, struct pf_ending *ret)
{
	const struct pf_backtrace *backtrace = sample->written;
	const struct pf_judgement *judgement = sample->judgement;
	struct pf_obstacle end = { cause_of(sample->space, backtrace),
				   &backtrace->frames[backtrace->count - 1] };

	ret->frames = backtrace->count;
	if (sample->after && judgement->stack.is_cut)
		end.cause = PF_CAUSE_BROKEN;
	/* It is the skid that breaks it, and the binary that would mend it. */
	if (end.cause == PF_CAUSE_BROKEN && judgement &&
	    judgement->reason == PF_REASON_MISSING_OBJECT) {
		ret->culprit =
			(struct pf_culprit){ judgement->missing, .cause = PF_CAUSE_MISSING_OBJECT };
		return;
	}
	if (end.cause == PF_CAUSE_DUMP_TOO_SMALL)
		end.frame =
			largest_frame(backtrace, backtrace->count - pf_sample_added_frames(sample));
	if (end.cause == PF_CAUSE_NONE && !pf_sample_becomes_chain(sample))
		end = pf_obstacle_of(sample);
	if (end.cause != PF_CAUSE_NONE)
		ret->culprit = blame(sample->space, end.frame, end.cause);
}

static struct pf_frame frame_of_entry(const struct pf_sample_result *sample,
				      const struct pf_chain_part *chain, size_t index)
{
	return pf_frame_at(sample->space, pf_load_u64(chain->entries + index * PF_WORD),
			   index > 0 && sample->is_framed);
}

static bool is_root(const struct pf_region *region, const struct pf_frame *frame)
{
	return region && ((frame->point ? pf_row_is_root(frame->point->row)
					: pf_is_process_root(region, frame->pc)) ||
			  pf_is_context_root(region, frame->pc + !frame->is_return));
}

static void end_of_chain(const struct pf_sample_result *sample, const struct pf_chain_part *chain,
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
	if (last.point && last.point->row->has_callers_elsewhere)
		cause = PF_CAUSE_OTHER_STACK;
	else if (sample->was_whole || is_root(region, &last) ||
		 (sample->is_framed && count > 1 && pf_is_outermost(&callee, &last)))
		return;
	if (!sample->is_framed && cause == PF_CAUSE_DUMP_TOO_SMALL && sample->judgement &&
	    sample->judgement->reason == PF_REASON_ALREADY_BROKEN &&
	    !sample->judgement->chance_after)
		cause = PF_CAUSE_BROKEN;
	if (sample->is_framed && cause != PF_CAUSE_MISSING_OBJECT && cause != PF_CAUSE_NO_MAPPING &&
	    cause != PF_CAUSE_JIT_CODE)
		cause = count >= PF_PERF_MAX_STACK ? PF_CAUSE_TOO_DEEP : PF_CAUSE_NO_FRAME_POINTER;
	ret->culprit = blame(sample->space, &last, cause);
}

bool pf_ending_of(const struct pf_sample_result *sample, struct pf_ending *ret)
{
	const struct pf_chain_part *chain =
		&sample->chains[sample->chains[PF_AFTER].count ? PF_AFTER : PF_BEFORE];

	*ret = (struct pf_ending){ .culprit.cause = PF_CAUSE_NONE };
	if (sample->written)
		end_of_dump(sample, ret);
	else if (!sample->space)
		return false;
	else if (sample->is_32_bit && sample->has_dump)
		ret->culprit.cause = PF_CAUSE_UNSUPPORTED_ABI;
	else if (chain->count && !sample->has_dump)
		end_of_chain(sample, chain, ret);
	else if (!sample->in_kernel && !(sample->has_dump && sample->before))
		ret->culprit.cause = PF_CAUSE_NO_STACK;
	return ret->frames || ret->culprit.cause != PF_CAUSE_NONE;
}
