#include "search/cutoffs.h"

#include <limits.h>
#include <math.h>

static const struct pf_cutoffs last_search = {
	.sure_anchors = UINT_MAX,
	.least_climbed = 0.00001F,
	.rungs = PF_MAX_RUNGS,
	.searched_rungs = PF_MAX_SEARCHED_RUNGS,
	.unseen_callers = PF_MAX_UNSEEN_CALLERS,
	.well_seen = INFINITY,
	.least_candidate = 0.002F,
	.head_start = 0.0001F,
};

static const struct pf_cutoffs wide_search = {
	.sure_anchors = UINT_MAX,
	.least_climbed = 0.001F,
	.rungs = 48,
	.searched_rungs = 4,
	.unseen_callers = PF_MAX_UNSEEN_CALLERS,
	.well_seen = INFINITY,
	.least_candidate = 0.002F,
	.head_start = 0.005F,
	.well_explained = 0.001F,
	.wider = &last_search,
};

const struct pf_cutoffs pf_narrow_search = {
	.sure_anchors = 8,
	.least_climbed = 0.003F,
	.rungs = 48,
	.searched_rungs = 2,
	.unseen_callers = 3,
	.well_seen = 2,
	.least_candidate = 0.002F,
	.head_start = 0.01F,
	.well_explained = 0.01F,
	.wider = &wide_search,
	.trace_below = 0.995,
	.least_traced = 0.0003F,
};

const struct pf_cutoffs pf_brief_search = {
	.sure_anchors = 5,
	.rungs = 48,
	.searched_rungs = 1,
	.least_candidate = 0.002F,
	.head_start = 0.01F,
	.well_explained = 0.01F,
	.wider = &wide_search,
};

static const struct pf_cutoffs last_lean_search = {
	.sure_anchors = UINT_MAX,
	.least_climbed = 0.00001F,
	.rungs = 64,
	.searched_rungs = PF_MAX_SEARCHED_RUNGS,
	.unseen_callers = PF_MAX_UNSEEN_CALLERS,
	.well_seen = 30,
	.least_candidate = 0.005F,
	.head_start = 0.0001F,
};

static const struct pf_cutoffs wide_lean_search = {
	.sure_anchors = UINT_MAX,
	.least_climbed = 0.001F,
	.rungs = 20,
	.searched_rungs = 4,
	.unseen_callers = PF_MAX_UNSEEN_CALLERS,
	.well_seen = 8,
	.least_candidate = 0.005F,
	.head_start = 0.005F,
	.well_explained = 0.001F,
	.wider = &last_lean_search,
};

const struct pf_cutoffs pf_lean_search = {
	.sure_anchors = 8,
	.least_climbed = 0.003F,
	.rungs = 20,
	.searched_rungs = 2,
	.unseen_callers = 3,
	.well_seen = 2,
	.least_candidate = 0.005F,
	.head_start = 0.01F,
	.well_explained = 0.01F,
	.wider = &wide_lean_search,
	.trace_below = 0.99,
	.least_traced = 0.002F,
};

const struct pf_cutoffs pf_hasty_search = {
	.sure_anchors = 8,
	.least_climbed = 0.003F,
	.rungs = 20,
	.searched_rungs = 2,
	.unseen_callers = 3,
	.well_seen = 2,
	.least_candidate = 0.002F,
	.head_start = 0.01F,
	.well_explained = 0.001F,
};
