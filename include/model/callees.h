/* Where a call or a jump goes, PLT stubs aside: by the code, and then by the shown counts. */
#ifndef PF_MODEL_CALLEES_H
#define PF_MODEL_CALLEES_H

#include "model/model.h"

#define PF_MAX_CALLEES 12

struct pf_callee {
	struct pf_destination entry;
	float chance;
};

struct pf_callees {
	float unknown; /* the chance of none of these */
	uint32_t count;
	struct pf_callee items[PF_MAX_CALLEES];
};

void pf_callees_of_jump(const struct pf_model *model, struct pf_object *object,
			struct pf_target target, struct pf_callees *ret);
void pf_callees_of_call(const struct pf_model *model, const struct pf_call *call,
			struct pf_callees *ret);

/* The chance that a call with these edges goes to a target that it has not yet shown. */
static inline float pf_novelty(const struct pf_model *model, const struct pf_edges *callees)
{
	float weight = model->parameters->novelty * (float)(callees->count + 1);

	return weight / (weight + callees->total);
}

#endif
