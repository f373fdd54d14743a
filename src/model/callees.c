#include "model/callees.h"

#include "base/array.h"

struct kept_callees {
	struct pf_key key;
	struct pf_callees callees;
};

static size_t size_of(const struct pf_callees *callees)
{
	return offsetof(struct pf_callees, items) + callees->count * sizeof(callees->items[0]);
}

/* An IFUNC's choices, or the definitions of one name, go by how active each is. */
static void weigh_definitions(const struct pf_model *model, struct pf_object *object,
			      struct pf_target target, struct pf_callees *ret)
{
	struct pf_destination destinations[PF_MAX_DESTINATIONS];
	size_t count = pf_link_destinations(model->scope, object, target, true, destinations);
	float unseen = model->parameters->unseen_choice;
	size_t kept = 0;
	float sum = 0;

	for (size_t i = 0; i < count; i++) {
		struct pf_callee callee = {
			destinations[i],
			unseen + pf_counts_activity(model->shown, destinations[i].function),
		};

		PF_KEEP_HEAVIEST(ret->items, kept, callee, chance);
	}
	while (kept > 1 && ret->items[kept - 1].chance < 2 * unseen * ret->items[0].chance)
		kept--;
	for (size_t i = 0; i < kept; i++)
		sum += ret->items[i].chance;
	for (size_t i = 0; i < kept; i++)
		ret->items[i].chance /= sum;
	ret->unknown = count == 0 ? 1.0F : 0.0F;
	ret->count = (uint32_t)kept;
}

void pf_callees_of_jump(const struct pf_model *model, struct pf_object *object,
			struct pf_target target, struct pf_callees *ret)
{
	struct pf_function *function =
		target.kind == PF_TARGET_DIRECT ? pf_function_at(object, target.vaddr) : NULL;

	if (function ? !function->is_stub : target.kind != PF_TARGET_SLOT) {
		ret->unknown = function ? 0.0F : 1.0F;
		ret->count = function != NULL;
		ret->items[0] = (struct pf_callee){ { function, target.vaddr }, 1 };
		return;
	}

	struct pf_key key =
		pf_model_key(model, PF_DERIVED_CALLEES, object, target.vaddr << 2 | target.kind);
	const struct kept_callees *known = pf_memo_find(&model->derived->functions, key);

	if (known) {
		memcpy(ret, &known->callees, size_of(&known->callees));
		return;
	}
	weigh_definitions(model, object, target, ret);
	pf_memo_add(&model->derived->functions, &(struct kept_callees){ key, *ret },
		    offsetof(struct kept_callees, callees) + size_of(ret));
}

void pf_callees_of_call(const struct pf_model *model, const struct pf_call *call,
			struct pf_callees *ret)
{
	pf_callees_of_jump(model, call->function->object, call->target, ret);
	if (ret->count && pf_function_thunk(ret->items[0].entry.function) != PF_THUNK_INDIRECT)
		return;

	const struct pf_edges *seen = pf_counts_callees(model->shown, call);
	float known = 1 - pf_novelty(model, seen);

	ret->unknown = 1;
	ret->count = 0;
	for (size_t i = 0; i < seen->count && ret->count < PF_MAX_CALLEES; i++) {
		struct pf_function *callee = seen->items[i]->callee;
		float chance = known * seen->items[i]->count / seen->total;

		if (!(chance > 0) || (callee->object != call->function->object &&
				      !pf_scope_holds(model->scope, callee->object)))
			continue;
		ret->items[ret->count++] = (struct pf_callee){ { callee, callee->start }, chance };
		ret->unknown -= chance;
	}
}
