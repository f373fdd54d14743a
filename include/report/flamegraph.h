/*
 * Two flame graphs in one self-contained SVG, before and after, on one scale. In each frame the
 * share of samples that were repaired, broken or unchecked is coloured. The picture is whole
 * without its script, which adds the line of details and zooming.
 */
#ifndef PF_REPORT_FLAMEGRAPH_H
#define PF_REPORT_FLAMEGRAPH_H

#include "report/stacks.h"

/* The stacks are sorted. Write errors are left in the stream. */
void pf_flamegraph_write(const struct pf_stacks *stacks, const char *title, FILE *out);

/* The picture's style sheet and script. */
extern const char pf_flamegraph_style[];
extern const char pf_flamegraph_script[];

#endif
