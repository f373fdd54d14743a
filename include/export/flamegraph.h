/*
 * Two flame graphs in one self-contained SVG, before and after. It holds the profile as data, from
 * which its script draws what is in view. Where scripts do not run, a picture shows the larger
 * frames.
 */
#ifndef PF_EXPORT_FLAMEGRAPH_H
#define PF_EXPORT_FLAMEGRAPH_H

#include "export/stacks.h"

struct pf_flamegraph {
	const char *title;
	const struct pf_selection *selection;
	const struct pf_stacks *stacks;
	const struct pf_top *top;
};

/* Write errors are left in the stream. */
struct pf_error *pf_flamegraph_write(const struct pf_flamegraph *graph, FILE *out);

/* The style sheet and the script. */
extern const char pf_flamegraph_style[];
extern const char pf_flamegraph_script[];

#endif
