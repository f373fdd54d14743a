#include "search/cutoffs.h"

const struct pf_cutoffs pf_cutoffs[PF_BREADTHS] = {
	[PF_FIRST_SEARCH] = {
		.least_node = 0.003F,
		.nodes = 20,
		.searched_nodes = 2,
		.unseen_callers = 3,
		.well_seen = 2,
		.head_start = 0.01F,
		.well_explained = 0.01F,
	},
	[PF_WIDE_SEARCH] = {
		.least_node = 0.001F,
		.nodes = 20,
		.searched_nodes = 4,
		.unseen_callers = PF_MAX_UNSEEN_CALLERS,
		.well_seen = 8,
		.head_start = 0.005F,
		.well_explained = 0.001F,
	},
	[PF_WIDEST_SEARCH] = {
		.least_node = 0.00001F,
		.nodes = 64,
		.searched_nodes = PF_MAX_SEARCHED_NODES,
		.unseen_callers = PF_MAX_UNSEEN_CALLERS,
		.well_seen = 30,
		.head_start = 0.0001F,
	},
};
