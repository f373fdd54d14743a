/*
 * Where each input's repaired recording goes. --output-dir mirrors the input's path, since every
 * recording is called perf.data. All clashes of names are refused before anything is written.
 */
#ifndef PF_CLI_PLAN_H
#define PF_CLI_PLAN_H

#include "cli/options.h"

struct pf_plan {
	char **outputs; /* one for each input; NULL in a dry run; with --in-place, the original's */
	size_t count;
};

/* `ret` needs pf_plan_deinit() even after an error. */
struct pf_error *pf_plan_init(const struct pf_options *options, struct pf_plan *ret);
void pf_plan_deinit(struct pf_plan *plan);

/* Creates the directories that lead to `path`. */
struct pf_error *pf_make_parents(const char *path);

#endif
