/*
 * libunwind's view of every dump, before and after. For a repaired sample it must find the frames
 * that the repair meant to leave; one whose CFI it cannot read is unverifiable, which is no fault.
 */
#ifndef PF_REPORT_VERIFICATION_H
#define PF_REPORT_VERIFICATION_H

#include "report/sample.h"

#define PF_DISAGREEMENTS_KEPT 5

struct pf_verification {
	uint64_t stacks;
	uint64_t complete_before;
	uint64_t complete_after;
	uint64_t dump_ends_before; /* stopped by the end of the dump */
	uint64_t dump_ends_after;
	uint64_t unreadable; /* after: stopped by an object that libunwind cannot read */

	/* These three add up to the repaired samples. */
	uint64_t agreed;
	uint64_t unverifiable;
	uint64_t disagreed;

	struct pf_sample_id disagreements[PF_DISAGREEMENTS_KEPT]; /* the first ones, in order */
	size_t disagreement_count;
	struct pf_verifier *verifier;
};

/* Readies a zeroed struct for samples. Not thread-safe. */
struct pf_error *pf_verification_start(struct pf_verification *verification);
void pf_verification_deinit(struct pf_verification *verification);

void pf_verification_add(struct pf_verification *verification,
			 const struct pf_sample_result *sample);
void pf_verification_merge(struct pf_verification *verification,
			   const struct pf_verification *other);

#endif
