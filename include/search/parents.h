/* Chains up the anchors of a dump, by the frames that lie between them. */
#ifndef PF_SEARCH_PARENTS_H
#define PF_SEARCH_PARENTS_H

#include "model/query.h"

#define PF_MAX_FRAME_SIZE (UINT64_C(1) << 26)

/* The first anchor past `after` with that slot, or PF_NO_ANCHOR. */
int pf_anchor_in_slot(const struct pf_anchors *anchors, int after, uint64_t slot);

/* Whether the anchor's call may have led to this function, by the code alone. */
bool pf_may_call(const struct pf_model *model, const struct pf_anchor *anchor,
		 struct pf_function *callee);

/* Also has each weighed. The anchor that stands for those unread is just past the count. */
void pf_find_parents(const struct pf_model *model, struct pf_query *query, uint64_t scan_end);

#endif
