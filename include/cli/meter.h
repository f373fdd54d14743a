/*
 * Progress on stderr. On a terminal it is one line, which appears after a second and is wiped at
 * the end. When asked for, it appears at once, and elsewhere than on a terminal as a line a second.
 */
#ifndef PF_CLI_METER_H
#define PF_CLI_METER_H

#include <stdio.h>

#include "cli/options.h"

struct pf_meter {
	bool on_terminal;
	bool shown;
	bool scanning;
	double next_time;
	double pass_start;
	char label[96];
};

/* For input number `index`. False if no progress is to be shown. */
bool pf_meter_start(const struct pf_options *options, size_t index, struct pf_meter *ret);

/* A callback for struct pf_run_options; the context is the meter. */
void pf_meter_update(void *context, const struct pf_progress *progress);

void pf_meter_stop(struct pf_meter *meter);

/* Or a usual one, if it is no terminal. */
size_t pf_terminal_width(FILE *stream);

#endif
