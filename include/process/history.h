/*
 * What a pid has ever mapped. perf is told of no unmapping and forgets nothing at an exec, so it
 * unwinds amid all of this: it takes a file's lowest mapping for its load address, and keeps the
 * CFI that it first found for an address.
 */
#ifndef PF_PROCESS_HISTORY_H
#define PF_PROCESS_HISTORY_H

#include "process/layout.h"

/* Zeroed, it is empty. */
struct pf_history {
	struct pf_node *lowest; /* by the hash of a path; with that file's `past.lowest` */
	struct pf_node *ranges; /* by address: the binary that lay there, or NULL for several */
	size_t count;
	uint64_t execs; /* how many there have been; it stamps the pieces of `lowest` */
};

void pf_history_deinit(struct pf_layout_pool *pool, struct pf_history *history);

/* For a fork. `parent` may be NULL. */
struct pf_history pf_history_share(const struct pf_history *parent);

/* Notes a file's mapping, of code or of data, and fills in its past. False if memory is short. */
bool pf_history_add(struct pf_layout_pool *pool, struct pf_history *history, uint64_t path_hash,
		    struct pf_piece *piece);

#endif
