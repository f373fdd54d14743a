/* The queries that a sample can give rise to. Each leaves its posterior in the answer. */
#ifndef PF_SEARCH_QUERIES_H
#define PF_SEARCH_QUERIES_H

#include "search/answer.h"

/* No question yet, but the anchors that it would have, as a long skid leaves them. */
void pf_find_anchors_alone(struct pf_model *model, const struct pf_late_sample *sample,
			   struct pf_query *ret);

/* The registers are from just after a ret. */
void pf_ask_after_return(const struct pf_asker *asker, const struct pf_late_sample *sample,
			 struct pf_answer *ret);

/* The registers place the leaf's frame, but the dump was read later. */
void pf_ask_of_late_dump(const struct pf_asker *asker, const struct pf_late_sample *sample,
			 uint64_t leaf_cfa, struct pf_answer *ret);

/* Registers and dump are from the end of a long skid; with the interrupt's own IP, or without. */
enum pf_answer_kind pf_ask_after_skid(const struct pf_asker *asker,
				      const struct pf_late_sample *sample, struct pf_answer *ret);
enum pf_answer_kind pf_ask_with_own_ip(const struct pf_asker *asker,
				       const struct pf_late_sample *sample, struct pf_answer *ret);

/* A chain has no skid to speak of, but the leaf had no frame at `pc`. */
enum pf_answer_kind pf_ask_of_skipped_caller(const struct pf_asker *asker,
					     const struct pf_late_sample *sample, uint64_t pc,
					     struct pf_answer *ret);

/* A chain is from the end of a long skid. */
enum pf_answer_kind pf_ask_of_chain(const struct pf_asker *asker,
				    const struct pf_late_sample *sample, struct pf_answer *ret);

#endif
