/* Finds the anchors in a dump, without knowing the IP that goes with it. */
#ifndef PF_SEARCH_DUMP_H
#define PF_SEARCH_DUMP_H

#include "model/query.h"

/* Unless it reads all, it stops once several have chained up and no other chain is under way. */
void pf_find_anchors_in_dump(const struct pf_model *model, bool reads_all, struct pf_query *query);

#endif
