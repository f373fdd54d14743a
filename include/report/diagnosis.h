/* How many stacks reach their root in the output, and what stops the others. */
#ifndef PF_REPORT_DIAGNOSIS_H
#define PF_REPORT_DIAGNOSIS_H

#include "report/cause.h"

/* perf takes no larger dump. */
#define PF_LARGEST_DUMP 65528

#define PF_DUMP_CLASS_BYTES 4096
#define PF_DUMP_CLASSES 17

/* Zeroed, it is empty. All counts are sums of weights. */
struct pf_diagnosis {
	uint64_t stacks;
	uint64_t causes[PF_CAUSE_COUNT];
	uint64_t deep; /* with more frames than perf shows */
	/* Dumps that end early, by the size that would add a frame. The last class is "too large".
	 */
	uint64_t dumps_wanted[PF_DUMP_CLASSES];
	struct pf_blame *blames;
};

/*
 * For the sample with this number. The first few thousand count singly; after that, half as many
 * are chosen, with twice the weight, whenever the number doubles.
 */
uint64_t pf_diagnosis_weight(uint64_t number);

void pf_diagnosis_deinit(struct pf_diagnosis *diagnosis);

/* These two are false if memory is short. */
bool pf_diagnosis_add(struct pf_diagnosis *diagnosis, const struct pf_sample_result *sample);
bool pf_diagnosis_merge(struct pf_diagnosis *diagnosis, const struct pf_diagnosis *other);

/* In percent of the stacks. */
double pf_diagnosis_whole(const struct pf_diagnosis *diagnosis);

/* The one that most stacks with that cause have. */
struct pf_culprit pf_diagnosis_culprit(const struct pf_diagnosis *diagnosis, enum pf_cause cause);

/* A size for --call-graph dwarf,N, above `recorded`; 0 unless that would help most short dumps. */
uint32_t pf_diagnosis_suggested_dump(const struct pf_diagnosis *diagnosis, uint32_t recorded);

#endif
