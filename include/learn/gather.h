/*
 * Makes the counts. Threads add to them at once, in whole numbers, so that their order does not
 * matter. They are then sealed, and only read.
 */
#ifndef PF_LEARN_GATHER_H
#define PF_LEARN_GATHER_H

#include "model/counts.h"
#include "model/parameters.h"

/* Starts with those of `from`, unless that is NULL. NULL if out of memory. */
struct pf_counts *pf_counts_create(const struct pf_counts *from);
void pf_counts_destroy(struct pf_counts *counts);

void pf_counts_add_hit(struct pf_counts *counts, struct pf_function *function, uint64_t vaddr);

/* A call that a sample shows without inference, and what that counts for. */
void pf_counts_add_seen(struct pf_counts *counts, const struct pf_call *call,
			struct pf_function *callee, float samples);
void pf_counts_add_inferred(struct pf_counts *counts, const struct pf_call *call,
			    struct pf_function *callee, double probability);

void pf_counts_seal(struct pf_counts *counts, const struct pf_parameters *parameters);

#endif
