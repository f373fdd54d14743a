/* The flame graph as it shows without its script: a heading, and the larger frames of each side. */
#ifndef PF_EXPORT_PICTURE_H
#define PF_EXPORT_PICTURE_H

#include "export/flamegraph.h"

#define PF_PICTURE_WIDTH 1200

struct pf_picture {
	const struct pf_flamegraph *graph;
	struct pf_picture_stack *stacks[PF_SIDE_COUNT]; /* by number */
	size_t stack_count;
	size_t levels[PF_SIDE_COUNT];
};

/* False if memory is short; it needs pf_picture_deinit() even then. */
bool pf_picture_init(const struct pf_flamegraph *graph, struct pf_picture *ret);
void pf_picture_deinit(struct pf_picture *picture);

size_t pf_picture_height(const struct pf_picture *picture);

/* The script takes its words from the heading. Write errors are left in the stream. */
void pf_picture_write_heading(const struct pf_picture *picture, FILE *out);
void pf_picture_write_frames(const struct pf_picture *picture, FILE *out);

#endif
