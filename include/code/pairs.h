/* A sorted list of (key, value), in which a key may repeat. */
#ifndef PF_CODE_PAIRS_H
#define PF_CODE_PAIRS_H

#include <stddef.h>
#include <stdint.h>

struct pf_memo;

struct pf_pair {
	uint64_t key;
	uint64_t value;
};

struct pf_pairs {
	const struct pf_pair *items;
	size_t count;
};

struct pf_pair_list {
	struct pf_pair *items;
	size_t count;
	size_t capacity;
};

/* Out of memory, the pair is dropped: what is missing from these lists is taken as unknown. */
void pf_pair_list_add(struct pf_pair_list *list, uint64_t key, uint64_t value);

/* Sorts the list, drops repeats, and keeps a copy. */
struct pf_pairs pf_pair_list_keep(struct pf_pair_list *list, struct pf_memo *memo);

/* Swaps keys and values. */
void pf_pair_list_sort(struct pf_pair_list *list); /* and drops repeats */
void pf_pair_list_invert(struct pf_pair_list *list);

/* Those with this key. */
struct pf_pairs pf_pairs_find(struct pf_pairs pairs, uint64_t key);

#endif
