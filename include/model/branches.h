/* How likely each branch of a function is: by the shape of its code, then by where samples fell. */
#ifndef PF_MODEL_BRANCHES_H
#define PF_MODEL_BRANCHES_H

#include "code/flow.h"
#include "model/model.h"

#define PF_ARRIVALS_KEPT 2

/* The blocks from which one is most often entered, the likeliest first. */
struct pf_arrivals {
	uint32_t from[PF_ARRIVALS_KEPT];
	float shares[PF_ARRIVALS_KEPT];
};

struct pf_branches {
	struct pf_key key;
	const float *reached;		    /* by call: that one run of the function gets there */
	const struct pf_arrivals *arrivals; /* by block; NULL unless the function is hot */
	const float *chance;		    /* by edge */
	const uint32_t *rank;		    /* by block: reverse postorder */
};

bool pf_function_is_hot(const struct pf_model *model, const struct pf_function *function);

/* Whether its samples are worth a flow graph, where a skid only passes by. */
bool pf_repays_flow(const struct pf_model *model, const struct pf_function *function);

/* NULL if the function has no flow, or memory is short. */
const struct pf_branches *pf_branches_of(const struct pf_model *model,
					 struct pf_function *function);

#endif
