/* How one input ended, and the two ways of saying so: for people, and as a line of JSON. */
#ifndef PF_REPORT_OUTCOME_H
#define PF_REPORT_OUTCOME_H

#include <stdio.h>

#include "report/counts.h"
#include "report/report.h"

#define PF_PROGRAM "pebs-fixup"

/* In percent of the precise samples; negative where there is no gate. */
struct pf_gates {
	double max_broken;
	double min_right;
	double min_whole; /* of all stacks */
};

struct pf_outcome {
	const char *input;
	const char *output; /* NULL if none was written */
	bool is_in_place;
	const struct pf_error *error;	/* if not NULL, there is no report */
	const struct pf_report *report; /* finished */
	struct pf_gates gates;
};

/* A share is past its gate, or there is a gate and no user stacks at all. */
bool pf_outcome_fails_gate(const struct pf_outcome *outcome);
/* libunwind disagrees with a repair. */
bool pf_outcome_fails_verify(const struct pf_outcome *outcome);

/* Counts by verdict and reason, then advice; `verbose` adds the binaries and the worst sites. */
void pf_outcome_print_summary(const struct pf_outcome *outcome, bool verbose, FILE *out);

/* One line, for a batch; and the same for the batch's total. */
void pf_outcome_print_line(const struct pf_outcome *outcome, FILE *out);
void pf_print_total(const char *files, const struct pf_sample_counts *total, FILE *out);

/* Why the gate or the verification failed; nothing if neither did. */
void pf_outcome_print_failures(const struct pf_outcome *outcome, FILE *out);

void pf_print_error(const struct pf_error *error, FILE *out);

/* Write errors are left in the stream. */
struct pf_error *pf_outcome_write_json(const struct pf_outcome *outcome, FILE *out);

#endif
