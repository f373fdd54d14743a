/* The queries that a sample can give rise to. Each leaves its posterior in the inquiry. */
#ifndef PF_SEARCH_QUERIES_H
#define PF_SEARCH_QUERIES_H

#include "search/inquiry.h"

/* No question yet, but the anchors that it would have, as a long skid leaves them. */
void pf_find_anchors_alone(struct pf_inquiry *inquiry);

/* The registers are from just after a ret. */
void pf_ask_after_return(struct pf_inquiry *inquiry);

/* The registers place the leaf's frame, but the dump was read later. */
void pf_ask_of_late_dump(struct pf_inquiry *inquiry, uint64_t leaf_cfa);

/* Registers and dump are from the end of a long skid; with the interrupt's own IP, or without. */
enum pf_answer pf_ask_after_skid(struct pf_inquiry *inquiry, bool has_time);
enum pf_answer pf_ask_with_own_ip(struct pf_inquiry *inquiry, bool has_time);

/* So is a chain of frame pointers. */
enum pf_answer pf_ask_of_chain(struct pf_inquiry *inquiry);

#endif
