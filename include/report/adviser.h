/* Advice has one message for each cause, never for each sample, and each says what to do next. */
#ifndef PF_REPORT_ADVISER_H
#define PF_REPORT_ADVISER_H

#include <inttypes.h>

#include "report/results.h"
#include "report/text.h"

/* "12 samples", with COUNT() for its arguments. */
#define SAMPLES "%" PRIu64 " sample%s"
#define COUNT(count) (count), pf_plural(count)

enum pf_severity {
	NOTE,
	WARNING,
};

struct pf_adviser {
	struct pf_report *report;
	const struct pf_sample_counts *total;
	bool out_of_memory;
};

PF_PRINTF(4, 5)
void pf_advise(struct pf_adviser *adviser, enum pf_severity severity, const char *code,
	       const char *format, ...);

/* Each has a file of its own. */
void pf_advise_on_recording(struct pf_adviser *adviser);
void pf_advise_on_binaries(struct pf_adviser *adviser);
void pf_advise_on_reasons(struct pf_adviser *adviser);
void pf_advise_on_causes(struct pf_adviser *adviser);
void pf_advise_on_shares(struct pf_adviser *adviser);

#endif
