/*
 * The distinct stacks of a recording, by address, as a reader would unwind them before and after
 * the repair. Any thread may add to it. Equal frames, and equal stacks, are the same pointer.
 */
#ifndef PF_REPORT_PROFILE_H
#define PF_REPORT_PROFILE_H

#include "base/memo.h"
#include "process/image.h"
#include "report/sample.h"

/* What became of a sample: it got frames past its dump, or else as its verdict says. */
enum pf_fate {
	PF_FATE_UNAFFECTED,
	PF_FATE_REPAIRED,
	PF_FATE_COMPLETED,
	PF_FATE_BROKEN,
	PF_FATE_UNCHECKED,
	PF_FATE_COUNT,
};

enum pf_code_kind {
	PF_CODE_UNKNOWN,
	PF_CODE_BINARY,
	PF_CODE_JIT,
	PF_CODE_KERNEL, /* all of it is one frame */
};

struct pf_profile_frame {
	struct pf_key key;
	enum pf_code_kind kind;
	uint32_t pid; /* PF_CODE_JIT */
	const struct pf_binary *binary;
	struct pf_object *object; /* NULL if the binary is not available */
	uint64_t address;	  /* a vaddr in an object; a caller's is within its call */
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
	enum pf_unwind_end ends[PF_SIDE_COUNT]; /* if `has_dump` */
	uint32_t event;
	uint32_t pid;
	uint32_t tid;
	enum pf_verdict verdict; /* PF_VERDICT_COUNT unless precise */
	enum pf_fate fate;
	bool has_dump;
	bool is_whole; /* after the repair */
	char comm[PF_COMM_SIZE];
	atomic_uint_fast64_t samples;
	atomic_uint_fast64_t period;
	/* The sum of pf_sample_period(), and the part of it whose callers may be any others. */
	atomic_uint_fast64_t weight;
	atomic_uint_fast64_t unsure_weight;
};

struct pf_profile {
	struct pf_memo frames;
	struct pf_memo stacks;
	struct pf_memo rows;
};

void pf_profile_init(struct pf_profile *profile);
void pf_profile_deinit(struct pf_profile *profile);

/* False if memory is short. */
bool pf_profile_add(struct pf_profile *profile, const struct pf_sample_result *sample);

/* The one frame that equals it; NULL if memory is short. */
const struct pf_profile_frame *pf_profile_keep_frame(struct pf_profile *profile,
						     struct pf_profile_frame frame);

/* An order that is the same in every run. */
int pf_profile_compare_frames(const struct pf_profile_frame *a, const struct pf_profile_frame *b);

#endif
