/*
 * The way of one sample: to a deduction, or else to a query and its posterior. It knows no policy,
 * and serves the lesson and the repair alike. Each thread has one, and uses it again and again.
 */
#ifndef PF_SEARCH_INQUIRY_H
#define PF_SEARCH_INQUIRY_H

#include "deduce/one_step.h"
#include "search/lateness.h"
#include "search/posterior.h"

enum pf_answer {
	PF_ANSWER_AS_RECORDED, /* with the probability `chance` */
	PF_ANSWER_DEDUCED,
	PF_ANSWER_INFERRED,
	PF_ANSWER_SWITCHED, /* the dump is of another stack */
	PF_ANSWER_MISFIT,   /* nothing explains it, but for a posterior if there is one */
	PF_ANSWER_UNREADABLE,
	PF_ANSWER_UNDECODABLE,
	PF_ANSWER_NO_REGISTER,
	PF_ANSWER_NO_FRAME_POINTER,
};

#define PF_SCOPES_REMEMBERED 16

struct pf_inquiry {
	/* Set by learn/learner.h. */
	struct pf_model model;
	const struct pf_lateness *lateness;
	const struct pf_observation *observation;
	struct {
		uint64_t stamp;
		const struct pf_scope *scope;
	} scopes[PF_SCOPES_REMEMBERED];

	const struct pf_memo *answers; /* see search/answers.h; or NULL */

	/* Set by pf_inquiry_begin(). */
	struct pf_leaf leaf;
	struct pf_backtrace unwound;

	/* Set on the way to an answer. */
	const struct pf_region
		*obstacle; /* the code that cannot be read, or has no frame pointer */
	float chance;
	struct pf_deduction deduction;
	struct pf_backtrace deduced;
	struct pf_recorded recorded;
	bool has_posterior;
	struct pf_query query;
	struct pf_posterior posterior;
};

/* NULL if memory is short. */
struct pf_inquiry *pf_inquiry_create(void);
void pf_inquiry_destroy(struct pf_inquiry *inquiry);

/* Whether it has a dump with its RIP and RSP, or the chain that its regime calls for. */
bool pf_inquiry_has_stack(const struct pf_inquiry *inquiry);

/* The IP that the stack starts with. */
uint64_t pf_inquiry_stack_ip(const struct pf_inquiry *inquiry);

/* Whether its stack is of a later moment than its IP; and then, whether it says so itself. */
bool pf_inquiry_is_late(const struct pf_inquiry *inquiry);
bool pf_inquiry_has_own_ip(const struct pf_inquiry *inquiry);

/* Finds the leaf, and unwinds the stack as it is. False if there is no CFI for the leaf. */
bool pf_inquiry_begin(struct pf_inquiry *inquiry);

/* Without `has_time`, a long skid gets the hasty search. A posterior lasts until the model is
 * released. */
enum pf_answer pf_inquire(struct pf_inquiry *inquiry, bool has_time);

#endif
