#include "run/resolver.h"

#include <stdlib.h>

#include "report/obstacle.h"
#include "run/marks.h"

void pf_resolver_deinit(struct pf_resolver *resolver)
{
	free(resolver->scratch.search);
}

static bool is_cut(const struct pf_sample_result *result)
{
	return result->after && result->judgement && result->judgement->stack.is_cut;
}

/*
 * True if nobody can get more frames from the dump. Where the unwind fails, a reader may go on by
 * RBP or by mappings that we lack, and a later run may have the missing binary.
 */
static bool is_final(struct pf_sample_result *result)
{
	const struct pf_backtrace *backtrace = result->written;
	const struct pf_frame *last = &backtrace->frames[backtrace->count - 1];
	const struct pf_region *region = pf_space_find(result->space, last->pc - last->is_return);

	if (result->judgement && result->judgement->reason == PF_REASON_MISSING_OBJECT) {
		result->resolution_needs = result->judgement->missing;
		return false;
	}
	if (backtrace->end == PF_END_MISSING)
		result->resolution_needs = region ? region->binary : NULL;
	return pf_backtrace_is_complete(backtrace) || is_cut(result) ||
	       pf_backtrace_outruns_dump(result->space, backtrace);
}

static void unwind(struct pf_resolver *resolver, struct pf_sample_result *result)
{
	const struct pf_capture *capture = result->after ? result->after : result->before;
	struct pf_backtrace *backtrace = &resolver->backtrace;

	pf_unwind(result->space, capture, backtrace);
	result->written = backtrace;
	if (pf_backtrace_is_complete(backtrace) || backtrace->has_rbp || is_cut(result))
		return;

	size_t count = backtrace->count;

	pf_unwind_with_popped(result->space, capture, backtrace);
	result->needs_popped = backtrace->count > count;
}

/* A cut is laid out at any address. */
static bool may_complete(const struct pf_sample_result *result)
{
	return result->written->end != PF_END_ROOT && !is_cut(result);
}

static bool is_needed(const struct pf_sample_result *result)
{
	return result->written &&
	       (pf_sample_added_frames(result) || pf_obstacle_of(result).cause != PF_CAUSE_NONE);
}

struct pf_error *pf_resolver_plan(struct pf_resolver *resolver, struct pf_session *session,
				  const struct pf_batch *batch, const struct pf_record *record,
				  const struct pf_sample *sample, struct pf_sample_result *result)
{
	enum pf_resolving resolving =
		sample->dump_size ? session->options->resolve : PF_RESOLVE_NONE;
	struct pf_backtrace *backtrace = &resolver->backtrace;
	/* A dump with no stack in it may go too: its bytes are those of earlier samples. */
	bool is_safe = result->space && !result->has_dump;

	backtrace->count = 0;
	if ((resolving || result->weight) && result->space && result->before && result->has_dump &&
	    !batch->spaces_uncertain) {
		unwind(resolver, result);
		is_safe = resolving && is_final(result);
	}
	is_safe = is_safe && pf_sample_resolved_size(record, sample, backtrace->count);
	if (is_safe && result->written && session->options->complete && may_complete(result)) {
		const struct pf_moment moment = { result->space,
						  batch->lives[record - batch->block.records],
						  record->when };

		if (!pf_complete(&session->completer, &resolver->scratch, &moment, backtrace,
				 &result->completion))
			return pf_error_no_memory();
		is_safe = pf_sample_resolved_size(record, sample, backtrace->count);
	}
	resolver->drops_dump =
		resolving == PF_RESOLVE_ALL ||
		(is_safe && (resolving == PF_RESOLVE_NEEDED ? is_needed(result) : resolving));
	if (result->has_dump && resolver->drops_dump)
		result->resolution = is_safe ? PF_RESOLUTION_RESOLVED : PF_RESOLUTION_LOST_DUMP;
	else if (result->has_dump && resolving == PF_RESOLVE_SAFE)
		result->resolution = PF_RESOLUTION_KEPT_DUMP;
	return NULL;
}

struct pf_error *pf_resolver_store(const struct pf_resolver *resolver,
				   const struct pf_session *session, struct pf_batch *batch,
				   struct pf_record *record, const struct pf_sample *sample,
				   uint64_t ip)
{
	const struct pf_backtrace *backtrace = &resolver->backtrace;
	size_t size = pf_sample_resolved_size(record, sample, backtrace->count);
	uint64_t chain[PF_MAX_FRAMES];

	if (!size) {
		pf_sample_wipe_dump(record, sample);
		return NULL;
	}

	struct pf_error *err = pf_block_make_room(&batch->block, record, size);

	if (err)
		return err;
	/* perf looks a chain's addresses up as they are, and a call may end its function. */
	for (size_t i = 0; i < backtrace->count; i++)
		chain[i] = i == 0 && ip ? ip
					: backtrace->frames[i].pc - backtrace->frames[i].is_return;
	pf_sample_resolve(record, sample, chain, backtrace->count);
	if (backtrace->count && backtrace->end == PF_END_ROOT)
		pf_marks_add(record, PF_MISC_WHOLE);
	if (session->options->complete)
		pf_marks_add(record, PF_MISC_COMPLETED);
	return NULL;
}
