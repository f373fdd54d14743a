#include "report/profile.h"

#include <stdio.h>

#include "base/array.h"
#include "process/binaries.h"
#include "report/cause.h"

void pf_profile_init(struct pf_profile *profile, bool has_kernel_frames)
{
	*profile = (struct pf_profile){ .has_kernel_frames = has_kernel_frames,
					.first_time = UINT64_MAX };
	pf_memo_init(&profile->frames);
	pf_memo_init(&profile->stacks);
	pf_memo_init(&profile->rows);
}

void pf_profile_deinit(struct pf_profile *profile)
{
	pf_memo_deinit(&profile->frames);
	pf_memo_deinit(&profile->stacks);
	pf_memo_deinit(&profile->rows);
}

static struct pf_profile_frame frame_at(const struct pf_sample_result *sample, uint64_t address)
{
	const struct pf_region *region =
		sample->space ? pf_space_find(sample->space, address) : NULL;

	if (!region)
		return (struct pf_profile_frame){ .kind = PF_CODE_UNKNOWN };
	if (!region->binary)
		return (struct pf_profile_frame){ .kind = PF_CODE_JIT,
						  .pid = sample->id.pid,
						  .address = address };
	return (struct pf_profile_frame){
		.kind = PF_CODE_BINARY,
		.binary = region->binary,
		.object = region->object,
		.address = address - region->bias,
		.mapped_offset = region->object ? 0 : region->start - region->bias,
		.mapped_size = region->object ? 0 : region->end - region->start
	};
}

const struct pf_profile_frame *pf_profile_keep_frame(struct pf_profile *profile,
						     struct pf_profile_frame frame)
{
	/* No pointer is odd. */
	frame.key =
		frame.binary
			? PF_KEY(frame.binary,
				 frame.address ^ pf_hash_mix(pf_hash_mix(0, frame.mapped_offset),
							     frame.mapped_size))
			: PF_KEY((uint64_t)frame.pid << 32 | frame.kind << 1 | 1, frame.address);
	return pf_memo_need(&profile->frames, &frame, sizeof(frame));
}

static bool push(struct pf_profile *profile, struct pf_profile_frame frame,
		 const struct pf_profile_stack **stack)
{
	const struct pf_profile_frame *leaf = pf_profile_keep_frame(profile, frame);
	const struct pf_profile_stack deeper = { PF_KEY(leaf, *stack), leaf, *stack };

	*stack = leaf ? pf_memo_need(&profile->stacks, &deeper, sizeof(deeper)) : NULL;
	return *stack;
}

static void backtrace_of_chain(const struct pf_sample_result *sample, enum pf_side side,
			       struct pf_backtrace *ret)
{
	struct pf_chain_part chain = sample->chains[sample->chains[side].count ? side : PF_BEFORE];

	ret->end = PF_END_BROKEN;
	ret->count = PF_MIN(chain.count, PF_MAX_FRAMES);
	for (size_t i = 0; i < ret->count; i++)
		ret->frames[i] = (struct pf_frame){ .pc = pf_load_u64(chain.entries + i * PF_WORD),
						    .is_return = i > 0 && sample->is_framed };
	if (!ret->count && !sample->in_kernel)
		ret->frames[ret->count++] = (struct pf_frame){ .pc = sample->ip };
}

static bool add_kernel(struct pf_profile *profile, const struct pf_sample_result *sample,
		       enum pf_side side, const struct pf_profile_stack **stack)
{
	bool is_dropped =
		side == PF_AFTER && sample->judgement && sample->judgement->drops_kernel_frames;
	size_t count = profile->has_kernel_frames && !is_dropped
			       ? PF_MIN(sample->kernel_chain.count, PF_MAX_FRAMES)
			       : 0;
	struct pf_profile_frame frame = { .kind = PF_CODE_KERNEL,
					  .address = profile->has_kernel_frames ? sample->ip : 0 };

	if (!count)
		return !sample->in_kernel || push(profile, frame, stack);
	while (count--) {
		frame.address = pf_load_u64(sample->kernel_chain.entries + count * PF_WORD);
		if (!push(profile, frame, stack))
			return false;
	}
	return true;
}

static bool is_whole(const struct pf_sample_result *sample, const struct pf_backtrace *backtrace)
{
	struct pf_ending ending;

	if (sample->judgement && sample->judgement->stack.is_cut)
		return false;
	return pf_sample_can_unwind(sample, sample->before)
		       ? backtrace->end == PF_END_ROOT
		       : !pf_ending_of(sample, &ending) || ending.culprit.cause == PF_CAUSE_NONE;
}

static bool add_side(struct pf_profile *profile, const struct pf_sample_result *sample,
		     enum pf_side side, struct pf_profile_row *row)
{
	const struct pf_capture *capture =
		side == PF_AFTER && sample->after ? sample->after : sample->before;
	struct pf_backtrace unwound;
	const struct pf_backtrace *backtrace = &unwound;

	if (side == PF_AFTER && sample->written)
		backtrace = sample->written;
	else if (pf_sample_can_unwind(sample, capture))
		pf_unwind(sample->space, capture, &unwound);
	else
		backtrace_of_chain(sample, side, &unwound);
	row->is_whole = is_whole(sample, backtrace);
	row->stacks[side] = NULL;
	for (size_t i = backtrace->count; i-- > 0;) {
		uint64_t address = backtrace->frames[i].pc - backtrace->frames[i].is_return;

		/* A repair may have moved the registers' IP within its function. */
		if (i == 0 && side == PF_AFTER && sample->after)
			address = sample->ip;
		if (!push(profile, frame_at(sample, address), &row->stacks[side]))
			return false;
	}
	return add_kernel(profile, sample, side, &row->stacks[side]);
}

static enum pf_fate fate_of(const struct pf_judgement *judgement, enum pf_verdict verdict)
{
	static const enum pf_fate fates[PF_VERDICT_COUNT + 1] = {
		[PF_CONSISTENT] = PF_FATE_CONSISTENT,
		[PF_REPAIRED] = PF_FATE_REPAIRED,
		[PF_BROKEN] = PF_FATE_BROKEN,
		[PF_UNCHECKED] = PF_FATE_UNCHECKED,
	};

	return judgement && (judgement->was_guessed || pf_judgement_is_guess(judgement))
		       ? PF_FATE_GUESSED
		       : fates[verdict];
}

static struct pf_key key_of(const struct pf_profile_row *row)
{
	const uint64_t words[] = { row->event,
				   row->pid,
				   row->tid,
				   row->verdict,
				   row->fate,
				   row->is_completed,
				   row->is_whole,
				   pf_load_u64((const uint8_t *)row->comm),
				   pf_load_u64((const uint8_t *)row->comm + PF_WORD) };
	uint64_t hash = pf_hash_mix(0, (uintptr_t)row->stacks[PF_BEFORE]);

	for (size_t i = 0; i < PF_ARRAY_SIZE(words); i++)
		hash = pf_hash_mix(hash, words[i]);
	return PF_KEY(row->stacks[PF_AFTER], hash);
}

/* That its callers are right as far as they go, leaving aside the doubts that it names. */
static double chance_sure(const struct pf_sample_result *sample)
{
	const struct pf_judgement *judgement = sample->judgement;
	double completed = pf_sample_added_frames(sample) ? sample->completion.chance : 1;

	/* A chain of frame pointers may skip a caller. */
	if (!judgement)
		return sample->is_framed ? 0 : completed;
	return completed *
	       (judgement->doubts.are_known || judgement->stops_early || judgement->stack.is_cut
			? 1
			: PF_MIN(judgement->chance_after, 1));
}

static void note_time(struct pf_profile *profile, uint64_t time)
{
	uint_fast64_t first = profile->first_time;
	uint_fast64_t last = profile->last_time;

	while (time < first && !atomic_compare_exchange_weak(&profile->first_time, &first, time))
		continue;
	while (time > last && !atomic_compare_exchange_weak(&profile->last_time, &last, time))
		continue;
}

bool pf_profile_add(struct pf_profile *profile, const struct pf_sample_result *sample)
{
	struct pf_profile_row new = {
		.event = sample->event,
		.pid = sample->id.pid,
		.tid = sample->id.tid,
		.verdict = sample->judgement ? pf_reason_verdict(sample->judgement->reason)
					     : PF_VERDICT_COUNT,
		.is_completed = pf_sample_added_frames(sample),
	};

	new.fate = fate_of(sample->judgement, new.verdict);
	snprintf(new.comm, sizeof(new.comm), "%s", sample->comm ? sample->comm : "");
	if (!add_side(profile, sample, PF_BEFORE, &new))
		return false;
	new.stacks[PF_AFTER] = new.stacks[PF_BEFORE];
	if ((sample->after || sample->chains[PF_AFTER].count || pf_sample_becomes_chain(sample) ||
	     (sample->judgement && sample->judgement->drops_kernel_frames)) &&
	    !add_side(profile, sample, PF_AFTER, &new))
		return false;
	note_time(profile, sample->id.time);
	new.key = key_of(&new);

	struct pf_profile_row *row = pf_memo_need(&profile->rows, &new, sizeof(new));

	if (row) {
		row->samples++;
		row->period_halves[0] += (uint32_t)sample->period;
		row->period_halves[1] += sample->period >> 32;
		row->weight += pf_sample_period(sample);
		row->unsure_weight +=
			(uint64_t)((double)pf_sample_period(sample) * (1 - chance_sure(sample)));
	}
	return row;
}

int pf_profile_compare_frames(const struct pf_profile_frame *a, const struct pf_profile_frame *b)
{
	if (a->kind != b->kind)
		return PF_COMPARE(a->kind, b->kind);
	if (a->binary != b->binary)
		return PF_COMPARE(pf_binary_info(a->binary)->index,
				  pf_binary_info(b->binary)->index);
	if (a->mapped_offset != b->mapped_offset)
		return PF_COMPARE(a->mapped_offset, b->mapped_offset);
	if (a->mapped_size != b->mapped_size)
		return PF_COMPARE(a->mapped_size, b->mapped_size);
	return a->pid != b->pid ? PF_COMPARE(a->pid, b->pid) : PF_COMPARE(a->address, b->address);
}
