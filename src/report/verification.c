#include "report/verification.h"

#include <stdlib.h>

#include "base/array.h"
#include "report/location.h"
#include "unwind/libunwind_check.h"

struct pf_verifier {
	struct pf_checker *checker;
	struct pf_checked_stack found;
	struct pf_backtrace meant;
};

struct pf_error *pf_verification_start(struct pf_verification *verification)
{
	verification->verifier = calloc(1, sizeof(*verification->verifier));
	if (!verification->verifier)
		return pf_error_no_memory();
	return pf_checker_create(&verification->verifier->checker);
}

void pf_verification_deinit(struct pf_verification *verification)
{
	if (verification->verifier)
		pf_checker_destroy(verification->verifier->checker);
	free(verification->verifier);
}

static void keep_disagreement(struct pf_verification *verification, struct pf_sample_id id)
{
	for (size_t i = 0; i < verification->disagreement_count; i++) {
		struct pf_sample_id kept = verification->disagreements[i];

		if (pf_sample_id_compare(&id, &kept) < 0) {
			verification->disagreements[i] = id;
			id = kept;
		}
	}
	if (verification->disagreement_count < PF_DISAGREEMENTS_KEPT)
		verification->disagreements[verification->disagreement_count++] = id;
}

/* The frames that the repair laid out, and then those that the kept part of the dump holds. */
static void list_meant_frames(const struct pf_sample_result *sample, struct pf_backtrace *ret)
{
	const struct pf_stack *stack = &sample->judgement->stack;
	uint64_t dump_end = sample->after->regs.value[PF_RSP] + sample->after->dump_len;
	size_t laid = 1;

	pf_unwind(sample->space, sample->after, ret);
	/* A large frame, put back, can push its callers out of the dump. */
	for (; laid < stack->count && stack->frames[laid - 1].cfa <= dump_end; laid++)
		ret->frames[laid].pc = stack->frames[laid].pc;
	ret->count = PF_MAX(ret->count, laid);
	if (laid == stack->count && ret->count > laid && (stack->caller.known & PF_REG_BIT(PF_RIP)))
		ret->frames[laid].pc = stack->caller.value[PF_RIP];
}

static void compare(struct pf_verification *verification, const struct pf_sample_result *sample)
{
	const struct pf_checked_stack *found = &verification->verifier->found;
	struct pf_backtrace *meant = &verification->verifier->meant;
	size_t same = 1;

	list_meant_frames(sample, meant);
	while (same < found->count && same < meant->count &&
	       found->pcs[same] == meant->frames[same].pc)
		same++;
	if (same == found->count && found->end == PF_CHECK_UNREADABLE &&
	    (same < meant->count || same == 1)) {
		verification->unverifiable++;
	} else if (same == meant->count) {
		verification->agreed++;
	} else {
		verification->disagreed++;
		keep_disagreement(verification, sample->id);
	}
}

void pf_verification_add(struct pf_verification *verification,
			 const struct pf_sample_result *sample)
{
	struct pf_verifier *verifier = verification->verifier;

	if (!pf_sample_can_unwind(sample, sample->before))
		return;
	pf_checker_unwind(verifier->checker, sample->space, sample->before, &verifier->found);
	verification->stacks++;
	verification->complete_before += verifier->found.end == PF_CHECK_ROOT;
	verification->dump_ends_before += verifier->found.end == PF_CHECK_DUMP;
	if (sample->after)
		pf_checker_unwind(verifier->checker, sample->space, sample->after,
				  &verifier->found);
	verification->complete_after += verifier->found.end == PF_CHECK_ROOT;
	verification->dump_ends_after += verifier->found.end == PF_CHECK_DUMP;
	verification->unreadable += verifier->found.end == PF_CHECK_UNREADABLE;
	if (sample->after && pf_reason_verdict(sample->judgement->reason) == PF_REPAIRED)
		compare(verification, sample);
}

void pf_verification_merge(struct pf_verification *verification,
			   const struct pf_verification *other)
{
	verification->stacks += other->stacks;
	verification->complete_before += other->complete_before;
	verification->complete_after += other->complete_after;
	verification->dump_ends_before += other->dump_ends_before;
	verification->dump_ends_after += other->dump_ends_after;
	verification->unreadable += other->unreadable;
	verification->agreed += other->agreed;
	verification->unverifiable += other->unverifiable;
	verification->disagreed += other->disagreed;
	for (size_t i = 0; i < other->disagreement_count; i++)
		keep_disagreement(verification, other->disagreements[i]);
}
