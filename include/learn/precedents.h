/*
 * After a switch of stacks, the dump says nothing of the sampled one. But the other samples of the
 * function that switches are a fair draw of its callers, so one of them lends its stack.
 */
#ifndef PF_LEARN_PRECEDENTS_H
#define PF_LEARN_PRECEDENTS_H

#include "base/memo.h"
#include "deduce/leaf.h"
#include "unwind/stack.h"
#include "unwind/unwind.h"

/* From any thread. Only a short stack that reaches its root is kept. */
void pf_precedents_add(struct pf_memo *precedents, const struct pf_leaf *leaf,
		       const struct pf_backtrace *recorded);

/* Returns the share of the precedents that have the drawn stack; 0 if there is none. */
double pf_precedents_draw(const struct pf_memo *precedents,
			  const struct pf_observation *observation, const struct pf_leaf *leaf,
			  struct pf_stack *ret);

#endif
