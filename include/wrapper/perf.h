/* The real perf: which it is, and what it says of itself. */
#ifndef PF_WRAPPER_PERF_H
#define PF_WRAPPER_PERF_H

#include <stdbool.h>

#define PF_NO_PERF "cannot find perf in PATH, but for any that leads back to pebs-perf"

/*
 * Or NULL. The first in PATH that does not lead back to a pebs-perf, as a link, a copy or a script
 * may. Each is asked, by an argument that only a pebs-perf answers; if `argv` has it, this answers
 * and exits. An argument passes through sudo and env -i, and never reaches a workload, as a
 * variable would.
 */
char *pf_perf_find(char *const *argv);

/* Whether perfconfig makes -g mean DWARF. */
bool pf_perf_defaults_to_dwarf(char *perf);

#endif
