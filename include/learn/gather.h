/*
 * Makes the evidence. Threads add to it at once, in whole numbers, so that their order does not
 * matter. It is then sealed, and only read.
 */
#ifndef PF_LEARN_GATHER_H
#define PF_LEARN_GATHER_H

#include "model/evidence.h"
#include "model/parameters.h"

void pf_evidence_init(struct pf_evidence *evidence);
void pf_evidence_deinit(struct pf_evidence *evidence);
void pf_evidence_clear(struct pf_evidence *evidence);

/* Adds all of `from`, unless that is too much to carry along. */
void pf_evidence_merge(struct pf_evidence *evidence, const struct pf_evidence *from);

void pf_evidence_add_hit(struct pf_evidence *evidence, struct pf_function *function,
			 const struct pf_flow_block *block);

/* A call `distance` frames from the leaf, whose return address is in the dump. */
void pf_evidence_add_seen(struct pf_evidence *evidence, const struct pf_parameters *parameters,
			  const struct pf_call *call, struct pf_function *callee, size_t distance);
void pf_evidence_add_inferred(struct pf_evidence *evidence, const struct pf_call *call,
			      struct pf_function *callee, double probability);

void pf_evidence_seal(struct pf_evidence *evidence, const struct pf_parameters *parameters);

#endif
