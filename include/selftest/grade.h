/* Grades what perf shows against the truth. The terms are those of docs/accuracy.md. */
#ifndef PF_SELFTEST_GRADE_H
#define PF_SELFTEST_GRADE_H

#include "report/sample.h"
#include "selftest/truth.h"

/* The fields of `perf script --ns` that are read. */
#define PF_GRADED_FIELDS "tid,time,ip,dso"

/* In percent, or points. */
struct pf_grades {
	double right[PF_SIDE_COUNT];
	double children_error[PF_SIDE_COUNT];
	double harmed;
};

/* The files hold what perf printed. The truth must not be empty. */
struct pf_error *pf_grade(const struct pf_truth *truth, const char *const shown[PF_SIDE_COUNT],
			  struct pf_grades *ret);

#endif
