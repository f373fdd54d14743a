/*
 * The mappings of one process from a fork or exec to the next. Each change is a step, with a stamp.
 * A step that takes pieces away ends an era, whose tree is kept; one that only adds needs no copy.
 */
#ifndef PF_PROCESS_IMAGE_H
#define PF_PROCESS_IMAGE_H

#include "base/error.h"
#include "process/layout.h"

#define PF_COMM_SIZE 16
#define PF_MAX_PROCESS_MAPS 262144 /* executable mappings of one process */

struct pf_step {
	uint64_t time;
	uint64_t stamp; /* of the layout that results */
};

struct pf_era {
	uint64_t last_stamp;
	struct pf_node *root;
};

struct pf_image {
	uint64_t since;
	uint64_t base_stamp;   /* before the first step */
	struct pf_node *root;  /* of the present era */
	struct pf_step *steps; /* in time order, as are the past eras */
	size_t step_count, step_capacity;
	struct pf_era *eras;
	size_t era_count, era_capacity;
	uint32_t piece_count;
	uint32_t files_mapped;		 /* counted to one past PF_EARLY_FILES */
	const struct pf_binary *program; /* the first that was mapped */
	char comm[PF_COMM_SIZE];
};

/* Starts with the parent's present mappings and name, or with none if `parent` is NULL. */
void pf_image_init(struct pf_layout_pool *pool, uint64_t since, const struct pf_image *parent,
		   struct pf_image *ret);
void pf_image_deinit(struct pf_layout_pool *pool, struct pf_image *image);

/* A later mapping covers an earlier one. One that is not executable only takes away. */
struct pf_error *pf_image_map(struct pf_layout_pool *pool, struct pf_image *image, uint64_t time,
			      const struct pf_piece *piece, bool executable);

/* Drops the history before `time`. */
void pf_image_forget(struct pf_layout_pool *pool, struct pf_image *image, uint64_t time);

/* How many steps had been taken at `time`. */
size_t pf_image_steps_at(const struct pf_image *image, uint64_t time);

/* The layout after that many steps. Valid until the image changes. */
struct pf_layout pf_image_layout(const struct pf_image *image, size_t steps);

#endif
