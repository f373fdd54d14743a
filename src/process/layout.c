#include "process/layout.h"

#include <stdlib.h>

#define MAX_SEARCHED 512

struct pf_node *pf_tree_share(struct pf_node *root)
{
	if (root)
		root->references++;
	return root;
}

static void release_placed(struct pf_placed *placed)
{
	if (!--placed->references)
		free(placed);
}

static void free_node(struct pf_layout_pool *pool, struct pf_node *node)
{
	release_placed(node->placed);
	pool->held--;
	free(node);
}

void pf_tree_release(struct pf_layout_pool *pool, struct pf_node *root)
{
	if (!root || --root->references)
		return;
	pf_tree_release(pool, root->children[0]);
	pf_tree_release(pool, root->children[1]);
	free_node(pool, root);
}

static struct pf_node *new_leaf(struct pf_layout_pool *pool, struct pf_placed *placed)
{
	struct pf_node *node = malloc(sizeof(*node));

	if (!node)
		return NULL;
	*node = (struct pf_node){ .placed = placed, .references = 1, .height = 1 };
	placed->references++;
	pool->held++;
	return node;
}

/* Makes the node one that may be changed. Its parent must be so already. */
static bool own(struct pf_layout_pool *pool, struct pf_node **link)
{
	struct pf_node *shared = *link;

	if (shared->references == 1) {
		atomic_store_explicit(&shared->unlisted_epoch, 0, memory_order_relaxed);
		return true;
	}

	struct pf_node *copy = new_leaf(pool, shared->placed);

	if (!copy)
		return false;
	copy->children[0] = pf_tree_share(shared->children[0]);
	copy->children[1] = pf_tree_share(shared->children[1]);
	copy->height = shared->height;
	shared->references--;
	*link = copy;
	return true;
}

static int height(const struct pf_node *node)
{
	return node ? node->height : 0;
}

static void measure(struct pf_node *node)
{
	node->height = (uint8_t)(1 + PF_MAX(height(node->children[0]), height(node->children[1])));
}

/* The child on that side takes the node's place. */
static bool rotate(struct pf_layout_pool *pool, struct pf_node **link, bool side)
{
	if (!own(pool, link) || !own(pool, &(*link)->children[side]))
		return false;

	struct pf_node *node = *link;
	struct pf_node *child = node->children[side];

	node->children[side] = child->children[!side];
	child->children[!side] = node;
	measure(node);
	measure(child);
	*link = child;
	return true;
}

static bool balance(struct pf_layout_pool *pool, struct pf_node **link)
{
	struct pf_node *node = *link;
	bool side = height(node->children[1]) > height(node->children[0]);
	const struct pf_node *taller = node->children[side];

	measure(node);
	if (!taller || taller->height - height(node->children[!side]) < 2)
		return true;
	if (height(taller->children[!side]) > height(taller->children[side]) &&
	    !rotate(pool, &node->children[side], !side))
		return false;
	return rotate(pool, link, side);
}

static bool insert(struct pf_layout_pool *pool, struct pf_node **link, struct pf_placed *placed)
{
	if (!*link) {
		*link = new_leaf(pool, placed);
		return *link;
	}

	bool side = placed->piece.start > (*link)->placed->piece.start;

	return own(pool, link) && insert(pool, &(*link)->children[side], placed) &&
	       balance(pool, link);
}

bool pf_tree_insert(struct pf_layout_pool *pool, struct pf_node **root,
		    const struct pf_piece *piece, uint64_t stamp)
{
	struct pf_placed *placed = malloc(sizeof(*placed));

	if (!placed)
		return false;
	*placed = (struct pf_placed){ .piece = *piece, .stamp = stamp, .references = 1 };

	bool is_done = insert(pool, root, placed);

	release_placed(placed);
	return is_done;
}

bool pf_tree_remove(struct pf_layout_pool *pool, struct pf_node **root, uint64_t start)
{
	if (!*root)
		return true;
	if (!own(pool, root))
		return false;

	struct pf_node *node = *root;
	bool is_here = node->placed->piece.start == start;

	if (is_here && !(node->children[0] && node->children[1])) {
		*root = node->children[!node->children[0]];
		free_node(pool, node);
		return true;
	}
	if (is_here) {
		release_placed(node->placed);
		node->placed = pf_tree_after(node->children[1], 0);
		node->placed->references++;
		start = node->placed->piece.start;
	}
	return pf_tree_remove(pool, &node->children[start >= node->placed->piece.start], start) &&
	       balance(pool, root);
}

struct pf_placed *pf_tree_after(const struct pf_node *root, uint64_t address)
{
	struct pf_placed *lowest = NULL;

	while (root) {
		bool is_below = root->placed->piece.end <= address;

		lowest = is_below ? lowest : root->placed;
		root = root->children[is_below];
	}
	return lowest;
}

struct pf_placed *pf_layout_at(struct pf_layout layout, uint64_t address)
{
	struct pf_placed *placed = pf_tree_after(layout.root, address);

	return placed && placed->piece.start <= address && placed->stamp <= layout.stamp ? placed
											 : NULL;
}

static const struct pf_piece *find(const struct pf_node *node, uint64_t stamp,
				   const struct pf_binary *binary, size_t *budget)
{
	const struct pf_piece *found = NULL;

	for (; node && !found && *budget; node = node->children[1]) {
		found = find(node->children[0], stamp, binary, budget);
		*budget -= *budget > 0;
		if (!found && node->placed->piece.binary == binary && node->placed->stamp <= stamp)
			found = &node->placed->piece;
	}
	return found;
}

const struct pf_piece *pf_layout_find(struct pf_layout layout, const struct pf_binary *binary)
{
	size_t budget = MAX_SEARCHED;

	return find(layout.root, layout.stamp, binary, &budget);
}
