#include "learn/precedents.h"

#include <math.h>

#include "unwind/step.h"

struct precedent {
	struct pf_key key; /* the function's address, and a hash of the callers */
	atomic_uint count;
	size_t caller_count;
	struct {
		uint64_t pc;
		uint64_t below_root; /* its RSP */
	} callers[PF_MAX_LOST + 1];
};

static uint64_t address_of(const struct pf_leaf *leaf)
{
	return leaf->function->start + leaf->region->bias;
}

void pf_precedents_add(struct pf_memo *precedents, const struct pf_leaf *leaf,
		       const struct pf_backtrace *recorded)
{
	struct precedent blank = { .key.a = address_of(leaf), .caller_count = recorded->count - 1 };

	if (recorded->end != PF_END_ROOT || recorded->count < 2 ||
	    blank.caller_count > PF_MAX_LOST + 1)
		return;
	for (size_t i = 0; i < blank.caller_count; i++) {
		const struct pf_frame *frame = &recorded->frames[i + 1];

		blank.callers[i].pc = frame->pc;
		blank.callers[i].below_root = recorded->frames[recorded->count - 1].sp - frame->sp;
		blank.key.b = pf_hash_mix(pf_hash_mix(blank.key.b, frame->pc),
					  blank.callers[i].below_root);
	}

	struct precedent *precedent = pf_memo_need(precedents, &blank, sizeof(blank));

	if (precedent)
		precedent->count++;
}

/* The least of these falls to each precedent in proportion to its count, in any order. */
static double waiting_time(const struct precedent *precedent, uint64_t identity)
{
	uint32_t draw = (uint32_t)pf_hash_mix(pf_hash_mix(identity, precedent->key.b), 0);

	return -log((draw + 0.5) / (UINT32_MAX + 1.0)) / precedent->count;
}

double pf_precedents_draw(const struct pf_memo *precedents,
			  const struct pf_observation *observation, const struct pf_leaf *leaf,
			  struct pf_stack *ret)
{
	const struct precedent *drawn = NULL;
	const struct precedent *one;
	unsigned total = 0;

	for (size_t at = 0; (one = pf_memo_next(precedents, &at));) {
		if (one->key.a != address_of(leaf))
			continue;
		total += one->count;
		if (!drawn || waiting_time(one, observation->identity) <
				      waiting_time(drawn, observation->identity))
			drawn = one;
	}
	if (!drawn)
		return 0;

	/* All of it is laid out below the dump. */
	uint64_t root_sp = observation->capture.regs.value[PF_RSP];

	*ret = (struct pf_stack){ .count = drawn->caller_count,
				  .caller = observation->capture.regs };
	for (size_t i = 0; i < drawn->caller_count; i++)
		ret->frames[i] = (struct pf_stack_frame){
			i ? drawn->callers[i - 1].pc : observation->ip,
			root_sp - drawn->callers[i].below_root,
		};
	pf_set_reg(&ret->caller, PF_RIP, drawn->callers[drawn->caller_count - 1].pc);
	return (double)drawn->count / total;
}
