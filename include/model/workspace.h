/*
 * One thread's room to work in, and what it has worked out for the latest query. That is a pure
 * function of the query, so no score depends on which were asked for before it.
 */
#ifndef PF_MODEL_WORKSPACE_H
#define PF_MODEL_WORKSPACE_H

#include "model/anchors.h"
#include "model/registers.h"
#include "model/walk.h"

/* How many tail calls a walk follows. */
#define PF_MAX_JUMPS_WALKED 2
#define PF_ONWARD_REMEMBERED 64

struct pf_workspace {
	struct pf_walk walks[PF_MAX_JUMPS_WALKED + 1];
	uint64_t last_serial;
	uint64_t serial;		 /* of the query that the rest is for */
	float links[PF_MAX_ANCHORS + 1]; /* see pf_prior_of_link(); 0 if not yet known */
	uint32_t onward_ids[PF_ONWARD_REMEMBERED];
	pf_lanes onward[PF_ONWARD_REMEMBERED]; /* see pf_paths_onward() */
	bool has_traces;
	struct pf_trace_odds traces;
};

/* NULL if memory is short. */
struct pf_workspace *pf_workspace_create(void);
void pf_workspace_destroy(struct pf_workspace *workspace);

/* The model's, with nothing left of a query that has another serial. */
struct pf_workspace *pf_workspace_for(const struct pf_model *model, uint64_t serial);

#endif
