#include "report/counts.h"

#include "base/array.h"
#include "report/text.h"

#define MILLION 1e6

static void add_judgement(struct pf_sample_counts *counts, const struct pf_judgement *judgement)
{
	counts->precise++;
	counts->reasons[judgement->reason]++;
	counts->right_millionths[PF_BEFORE] += (uint64_t)(judgement->chance_before * MILLION);
	counts->right_millionths[PF_AFTER] += (uint64_t)(judgement->chance_after * MILLION);
	counts->stop_early += judgement->stops_early;
	counts->start_elsewhere += judgement->starts_elsewhere;
	counts->without_frame_pointers += judgement->lacks_frame_pointers;
	counts->with_garbage += judgement->garbage != 0;

	bool is_marked = judgement->mark == PF_MARK_BROKEN;

	counts->cut += is_marked && judgement->stack.is_cut;
	counts->guessed += pf_judgement_is_guess(judgement);
	counts->guessed_earlier += judgement->was_guessed;
	if (is_marked || judgement->was_guessed)
		counts->guessed_millionths += (uint64_t)(judgement->chance_after * MILLION);
	if (judgement->inferred && pf_reason_verdict(judgement->reason) == PF_REPAIRED) {
		counts->inferred++;
		counts->inferred_millionths += (uint64_t)(judgement->confidence * MILLION);
	}
}

void pf_sample_counts_add_sample(struct pf_sample_counts *counts,
				 const struct pf_sample_result *sample)
{
	counts->samples++;
	counts->period += pf_sample_period(sample);
	counts->with_dump += sample->has_dump;
	counts->with_user_chain += !sample->has_dump && sample->chains[PF_BEFORE].count;
	counts->resolved += sample->resolution == PF_RESOLUTION_RESOLVED;
	counts->kept_dump += sample->resolution == PF_RESOLUTION_KEPT_DUMP;
	counts->lost_dump += sample->resolution == PF_RESOLUTION_LOST_DUMP;
	counts->completed_earlier += sample->was_completed;
	counts->completed += pf_sample_added_frames(sample) != 0;
	counts->with_inferred_frames += sample->completion.inferred != 0;
	if (!sample->judgement)
		return;
	add_judgement(counts, sample->judgement);
	counts->chains += sample->is_framed;
	counts->with_data_address += sample->has_data_address;
	counts->without_ip += !sample->ip && sample->judgement->reason == PF_REASON_NO_MAPPING;
}

void pf_sample_counts_merge(struct pf_sample_counts *counts, const struct pf_sample_counts *other)
{
	counts->samples += other->samples;
	counts->period += other->period;
	counts->with_dump += other->with_dump;
	counts->with_user_chain += other->with_user_chain;
	counts->precise += other->precise;
	counts->with_data_address += other->with_data_address;
	counts->right_millionths[PF_BEFORE] += other->right_millionths[PF_BEFORE];
	counts->right_millionths[PF_AFTER] += other->right_millionths[PF_AFTER];
	counts->stop_early += other->stop_early;
	counts->start_elsewhere += other->start_elsewhere;
	counts->without_frame_pointers += other->without_frame_pointers;
	counts->chains += other->chains;
	counts->with_garbage += other->with_garbage;
	counts->without_ip += other->without_ip;
	counts->inferred += other->inferred;
	counts->inferred_millionths += other->inferred_millionths;
	counts->cut += other->cut;
	counts->guessed += other->guessed;
	counts->guessed_earlier += other->guessed_earlier;
	counts->guessed_millionths += other->guessed_millionths;
	counts->lost_dump += other->lost_dump;
	counts->completed_earlier += other->completed_earlier;
	counts->resolved += other->resolved;
	counts->kept_dump += other->kept_dump;
	for (size_t i = 0; i < PF_REASON_COUNT; i++)
		counts->reasons[i] += other->reasons[i];
	counts->completed += other->completed;
	counts->with_inferred_frames += other->with_inferred_frames;
}

uint64_t pf_sample_counts_verdict(const struct pf_sample_counts *counts, enum pf_verdict verdict)
{
	uint64_t sum = 0;

	for (enum pf_reason reason = 0; reason < PF_REASON_COUNT; reason++)
		sum += pf_reason_verdict(reason) == verdict ? counts->reasons[reason] : 0;
	return sum;
}

double pf_sample_counts_expected_right(const struct pf_sample_counts *counts, enum pf_side side)
{
	return pf_percent(counts->right_millionths[side], counts->precise) / MILLION;
}

uint64_t pf_sample_counts_to_realign(const struct pf_sample_counts *counts)
{
	return counts->reasons[PF_REASON_WRONG_CHAIN] + counts->reasons[PF_REASON_FIXED_IBS];
}

double pf_sample_counts_guesses_right(const struct pf_sample_counts *counts)
{
	return pf_percent(counts->guessed_millionths, pf_sample_counts_guesses(counts)) / MILLION;
}

double pf_sample_counts_mean_confidence(const struct pf_sample_counts *counts)
{
	if (!counts->inferred)
		return 0;
	return (double)counts->inferred_millionths / MILLION / (double)counts->inferred;
}
