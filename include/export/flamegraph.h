/*
 * Two flame graphs in one self-contained SVG, before and after, on one scale. A bar within each
 * frame shows the share of each fate. The picture is whole without its script, which adds the line
 * of details, zooming, the search and the switch between the graphs.
 */
#ifndef PF_EXPORT_FLAMEGRAPH_H
#define PF_EXPORT_FLAMEGRAPH_H

#include "export/stacks.h"

/* Write errors are left in the stream. */
void pf_flamegraph_write(const struct pf_stacks *stacks, const struct pf_selection *selection,
			 const char *title, FILE *out);

/* The picture's style sheet and script. */
extern const char pf_flamegraph_style[];
extern const char pf_flamegraph_script[];

#endif
