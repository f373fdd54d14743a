/*
 * The mappings of a process, as an AVL tree by address. Trees share their nodes, and a change
 * copies only the shared ones on its path, so a fork costs nothing and a change a logarithm.
 *
 * A piece bears the stamp of the change that placed it. A tree that has only been added to thus
 * still holds all of its earlier states, without a copy.
 */
#ifndef PF_PROCESS_LAYOUT_H
#define PF_PROCESS_LAYOUT_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "process/space.h"

/* What came before a mapping, in its process; see process/history.h. */
struct pf_past {
	uint64_t lowest;    /* of all the mappings of its file */
	bool is_lowest_old; /* from before an exec */
	bool is_reused;	    /* another binary has lain at its address */
	bool is_moved;	    /* it is anonymous memory that took the place of its file's text */
};

/* What is left of one executable mapping. */
struct pf_piece {
	uint64_t start;
	uint64_t end;
	uint64_t pgoff;		  /* 0 if anonymous */
	struct pf_binary *binary; /* NULL if anonymous */
	struct pf_past past;
	bool is_early; /* of the first PF_EARLY_FILES that its process mapped */
};

/* A piece in one or more trees. The members named for an epoch are the views' to fill in. */
struct pf_placed {
	struct pf_piece piece;
	uint64_t stamp;
	uint32_t references;
	atomic_uint region_epoch;
	struct pf_region region;
};

struct pf_node {
	struct pf_node *children[2]; /* lower and higher */
	struct pf_placed *placed;
	uint32_t references;
	atomic_uint unlisted_epoch; /* when no piece from here down was listed; or 0 */
	uint8_t height;
};

/* A tree, as it was at a stamp. */
struct pf_layout {
	struct pf_node *root;
	uint64_t stamp;
};

/* What the trees of a recording share. */
struct pf_layout_pool {
	uint64_t last_stamp;
	size_t held; /* nodes, and steps of history */
};

struct pf_node *pf_tree_share(struct pf_node *root);
void pf_tree_release(struct pf_layout_pool *pool, struct pf_node *root);

/* The piece overlaps none. These two are false if out of memory; the tree can then be released. */
bool pf_tree_insert(struct pf_layout_pool *pool, struct pf_node **root,
		    const struct pf_piece *piece, uint64_t stamp);
bool pf_tree_remove(struct pf_layout_pool *pool, struct pf_node **root, uint64_t start);

/* The lowest piece that ends after the address, whatever its stamp; or NULL. */
struct pf_placed *pf_tree_after(const struct pf_node *root, uint64_t address);

/* The piece that holds the address, or NULL. */
struct pf_placed *pf_layout_at(struct pf_layout layout, uint64_t address);

/* The lowest piece of that binary, or NULL. Only the lowest few hundred are looked at. */
const struct pf_piece *pf_layout_find(struct pf_layout layout, const struct pf_binary *binary);

#endif
