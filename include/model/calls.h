/* The calls term: a call is as likely as it was often seen, or else as the code allows. */
#ifndef PF_MODEL_CALLS_H
#define PF_MODEL_CALLS_H

#include "model/query.h"

/* P(the frame was made by this call | the function runs in it). */
float pf_prior_of_call(const struct pf_model *model, enum pf_query_kind kind,
		       const struct pf_call *call, struct pf_function *callee);

/* The same, given that the callee has returned during the skid. */
float pf_prior_of_lost_call(const struct pf_model *model, enum pf_query_kind kind,
			    const struct pf_call *call, struct pf_function *callee);

/* The first of those for the call, if any, that a return address follows. */
float pf_prior_of_return(const struct pf_model *model, enum pf_query_kind kind,
			 const struct pf_return *to, struct pf_function *callee);

/* The same for the parent of an anchor, given that anchor's function. Never 0. */
float pf_prior_of_link(const struct pf_model *model, const struct pf_query *query, int child);

/* P(the function runs in the frame | this call made it). */
float pf_prior_of_callee(const struct pf_model *model, const struct pf_call *call,
			 struct pf_function *callee);

/* How much likelier the stack is than the one at the stop. The calls that they share cancel. */
float pf_calls_odds(const struct pf_model *model, const struct pf_query *query,
		    const struct pf_hypothesis *stack);

#endif
