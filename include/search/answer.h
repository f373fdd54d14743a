/* What becomes of a sample, before any policy is applied. */
#ifndef PF_SEARCH_ANSWER_H
#define PF_SEARCH_ANSWER_H

#include "deduce/one_step.h"
#include "search/posterior.h"
#include "search/sample.h"

enum pf_answer_kind {
	PF_ANSWER_AS_RECORDED, /* with the probability `chance` */
	PF_ANSWER_DEDUCED,
	PF_ANSWER_DEDUCED_CHAIN,
	PF_ANSWER_INFERRED,
	PF_ANSWER_SWITCHED, /* the dump is of another stack */
	PF_ANSWER_MISFIT,   /* nothing explains it, but for a posterior if there is one */
	PF_ANSWER_UNREADABLE,
	PF_ANSWER_UNDECODABLE,
	PF_ANSWER_NO_REGISTER,
	PF_ANSWER_NO_FRAME_POINTER,
};

struct pf_answer {
	enum pf_answer_kind kind;
	const struct pf_region
		*obstacle; /* the code that cannot be read, or has no frame pointer */
	float chance;
	struct pf_deduction deduction;
	bool has_posterior; /* and a query; they last until the model is released */
	struct pf_query query;
	struct pf_posterior posterior;
};

struct pf_asker {
	struct pf_model *model;
	const struct pf_memo *posteriors; /* see search/posterior_cache.h; or NULL */
	const struct pf_memo *tilts;	  /* see search/tilt.h; or NULL */
};

#endif
