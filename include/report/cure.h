/* The words for each cause of a stack that stops early, and for its cure. Not yet escaped. */
#ifndef PF_REPORT_CURE_H
#define PF_REPORT_CURE_H

#include "report/location.h"
#include "report/results.h"

#define PF_CURE_SIZE 192
#define PF_DELETED_CURE "repair while its process runs, or give --symfs a directory with a copy"

struct pf_cure {
	const char *name; /* in JSON, and the code of its advice */
	const char *meaning;
	double share;
	const char *object;				   /* or NULL */
	const char *function;				   /* or NULL */
	char address[sizeof("0x") + 2 * sizeof(uint64_t)]; /* of a function without a name */
	char text[PF_CURE_SIZE];
};

void pf_cure_of(const struct pf_report *report, enum pf_cause cause, struct pf_cure *ret);

/* Whether a run with --auto, on the same input, would do better than this one. */
bool pf_report_needs_auto(const struct pf_report *report);

/* For perf's --max-stack; 0 if its default will do. */
unsigned pf_report_max_stack(const struct pf_report *report);

#endif
