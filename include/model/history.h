/* The likeliest ways in which execution came to a block, within its function. */
#ifndef PF_MODEL_HISTORY_H
#define PF_MODEL_HISTORY_H

#include "code/traces.h"
#include "model/model.h"

#define PF_MAX_HISTORIES 8

/* The chances add up to about 1: what is not followed past a join is a history that ends there. */
struct pf_histories {
	size_t count;
	float chances[PF_MAX_HISTORIES];
	struct pf_history items[PF_MAX_HISTORIES];
};

void pf_find_histories(const struct pf_model *model, struct pf_function *function,
		       const struct pf_flow_block *block, struct pf_histories *ret);

#endif
