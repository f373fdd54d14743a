/*
 * The mappings of one process from a fork or exec to the next: a base layout, and a history of
 * steps. Each step splices the sorted array of pieces and keeps what it removed, so a reader can
 * move through time in either direction at the cost of the steps between.
 *
 * Layouts are shared until written to, which makes a fork followed by an exec cost nothing however
 * large the parent is.
 */
#ifndef PF_PROCESS_IMAGE_H
#define PF_PROCESS_IMAGE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/error.h"
#include "process/space.h"

#define PF_COMM_SIZE 16

/* What is left of one executable mapping. */
struct pf_piece {
	uint64_t start;
	uint64_t end;
	uint64_t pgoff;		  /* 0 if anonymous */
	struct pf_binary *binary; /* NULL if anonymous */
	enum pf_pitfall pitfall;
};

struct pf_layout {
	size_t references;
	struct pf_piece *pieces; /* sorted and disjoint */
	size_t count, capacity;
};

/* At `index`, `removed` pieces gave way to `added` ones. The log holds both, in that order. */
struct pf_step {
	uint64_t time;
	uint64_t stamp; /* of the layout that results */
	size_t log_at;
	uint32_t index, removed, added;
};

struct pf_image {
	uint64_t since;
	uint64_t serial; /* changes when the history is cut */
	uint64_t base_stamp;
	struct pf_layout *base;	   /* NULL if empty */
	struct pf_layout *current; /* after the last step; NULL if empty or retired */
	struct pf_step *steps;	   /* in time order */
	size_t step_count, step_capacity;
	struct pf_piece *log;
	size_t log_count, log_capacity;
	const struct pf_binary *program; /* the first that was mapped */
	char comm[PF_COMM_SIZE];
};

/* What the images of a recording share. */
struct pf_image_pool {
	uint64_t last_stamp;
	size_t pieces; /* held in layouts and logs */
};

/* Starts with the parent's present mappings and name, or with none if `parent` is NULL. */
void pf_image_init(struct pf_image_pool *pool, uint64_t since, const struct pf_image *parent,
		   struct pf_image *ret);
void pf_image_deinit(struct pf_image_pool *pool, struct pf_image *image);

/* The image will not change or be forked again. */
void pf_image_retire(struct pf_image_pool *pool, struct pf_image *image);

/* Gives back the room that was kept for more mappings. */
void pf_image_trim(struct pf_image *image);

/* A later mapping covers an earlier one. One that is not executable only takes away. */
struct pf_error *pf_image_map(struct pf_image_pool *pool, struct pf_image *image, uint64_t time,
			      const struct pf_piece *piece, bool executable);

/* The lowest piece of that binary, or NULL. */
const struct pf_piece *pf_layout_find(const struct pf_layout *layout,
				      const struct pf_binary *binary);

/* Folds the steps older than `time` into the base. */
struct pf_error *pf_image_forget(struct pf_image_pool *pool, struct pf_image *image, uint64_t time);

/* How many steps had been taken at `time`. */
size_t pf_image_steps_at(const struct pf_image *image, uint64_t time);

/* The stamp of the layout after that many steps. */
uint64_t pf_image_stamp(const struct pf_image *image, size_t steps);

#endif
