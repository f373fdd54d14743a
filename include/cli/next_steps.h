/* The commands that end a summary. */
#ifndef PF_CLI_NEXT_STEPS_H
#define PF_CLI_NEXT_STEPS_H

#include "cli/options.h"

void pf_print_next_steps(const struct pf_options *options, const struct pf_outcome *outcome);

#endif
