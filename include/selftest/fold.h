/*
 * Folds a recording of the self-test's program onto its first copy, so that it shows an ordinary
 * program with shared helpers, and holds no hint of the truth. Only what that needs is kept, and so
 * no host name, command line, path or kernel mapping.
 */
#ifndef PF_SELFTEST_FOLD_H
#define PF_SELFTEST_FOLD_H

#include "selftest/truth.h"

#define PF_MACHINE_TEXT_SIZE 128

/* As the recording has them. */
struct pf_machine {
	char processor[PF_MACHINE_TEXT_SIZE];
	char kernel[PF_MACHINE_TEXT_SIZE];
	char perf[PF_MACHINE_TEXT_SIZE];
};

/* Adds each sample to the truth, before it is folded. */
struct pf_error *pf_fold(const char *recorded, const char *folded, struct pf_truth *truth,
			 struct pf_machine *ret);

#endif
