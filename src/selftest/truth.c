#include "selftest/truth.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/array.h"

void pf_truth_deinit(struct pf_truth *truth)
{
	free(truth->samples);
}

static int by_time(const void *left, const void *right)
{
	return PF_COMPARE(((const struct pf_true_sample *)left)->time,
			  ((const struct pf_true_sample *)right)->time);
}

void pf_truth_sort(struct pf_truth *truth)
{
	pf_array_sort(truth->samples, truth->count, sizeof(*truth->samples), by_time);
}

const struct pf_true_sample *pf_truth_at(const struct pf_truth *truth, uint64_t time)
{
	size_t count = PF_COUNT_UP_TO(truth->samples, truth->count, time, time);

	return count && truth->samples[count - 1].time == time ? &truth->samples[count - 1] : NULL;
}

static void write_stack(const struct pf_true_sample *sample, FILE *out)
{
	fprintf(out, " %" PRIx64, PF_ARENA + sample->vaddr);
	for (const struct pf_context_node *at = sample->context; at->call; at = at->parent)
		fprintf(out, ",%" PRIx64, PF_ARENA + pf_call_return_vaddr(at->call) - 1);
}

void pf_truth_write(const struct pf_truth *truth, FILE *out)
{
	for (size_t i = 0; i < truth->count; i++) {
		const struct pf_true_sample *sample = &truth->samples[i];
		size_t depth = 1;

		if (!i || sample->pid != sample[-1].pid)
			fprintf(out,
				"space %" PRIu32 "\ncode %" PRIx64 " %" PRIx64
				" 0 " PF_WORKLOAD_PATH "\n",
				sample->pid, PF_ARENA, PF_ARENA + PF_STRIDE);
		for (const struct pf_context_node *at = sample->context; at->call; at = at->parent)
			depth++;
		fprintf(out, "sample %" PRIu32 " %" PRIu32 " %" PRIu64 " 0 %zu %zu", sample->pid,
			sample->tid, sample->time, depth, depth);
		write_stack(sample, out);
		write_stack(sample, out);
		fputs(" 0", out);
		for (const struct pf_context_node *at = sample->context; at->call; at = at->parent)
			fprintf(out, ",%" PRIx64, at->slot);
		fputc('\n', out);
	}
}
