/* Finds the anchors in a dump, without knowing the IP that goes with it. */
#ifndef PF_SEARCH_DUMP_H
#define PF_SEARCH_DUMP_H

#include "model/query.h"

/* Reads until `sure_count` anchors have chained up, and no other chain is under way. */
void pf_find_anchors_in_dump(const struct pf_model *model, unsigned sure_count,
			     struct pf_query *query);

#endif
