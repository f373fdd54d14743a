/*
 * One sample in full: its instruction, the CFI rule, both stacks and the reason for the verdict.
 * The text is made while the sample is at hand. A selector may match several; the first are kept.
 */
#ifndef PF_REPORT_EXPLAIN_H
#define PF_REPORT_EXPLAIN_H

#include "report/report.h"

#define PF_EXPLANATIONS_KEPT 8

struct pf_explanation {
	struct pf_sample_id id;
	uint32_t event;
	char *text;
};

struct pf_explanations {
	struct pf_explanation items[PF_EXPLANATIONS_KEPT]; /* in file order */
	size_t count;
	uint64_t matches;
};

void pf_explanations_deinit(struct pf_explanations *explanations);

struct pf_error *pf_explanations_add(struct pf_explanations *explanations,
				     const struct pf_report_options *options,
				     const struct pf_sample_result *sample);

/* Empties `other`. */
void pf_explanations_merge(struct pf_explanations *explanations, struct pf_explanations *other);

/* Of a finished report. */
void pf_report_print_explanations(const struct pf_report *report, FILE *out);

#endif
