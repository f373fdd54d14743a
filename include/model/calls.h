/* The calls term: a call is as likely as it was often seen, or else as the code allows. */
#ifndef PF_MODEL_CALLS_H
#define PF_MODEL_CALLS_H

#include "model/query.h"

#define PF_MAX_CALLEES 12

/* P(the frame was made by this call | the function runs in it). */
float pf_prior_of_call(const struct pf_model *model, const struct pf_call *call,
		       struct pf_function *callee);

/* The same for the call, if any, that a return address follows. */
float pf_prior_of_return(const struct pf_model *model, const struct pf_return *to,
			 struct pf_function *callee);

/* The log prior of all the stack's calls, less that of the best anchors'. */
float pf_calls_term(const struct pf_model *model, const struct pf_query *query,
		    const struct pf_hypothesis *stack);

/* P(the function runs in the frame | this call made it). */
float pf_prior_of_callee(const struct pf_model *model, const struct pf_call *call,
			 struct pf_function *callee);

struct pf_callee {
	struct pf_destination entry;
	float chance;
};

struct pf_callees {
	struct pf_key key;
	float unknown; /* the chance of none of these */
	size_t count;
	struct pf_callee items[PF_MAX_CALLEES];
};

/* Where a call goes, PLT stubs aside. Never NULL. */
const struct pf_callees *pf_prior_callees(const struct pf_model *model, const struct pf_call *call);

/* The same for a jump out of a function. */
void pf_prior_jump(const struct pf_model *model, struct pf_object *object, struct pf_target target,
		   struct pf_callees *ret);

#endif
