#include "report/obstacle.h"

#include "code/object.h"

static enum pf_cause obstacle_in_file(const struct pf_region *region)
{
	static const enum pf_cause causes[] = {
		[PF_PLACED_PLAINLY] = PF_CAUSE_NONE,
		[PF_PLACED_MOVED] = PF_CAUSE_MOVED_TEXT,
		[PF_PLACED_OUT_OF_REACH] = PF_CAUSE_OUT_OF_REACH,
		[PF_PLACED_TWICE] = PF_CAUSE_MAPPED_AS_DATA,
		[PF_PLACED_BEFORE_EXEC] = PF_CAUSE_OLD_MAPPING,
		[PF_PLACED_OVER_ANOTHER] = PF_CAUSE_REUSED_ADDRESS,
		[PF_PLACED_SHIFTED] = PF_CAUSE_SHIFTED_CODE,
	};

	return region ? causes[region->placement] : PF_CAUSE_NONE;
}

static enum pf_cause obstacle_in_code(const struct pf_region *region, const struct pf_point *point)
{
	if (!point)
		return region && region->object ? PF_CAUSE_NO_CFI : PF_CAUSE_JIT_FRAMES;
	if (point->function->source == PF_FROM_DEBUG_FRAME)
		return PF_CAUSE_DEBUG_FRAME_ONLY;
	if (point->function->source != PF_FROM_EH_FRAME || point->row->is_assumed)
		return PF_CAUSE_NO_CFI;
	return pf_object_has_frame_index(point->function->object) ? PF_CAUSE_NONE
								  : PF_CAUSE_NO_FRAME_INDEX;
}

struct pf_obstacle pf_obstacle_of(const struct pf_sample_result *sample)
{
	const struct pf_capture *capture = sample->after ? sample->after : sample->before;
	const struct pf_backtrace *backtrace = sample->written;
	const struct pf_frame *last =
		&backtrace->frames[backtrace->count - pf_sample_added_frames(sample) - 1];
	const struct pf_region *region = NULL;

	for (const struct pf_frame *frame = backtrace->frames; frame <= last; frame++) {
		if (!region || frame->pc < region->start || frame->pc >= region->end)
			region = pf_space_find(sample->space, frame->pc);

		enum pf_cause cause =
			frame < last ? obstacle_in_code(region, frame->point) : PF_CAUSE_NONE;

		if (cause == PF_CAUSE_NONE)
			cause = obstacle_in_file(region);
		if (cause != PF_CAUSE_NONE)
			return (struct pf_obstacle){ cause, frame };
	}
	if (sample->needs_popped)
		return (struct pf_obstacle){ PF_CAUSE_EPILOGUE, backtrace->frames };
	/* With libunwind, perf cannot read a dump's last word. */
	if (last->is_return && last->sp - capture->regs.value[PF_RSP] == capture->dump_len)
		return (struct pf_obstacle){ PF_CAUSE_DUMP_TOO_SMALL, last - 1 };
	return (struct pf_obstacle){ .cause = PF_CAUSE_NONE };
}
