/* One thread's way to the address space of any process at any time. */
#ifndef PF_PROCESS_VIEW_H
#define PF_PROCESS_VIEW_H

#include "base/error.h"
#include "process/space.h"

struct pf_spaces;

struct pf_error *pf_view_create(struct pf_spaces *spaces, struct pf_view **ret);
void pf_view_destroy(struct pf_view *view);

/* An unknown process has an empty space. The result is valid until the view's next call. */
struct pf_error *pf_view_get(struct pf_view *view, uint32_t pid, uint64_t time,
			     const struct pf_space **ret);

/* The program name of the process last asked for, or "". Valid as long as its space. */
const char *pf_view_comm(const struct pf_view *view);

#endif
