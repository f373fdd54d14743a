/* The true stacks of a recording of the self-test's program. */
#ifndef PF_SELFTEST_TRUTH_H
#define PF_SELFTEST_TRUTH_H

#include "selftest/contexts.h"

/* The name that a folded recording has for the program; it is found by --symfs. */
#define PF_WORKLOAD_PATH "/" PF_WORKLOAD

struct pf_true_sample {
	uint64_t time;
	uint32_t pid;
	uint32_t tid;
	uint64_t vaddr;
	const struct pf_context_node *context;
};

/* Zeroed but for `contexts`, it is empty. */
struct pf_truth {
	const struct pf_contexts *contexts;
	struct pf_true_sample *samples; /* by time */
	size_t count, capacity;
	size_t user_samples; /* with those of the program's start, which have no truth */
};

void pf_truth_deinit(struct pf_truth *truth);
void pf_truth_sort(struct pf_truth *truth);

/* Or NULL. */
const struct pf_true_sample *pf_truth_at(const struct pf_truth *truth, uint64_t time);

/* As tests/sim/truth.h has it, but that no skid is known. Write errors are left in the stream. */
void pf_truth_write(const struct pf_truth *truth, FILE *out);

#endif
