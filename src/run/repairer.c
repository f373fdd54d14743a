#include "run/repairer.h"

#include <stdlib.h>

#include "base/array.h"
#include "base/fault.h"
#include "perfdata/sideband.h"
#include "run/marks.h"
#include "run/registers.h"
#include "run/resolver.h"

struct pf_repairer {
	struct pf_session *session;
	struct pf_view *view;
	struct pf_worker *worker;
	struct pf_tally *tally;
	bool logs;
	size_t deferred_known;

	/* The sample in hand. */
	struct pf_sample sample;
	struct pf_observation observation;
	struct pf_judgement judgement;
	struct pf_hypotheses hypotheses;
	struct pf_sample_result result;
	struct pf_resolver resolver;
};

struct pf_error *pf_repairer_create(struct pf_session *session, struct pf_repairer **ret)
{
	struct pf_repairer *repairer = calloc(1, sizeof(*repairer));

	if (!repairer)
		return pf_error_no_memory();
	repairer->session = session;
	repairer->logs = pf_report_wants_log(session->report);

	struct pf_error *err = pf_view_create(session->spaces, &repairer->view);

	if (!err)
		err = pf_engine_add_worker(session->engine, &repairer->worker);
	if (!err)
		err = pf_report_add_tally(session->report, &repairer->tally);
	if (err)
		pf_repairer_destroy(repairer);
	else
		*ret = repairer;
	return err;
}

void pf_repairer_destroy(struct pf_repairer *repairer)
{
	if (!repairer)
		return;
	pf_view_destroy(repairer->view);
	pf_resolver_deinit(&repairer->resolver);
	free(repairer);
}

static bool is_supported(const struct pf_sample *sample)
{
	return !sample->is_opaque && !pf_sample_is_32_bit(sample);
}

static struct pf_chain_part user_chain(const struct pf_repairer *repairer,
				       const struct pf_record *record,
				       const struct pf_sample *sample)
{
	uint64_t cookie = pf_sample_cookie(record, sample);
	struct pf_chain_part chain = { 0 };

	chain.count = cookie ? pf_deferred_find(&repairer->session->deferred,
						repairer->deferred_known, cookie, &chain.entries)
			     : pf_sample_user_frames(record, sample, &chain.entries);
	return chain;
}

static void observe_chain(const struct pf_record *record, struct pf_chain_part chain,
			  struct pf_observation *observation)
{
	observation->chain = chain.entries;
	observation->chain_count = chain.count;
	/* The user part of a kernel sample is as the task left user mode. */
	if (chain.count && pf_record_cpumode(record) == PERF_RECORD_MISC_KERNEL) {
		observation->ip = pf_chain_entry(observation, 0);
		observation->exact_ip = false;
	}
}

static struct pf_error *observe(struct pf_repairer *repairer, const struct pf_record *record,
				const struct pf_sample *sample)
{
	if (pf_fault_is_noted())
		return pf_finder_check(pf_binaries_finder(repairer->session->binaries));
	pf_registers_observe(record, sample,
			     pf_session_class(repairer->session, record)->traits.source,
			     &repairer->observation);
	if (!sample->dump_size && (!sample->abi || !pf_event_has_dumps(record->event)))
		observe_chain(record, user_chain(repairer, record, sample), &repairer->observation);
	return pf_view_get(repairer->view, sample->pid, record->when, &repairer->observation.space);
}

struct pf_error *pf_repairer_note_addresses(struct pf_repairer *repairer,
					    const struct pf_record *record,
					    const struct pf_sample *sample)
{
	const struct pf_space *space;

	if (pf_session_class(repairer->session, record)->info.source == PF_SOURCE_IBS_FETCH)
		return NULL;

	struct pf_error *err = pf_view_get(repairer->view, sample->pid, record->when, &space);

	if (err)
		return err;
	repairer->deferred_known = SIZE_MAX;

	struct pf_chain_part chain = user_chain(repairer, record, sample);

	pf_binaries_note_ip(space, sample->ip);
	pf_binaries_note_words(space, &sample->ip, 1);
	pf_binaries_note_words(space, chain.entries, chain.count);
	pf_binaries_note_words(space, record->bytes + sample->dump_at, sample->dump_len / PF_WORD);
	return NULL;
}

struct pf_error *pf_repairer_train(struct pf_repairer *repairer, const struct pf_record *record,
				   const struct pf_sample *sample)
{
	if (!pf_session_judges(repairer->session, record) || !is_supported(sample))
		return NULL;
	repairer->deferred_known = SIZE_MAX;

	struct pf_error *err = observe(repairer, record, sample);

	return err ? err : pf_worker_train(repairer->worker, &repairer->observation);
}

static struct pf_error *store_chain(struct pf_repairer *repairer, struct pf_batch *batch,
				    struct pf_record *record, struct pf_chain_part chain)
{
	struct pf_error *err = pf_block_make_room(
		&batch->block, record,
		pf_sample_size_with_chain(record, &repairer->sample, chain.count));

	if (!err)
		pf_sample_set_chain(record, &repairer->sample, chain.entries, chain.count);
	return err;
}

static void judge(struct pf_repairer *repairer, const struct pf_record *record,
		  bool space_is_certain)
{
	struct pf_observation *observation = &repairer->observation;
	struct pf_judgement *judgement = &repairer->judgement;
	struct pf_sample_result *result = &repairer->result;
	struct pf_hypotheses *hypotheses = pf_report_selects(repairer->session->report, &result->id)
						   ? &repairer->hypotheses
						   : NULL;
	size_t without_chain = pf_sample_size_with_chain(record, &repairer->sample, 0);

	observation->is_unsupported = !is_supported(&repairer->sample);
	observation->has_kernel_frames = !result->in_kernel && result->kernel_chain.count;
	observation->is_space_uncertain = !space_is_certain;
	observation->chain_room = (PF_RECORD_MAX - PF_MIN(without_chain, PF_RECORD_MAX)) / PF_WORD;
	pf_worker_judge(repairer->worker, observation, judgement, hypotheses);
	result->judgement = judgement;
	result->hypotheses = hypotheses;

	const struct pf_rewritten *rewritten = judgement->rewritten;

	if (rewritten && rewritten->chain_count)
		result->chains[PF_AFTER] =
			(struct pf_chain_part){ (const uint8_t *)rewritten->chain,
						rewritten->chain_count };
	else if (rewritten)
		result->after = &rewritten->capture;
}

static struct pf_error *describe(struct pf_repairer *repairer, const struct pf_record *record,
				 uint64_t number)
{
	const struct pf_session *session = repairer->session;
	const uint32_t start = PF_REG_BIT(PF_RIP) | PF_REG_BIT(PF_RSP);
	const struct pf_sample *sample = &repairer->sample;
	struct pf_sample_result *result = &repairer->result;

	*result = (struct pf_sample_result){
		.id = { record->offset, sample->time, sample->pid, sample->tid },
		.event = record->event->index,
		.ip = sample->ip,
		.period = sample->period,
		.in_kernel = pf_record_cpumode(record) != PERF_RECORD_MISC_USER &&
			     pf_record_cpumode(record) != PERF_RECORD_MISC_GUEST_USER,
		.has_dump = sample->dump_len != 0,
		.is_32_bit = pf_sample_is_32_bit(sample),
		.was_whole = pf_record_misc(record) & PF_MISC_WHOLE,
		.was_completed = pf_record_misc(record) & PF_MISC_COMPLETED,
	};
	result->chains[PF_BEFORE] = user_chain(repairer, record, sample);
	result->kernel_chain.count =
		pf_sample_kernel_frames(record, sample, &result->kernel_chain.entries);
	result->is_framed = pf_session_class(session, record)->info.call_graph == PF_CALL_GRAPH_FP;
	if (pf_call_graph_is_diagnosed(pf_session_class(session, record)->info.call_graph))
		result->weight = pf_report_weight(session->report, number);
	if (!pf_session_needs_space(session, record) ||
	    !(result->weight || session->unwinds_all || pf_session_judges(session, record)))
		return NULL;

	struct pf_error *err = observe(repairer, record, sample);

	if (err)
		return err;
	result->space = repairer->observation.space;
	result->has_data_address = repairer->observation.data_address;
	result->comm = pf_view_comm(repairer->view);
	if ((repairer->observation.capture.regs.known & start) == start)
		result->before = &repairer->observation.capture;
	return NULL;
}

static struct pf_error *count(struct pf_repairer *repairer, struct pf_batch *batch)
{
	const struct pf_judgement *judgement = repairer->result.judgement;

	if (judgement && repairer->logs) {
		if (!PF_RESERVE(batch->log, batch->log_capacity, batch->log_count + 1))
			return pf_error_no_memory();
		batch->log[batch->log_count++] = (struct pf_log_entry){
			repairer->result.id,   judgement->reason,	judgement->inferred,
			judgement->confidence, judgement->chance_after,
		};
	}
	return pf_tally_add(repairer->tally, &repairer->result);
}

static void mark(const struct pf_repairer *repairer, struct pf_record *record)
{
	const struct pf_judgement *judgement = &repairer->judgement;
	bool loses_stack = repairer->resolver.drops_dump && repairer->result.has_dump;
	enum pf_mark mark = judgement->mark;

	/* Nothing but a mark can tell a later gate that a callchain was in doubt. */
	if (mark == PF_MARK_NONE && loses_stack &&
	    pf_reason_verdict(judgement->reason) >= PF_BROKEN)
		mark = PF_MARK_BROKEN;
	if (mark != PF_MARK_NONE || loses_stack || judgement->needs_statement)
		pf_marks_write(record, &repairer->observation, mark, judgement->chance_after);
}

/* Its dump, if it has one, cannot be found. */
static struct pf_error *pass_unread(const struct pf_session *session,
				    const struct pf_record *record)
{
	if (session->options->resolve != PF_RESOLVE_ALL ||
	    (record->event && !(record->event->attr.sample_type & PERF_SAMPLE_STACK_USER)))
		return NULL;
	return pf_error_at(PF_ERR_UNSUPPORTED, record->offset,
			   "a sample of an unknown event or layout may hold stack memory, which "
			   "--no-dumps cannot remove");
}

static struct pf_error *treat_sample(struct pf_repairer *repairer, struct pf_batch *batch,
				     struct pf_record *record, uint64_t number)
{
	struct pf_session *session = repairer->session;
	struct pf_sample *sample = &repairer->sample;
	struct pf_resolver *resolver = &repairer->resolver;

	if (!pf_session_class(session, record) || pf_sample_parse(record, sample)) {
		batch->unparsed++;
		return pass_unread(session, record);
	}

	struct pf_error *err = sample->is_opaque ? pass_unread(session, record) : NULL;

	if (!err)
		err = describe(repairer, record, number);
	if (err)
		return err;

	const struct pf_chain_part *chains = repairer->result.chains;

	if (pf_session_judges(session, record) &&
	    (!repairer->result.in_kernel || chains[PF_BEFORE].count))
		judge(repairer, record, !batch->spaces_uncertain);
	err = pf_resolver_plan(resolver, session, batch, record, sample, &repairer->result);

	/* The report reads the recorded bytes, so they change last. */
	if (!err)
		err = count(repairer, batch);
	if (err)
		return err;
	if (repairer->result.judgement)
		mark(repairer, record);
	if (repairer->result.judgement && repairer->judgement.drops_kernel_frames)
		pf_sample_drop_kernel_chain(record, sample);
	/* A repair may have moved the registers' IP, which hotspot would show as one more frame. */
	if (resolver->drops_dump)
		err = pf_resolver_store(resolver, session, batch, record, sample,
					repairer->result.after ||
							repairer->observation.mark != PF_MARK_NONE
						? sample->ip
						: 0);
	else if (repairer->result.after)
		pf_registers_store(record, sample, repairer->result.after,
				   repairer->judgement.stack.net_calls);
	else if (chains[PF_AFTER].count)
		err = store_chain(repairer, batch, record, chains[PF_AFTER]);
	else if (session->options->engine.realign && chains[PF_BEFORE].count &&
		 pf_sample_cookie(record, sample) &&
		 pf_sample_size_with_chain(record, sample, chains[PF_BEFORE].count) <=
			 PF_RECORD_MAX)
		err = store_chain(repairer, batch, record, chains[PF_BEFORE]);
	return err;
}

static struct pf_error *drop_if_over_text(struct pf_repairer *repairer, struct pf_record *record)
{
	const struct pf_space *space;
	struct pf_sideband sideband;

	if (!pf_sideband_parse(record, &sideband))
		return NULL;

	struct pf_mapping mapping = pf_mapping_of(&sideband);

	if (!pf_mapping_is_anonymous(&mapping))
		return NULL;

	struct pf_error *err = pf_view_get(repairer->view, sideband.pid, record->when, &space);
	const struct pf_region *region = err ? NULL : pf_space_find(space, mapping.start);

	if (region && region->placement == PF_PLACED_MOVED)
		record->size = 0;
	return err;
}

struct pf_error *pf_repairer_treat(struct pf_repairer *repairer, struct pf_batch *batch)
{
	uint64_t number = batch->first_sample;
	struct pf_error *err = NULL;

	repairer->deferred_known = batch->deferred_known;
	batch->unparsed = 0;
	batch->log_count = 0;
	for (size_t i = 0; !err && i < batch->block.count; i++) {
		struct pf_record *record = &batch->block.records[i];

		if (record->type == PERF_RECORD_SAMPLE)
			err = treat_sample(repairer, batch, record, number++);
		else if (pf_session_may_drop(repairer->session, record))
			err = drop_if_over_text(repairer, record);
	}
	return err;
}
