/*
 * The distinct stacks of a recording, by address, as a reader would unwind them before and after
 * the repair. Any thread may add to it. Equal frames, and equal stacks, are the same pointer.
 */
#ifndef PF_REPORT_PROFILE_H
#define PF_REPORT_PROFILE_H

#include "base/memo.h"
#include "process/image.h"
#include "report/sample.h"

/* What became of a sample, in the summary's words. */
enum pf_fate {
	PF_FATE_NOT_JUDGED,
	PF_FATE_CONSISTENT,
	PF_FATE_REPAIRED,
	PF_FATE_GUESSED,
	PF_FATE_BROKEN,
	PF_FATE_UNCHECKED,
	PF_FATE_COUNT,
};

enum pf_code_kind {
	PF_CODE_UNKNOWN,
	PF_CODE_BINARY,
	PF_CODE_JIT,
	PF_CODE_KERNEL,
};

struct pf_profile_frame {
	struct pf_key key;
	enum pf_code_kind kind;
	uint32_t pid; /* PF_CODE_JIT */
	const struct pf_binary *binary;
	struct pf_object *object; /* NULL if the binary is not available */
	/* A caller's is within its call. In a binary it is a vaddr, or if that is missing, an
	 * offset. */
	uint64_t address;
	uint64_t mapped_offset, mapped_size; /* of a binary that is missing */
};

struct pf_profile_stack {
	struct pf_key key;
	const struct pf_profile_frame *leaf;
	const struct pf_profile_stack *callers; /* or NULL */
};

/* The samples that are alike in all but their time and period. */
struct pf_profile_row {
	struct pf_key key;
	const struct pf_profile_stack *stacks[PF_SIDE_COUNT];
	uint32_t event;
	uint32_t pid;
	uint32_t tid;
	enum pf_verdict verdict; /* PF_VERDICT_COUNT unless precise */
	enum pf_fate fate;
	bool is_completed;
	bool is_whole; /* after the repair */
	char comm[PF_COMM_SIZE];
	atomic_uint_fast64_t samples;
	atomic_uint_fast64_t period_halves[2]; /* the sums of the low ones, and of the high */
	/* The sum of pf_sample_period(), and the part of it whose callers may be any others. */
	atomic_uint_fast64_t weight;
	atomic_uint_fast64_t unsure_weight;
};

static inline double pf_row_period(const struct pf_profile_row *row)
{
	return (double)row->period_halves[0] + 0x1p32 * (double)row->period_halves[1];
}

struct pf_profile {
	bool has_kernel_frames; /* or else all of the kernel is one frame, at 0 */
	atomic_uint_fast64_t first_time, last_time;
	struct pf_memo frames;
	struct pf_memo stacks;
	struct pf_memo rows;
};

void pf_profile_init(struct pf_profile *profile, bool has_kernel_frames);
void pf_profile_deinit(struct pf_profile *profile);

/* False if memory is short. */
bool pf_profile_add(struct pf_profile *profile, const struct pf_sample_result *sample);

/* The one frame that equals it; NULL if memory is short. */
const struct pf_profile_frame *pf_profile_keep_frame(struct pf_profile *profile,
						     struct pf_profile_frame frame);

/* An order that is the same in every run. */
int pf_profile_compare_frames(const struct pf_profile_frame *a, const struct pf_profile_frame *b);

#endif
