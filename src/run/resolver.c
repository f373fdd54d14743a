#include "run/resolver.h"

#include <stdlib.h>

void pf_resolver_deinit(struct pf_resolver *resolver)
{
	free(resolver->scratch.search);
}

/* False if the repair or the unwind needs a missing binary, or CFI that a reader may have. */
static bool is_final(struct pf_sample_result *result)
{
	const struct pf_backtrace *backtrace = result->written;
	const struct pf_frame *last = &backtrace->frames[backtrace->count - 1];
	const struct pf_region *region = pf_space_find(result->space, last->pc - last->is_return);

	if (result->judgement && result->judgement->reason == PF_REASON_MISSING_OBJECT) {
		result->resolution_needs = result->judgement->missing;
		return false;
	}
	if (backtrace->end == PF_END_MISSING) {
		result->resolution_needs = region ? region->binary : NULL;
		return false;
	}
	return backtrace->end != PF_END_NO_CFI || !region ||
	       pf_backtrace_is_at_entry(result->space, backtrace) ||
	       (region->kind == PF_REGION_ANONYMOUS && backtrace->slot);
}

/* A cut is laid out at any address. */
static bool may_complete(const struct pf_sample_result *result)
{
	const struct pf_judgement *judgement = result->judgement;

	return result->written->end != PF_END_ROOT && result->written->end != PF_END_BROKEN &&
	       !(judgement && judgement->mark != PF_MARK_NONE && judgement->stack.is_cut);
}

struct pf_error *pf_resolver_plan(struct pf_resolver *resolver, struct pf_session *session,
				  const struct pf_batch *batch, const struct pf_record *record,
				  const struct pf_sample *sample, struct pf_sample_result *result)
{
	bool resolves = session->options->resolve && sample->dump_size;
	struct pf_backtrace *backtrace = &resolver->backtrace;
	bool can_resolve = result->space && !result->has_dump;

	backtrace->count = 0;
	if ((resolves || result->weight) && result->space && result->before && result->has_dump &&
	    !batch->spaces_uncertain) {
		pf_unwind(result->space, result->after ? result->after : result->before, backtrace);
		result->written = backtrace;
		can_resolve = resolves && is_final(result);
	}
	if (can_resolve && result->written && session->options->complete && may_complete(result)) {
		const struct pf_moment moment = { result->space,
						  batch->lives[record - batch->block.records],
						  record->when };

		if (!pf_complete(&session->completer, &resolver->scratch, &moment, backtrace,
				 &result->completion))
			return pf_error_no_memory();
	}
	/* A dump with no stack in it goes too: its bytes are those of earlier samples. */
	resolver->drops_dump = resolves && can_resolve &&
			       pf_sample_resolved_size(record, sample, backtrace->count);
	if (resolves && result->has_dump)
		result->resolution =
			resolver->drops_dump ? PF_RESOLUTION_RESOLVED : PF_RESOLUTION_KEPT_DUMP;
	return NULL;
}

struct pf_error *pf_resolver_store(const struct pf_resolver *resolver, struct pf_batch *batch,
				   struct pf_record *record, const struct pf_sample *sample,
				   uint64_t ip)
{
	const struct pf_backtrace *backtrace = &resolver->backtrace;
	uint64_t chain[PF_MAX_FRAMES];
	struct pf_error *err = pf_block_make_room(
		&batch->block, record, pf_sample_resolved_size(record, sample, backtrace->count));

	/* perf looks a chain's addresses up as they are, and a call may end its function. */
	for (size_t i = 0; i < backtrace->count; i++)
		chain[i] = i == 0 && ip ? ip
					: backtrace->frames[i].pc - backtrace->frames[i].is_return;
	if (!err)
		pf_sample_resolve(record, sample, chain, backtrace->count);
	return err;
}
