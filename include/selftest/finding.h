/* What a self-test has found, for the eye and as JSON. */
#ifndef PF_SELFTEST_FINDING_H
#define PF_SELFTEST_FINDING_H

#include "selftest/fold.h"
#include "selftest/grade.h"

/* Zeroed, it is empty. */
struct pf_selftest_finding {
	struct pf_machine machine;
	struct pf_grades grades;
	size_t samples;
	size_t user_samples;
	const char *event_option; /* the user's, or NULL */
	bool has_ibs;
	struct json_object *report; /* the repair's */
	struct json_object *event;  /* in that, the most sampled one */
};

struct pf_error *pf_selftest_read_report(const char *path, struct pf_selftest_finding *finding);
void pf_selftest_finding_deinit(struct pf_selftest_finding *finding);

/* Why the repair fails the test; or NULL. */
const char *pf_selftest_failure(const struct pf_selftest_finding *finding);

/* Write errors are left in the stream. */
void pf_selftest_print(const struct pf_selftest_finding *finding, FILE *out);
struct pf_error *pf_selftest_write_json(const struct pf_selftest_finding *finding, FILE *out);

#endif
