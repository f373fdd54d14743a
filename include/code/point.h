/* The function and the row at an address: by its tables, or else as its instructions have it. */
#ifndef PF_CODE_POINT_H
#define PF_CODE_POINT_H

#include "code/summary.h"

/* NULL where there is no row. For a return address, ask for the byte before it. */
struct pf_point *pf_point_at(struct pf_object *object, uint64_t vaddr);

/* NULL where there is none. */
const struct pf_row *pf_row_at(struct pf_object *object, uint64_t vaddr);

#endif
