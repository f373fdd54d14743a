/*
 * An uninitialised buffer keeps whole chains of old return addresses, which agree with themselves
 * however long they are. Such a chain breaks off before the far side of the frame that holds it.
 */
#ifndef PF_SEARCH_HOLES_H
#define PF_SEARCH_HOLES_H

#include "model/model.h"
#include "model/query.h"

/*
 * Follows the chain of the newest anchor. If it breaks off within a frame that is large enough to
 * hold it, returns the slot of that frame's return address; else 0.
 */
uint64_t pf_end_of_hole(const struct pf_model *model, const struct pf_query *query);

#endif
