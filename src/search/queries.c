#include "search/queries.h"

#include "model/address.h"
#include "model/slots.h"
#include "search/chain.h"
#include "search/confidence.h"
#include "search/dump.h"
#include "search/posterior_cache.h"
#include "search/tilt.h"
#include "unwind/step.h"

static void start_query(const struct pf_model *model, const struct pf_late_sample *sample,
			enum pf_query_kind kind, bool has_returned, struct pf_query *ret)
{
	const struct pf_observation *observation = sample->observation;
	const struct pf_backtrace *unwound = &sample->unwound;
	size_t disagreeing = 2;

	/* After a ret, the recorded stack can only agree with itself by chance. */
	if (!has_returned && unwound->count > 1 && pf_backtrace_is_complete(unwound))
		disagreeing = pf_disagreeing_calls(model->scope, observation->space, unwound,
						   disagreeing);
	ret->kind = kind;
	ret->observation = observation;
	ret->leaf = &sample->leaf;
	ret->recorded = (struct pf_recorded){ unwound, disagreeing == 0, disagreeing <= 1 };
	ret->mixture = sample->lateness->mixture;
	ret->has_returned = has_returned;
	ret->leaf_cfa = ret->stop_slot = 0;
	ret->return_address =
		sample->leaf.insn.transfer == PF_TRANSFER_RETURN ? observation->branch_target : 0;
	ret->stop = (struct pf_position){ 0 };
	/* PEBS takes the flags from its record, even when the registers are from the interrupt. */
	ret->stop_flags = pf_source_is_ibs(sample->lateness->source) ? observation->rflags : 0;
}

static void complete_query(const struct pf_model *model, bool reads_all, struct pf_query *query)
{
	if (pf_query_is_of_chain(query))
		pf_find_anchors_in_chain(model, query);
	else
		pf_find_anchors_in_dump(model, reads_all, query);
	pf_query_complete(model, query);
}

static void recall(const struct pf_kept_posterior *kept, struct pf_posterior *ret)
{
	ret->breadth = kept->breadth;
	ret->candidates.count = 0;
	ret->count = kept->count;
	memcpy(ret->classes, kept->classes, kept->count * sizeof(kept->classes[0]));
}

/* A wider search is for a query that holds the whole dump. */
static void search(const struct pf_model *model, struct pf_query *query, struct pf_posterior *ret)
{
	for (ret->breadth = PF_FIRST_SEARCH;; ret->breadth++) {
		pf_propose(model, query, ret->breadth, &ret->candidates);
		if (ret->breadth == PF_WIDEST_SEARCH || pf_candidates_explain(query, ret))
			break;
		if (!query->anchors.are_all)
			complete_query(model, true, query);
	}
	pf_posterior_sum_up(model, query, ret);
	pf_calibrate(model, query, ret);
	for (size_t i = 0; i < ret->count; i++)
		ret->classes[i].untilted = (float)ret->classes[i].probability;
	pf_posterior_draw_choices(query, ret);
}

static enum pf_answer_kind ask(const struct pf_asker *asker, struct pf_answer *ret)
{
	struct pf_model *model = asker->model;
	struct pf_query *query = &ret->query;
	const struct pf_kept_posterior *kept =
		pf_posterior_find(asker->posteriors, model, query->observation);

	pf_model_hold(model);
	ret->has_posterior = true;
	complete_query(model, kept && kept->breadth > PF_FIRST_SEARCH, query);
	if (kept)
		recall(kept, &ret->posterior);
	else
		search(model, query, &ret->posterior);
	pf_tilt_posterior(asker->tilts, query, &ret->posterior);
	return PF_ANSWER_INFERRED;
}

void pf_find_anchors_alone(struct pf_model *model, const struct pf_late_sample *sample,
			   struct pf_query *ret)
{
	start_query(model, sample, PF_QUERY_SKID, true, ret);
	pf_model_hold(model);
	pf_find_anchors_in_dump(model, false, ret);
	pf_slots_settle(model, ret);
}

void pf_ask_after_return(const struct pf_asker *asker, const struct pf_late_sample *sample,
			 struct pf_answer *ret)
{
	start_query(asker->model, sample, PF_QUERY_RETURN, true, &ret->query);
	ask(asker, ret);
}

void pf_ask_of_late_dump(const struct pf_asker *asker, const struct pf_late_sample *sample,
			 uint64_t leaf_cfa, struct pf_answer *ret)
{
	start_query(asker->model, sample, PF_QUERY_LATE_DUMP,
		    sample->leaf.insn.transfer == PF_TRANSFER_RETURN, &ret->query);
	ret->query.leaf_cfa = leaf_cfa;
	ask(asker, ret);
}

/* That the skid lasts up to this offset in the leaf's function, if all between is run. */
static float chance_of_passing(const struct pf_late_sample *sample, uint32_t end)
{
	struct pf_function *function = sample->leaf.function;
	uint32_t count = pf_insns_between(pf_function_summary(function),
					  sample->leaf.vaddr - function->start, end);

	return count ? pf_lanes_sum(sample->lateness->mixture * pf_skid_lasts(count)) : 0;
}

/* `stop` is the interrupt's instruction, if that is known, and `stop_slot` its frame's. */
static enum pf_answer_kind ask_after_skid(const struct pf_asker *asker,
					  const struct pf_late_sample *sample,
					  const struct pf_position *stop, uint64_t stop_slot,
					  struct pf_answer *ret)
{
	const struct pf_leaf *leaf = &sample->leaf;
	enum pf_source source = sample->lateness->source;
	struct pf_query *query = &ret->query;

	if (!pf_leaf_state(leaf))
		return PF_ANSWER_UNDECODABLE;
	/* These frames have no return address to look for. */
	if (pf_row_is_root(leaf->row) || leaf->row->is_signal)
		return leaf->row->is_signal ? PF_ANSWER_MISFIT : PF_ANSWER_AS_RECORDED;

	const struct pf_summary *summary = pf_function_summary(leaf->function);
	float switched = chance_of_passing(sample, summary->switch_end);

	start_query(asker->model, sample, stop ? PF_QUERY_SKID_TO_IP : PF_QUERY_SKID,
		    !pf_source_is_ibs(source) && sample->observation->exact_ip &&
			    leaf->insn.transfer == PF_TRANSFER_RETURN,
		    query);
	if (switched >= 0.5F) {
		/* If it unwinds, it stopped in this function, on one stack or the other. */
		ret->chance =
			(1 - switched) / (1 - chance_of_passing(sample, summary->decoded_size));
		return query->recorded.is_coherent ? PF_ANSWER_AS_RECORDED : PF_ANSWER_SWITCHED;
	}
	if (source == PF_SOURCE_IBS_OP)
		query->leaf_cfa = pf_cfa_by_address(sample->observation, leaf);
	if (stop) {
		query->stop = *stop;
		query->stop_slot = stop_slot;
	}
	return ask(asker, ret);
}

enum pf_answer_kind pf_ask_after_skid(const struct pf_asker *asker,
				      const struct pf_late_sample *sample, struct pf_answer *ret)
{
	return ask_after_skid(asker, sample, NULL, 0, ret);
}

enum pf_answer_kind pf_ask_with_own_ip(const struct pf_asker *asker,
				       const struct pf_late_sample *sample, struct pf_answer *ret)
{
	const struct pf_observation *observation = sample->observation;
	struct pf_deduction frame;
	struct pf_leaf insn;

	if (!pf_leaf_find(observation->space, observation->capture.regs.value[PF_RIP], &insn)) {
		ret->obstacle = insn.region;
		return PF_ANSWER_UNREADABLE;
	}
	pf_deduce_before(asker->model->scope, observation, &insn, &frame);

	struct pf_position stop = pf_position_at(insn.function, insn.vaddr);

	/* A stub is looked through, so it is no place for a skid to stop. */
	if (frame.fit < PF_FIT_UNTESTED || frame.is_root || !stop.block || insn.function->is_stub ||
	    !pf_has_reg(&frame.caller, PF_RSP))
		return pf_ask_after_skid(asker, sample, ret);
	return ask_after_skid(asker, sample, &stop, frame.caller.value[PF_RSP] - PF_WORD, ret);
}

enum pf_answer_kind pf_ask_of_skipped_caller(const struct pf_asker *asker,
					     const struct pf_late_sample *sample, uint64_t pc,
					     struct pf_answer *ret)
{
	const struct pf_leaf *leaf = &sample->leaf;
	const struct pf_backtrace *chain = &sample->unwound;

	ret->obstacle = leaf->region;
	start_query(asker->model, sample, PF_QUERY_SKIPPED, false, &ret->query);
	ret->query.stop = pf_position_at(leaf->function, pc - leaf->region->bias);
	if (!ret->query.stop.block)
		return PF_ANSWER_UNDECODABLE;
	if (chain->count == 1 ||
	    pf_block_state(leaf->function, ret->query.stop.block)->rbp != PF_RBP_CALLERS)
		return PF_ANSWER_NO_FRAME_POINTER;
	ask(asker, ret);
	if (ret->posterior.count)
		return PF_ANSWER_INFERRED;
	if (chain->frames[1].point)
		return PF_ANSWER_NO_FRAME_POINTER;
	ret->obstacle = pf_space_find(sample->observation->space, chain->frames[1].pc);
	return PF_ANSWER_UNREADABLE;
}

enum pf_answer_kind pf_ask_of_chain(const struct pf_asker *asker,
				    const struct pf_late_sample *sample, struct pf_answer *ret)
{
	struct pf_query *query = &ret->query;
	struct pf_leaf insn;

	if (!pf_leaf_state(&sample->leaf))
		return PF_ANSWER_UNDECODABLE;
	start_query(asker->model, sample, PF_QUERY_SKID_OUTSIDE, false, query);
	if (pf_leaf_find(sample->observation->space, sample->unwound.frames[0].pc, &insn))
		query->stop = pf_position_at(insn.function, insn.vaddr);

	const struct pf_flow_block *block = query->stop.block;
	const struct pf_frame_state *state = block ? pf_block_state(insn.function, block) : NULL;

	query->stop.function = block ? query->stop.function : NULL;
	ret->obstacle = insn.region;
	if (state && state->rbp != PF_RBP_CALLERS && !pf_has_frame_pointer(*state))
		return PF_ANSWER_NO_FRAME_POINTER;
	ask(asker, ret);
	if (query->anchors.count > 1)
		return PF_ANSWER_INFERRED;
	/* RBP was no frame pointer. */
	return block ? PF_ANSWER_NO_FRAME_POINTER : PF_ANSWER_UNREADABLE;
}
