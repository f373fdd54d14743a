#include "search/queries.h"

#include "model/address.h"
#include "model/slots.h"
#include "search/answers.h"
#include "search/chain.h"
#include "search/dump.h"
#include "unwind/step.h"

static struct pf_query *start_query(struct pf_inquiry *inquiry, bool has_returned)
{
	const struct pf_observation *observation = inquiry->observation;
	const struct pf_backtrace *unwound = &inquiry->unwound;
	struct pf_query *query = &inquiry->query;
	size_t disagreeing = 2;

	/* After a ret, the recorded stack can only agree with itself by chance. */
	if (!has_returned && unwound->count > 1 && pf_backtrace_is_complete(unwound))
		disagreeing = pf_disagreeing_calls(inquiry->model.scope, observation->space,
						   unwound, disagreeing);
	inquiry->recorded = (struct pf_recorded){ unwound, disagreeing == 0, disagreeing <= 1 };
	query->observation = observation;
	query->leaf = &inquiry->leaf;
	query->recorded = &inquiry->recorded;
	query->mixture = inquiry->lateness->mixture;
	query->has_returned = has_returned;
	query->leaf_cfa = query->stop_slot = 0;
	query->return_address =
		inquiry->leaf.insn.transfer == PF_TRANSFER_RETURN ? observation->branch_target : 0;
	query->stop = PF_STOP_BY_REGISTERS;
	query->stop_insn = (struct pf_leaf){ 0 };
	/* PEBS takes the flags from its record, even when the registers are from the interrupt. */
	query->stop_flags = pf_source_is_ibs(inquiry->lateness->source) ? observation->rflags : 0;
	return query;
}

static enum pf_answer ask(struct pf_inquiry *inquiry, const struct pf_cutoffs *first)
{
	struct pf_model *model = &inquiry->model;

	pf_model_hold(model);
	model->is_instant = first == &pf_brief_search;
	inquiry->has_posterior = true;
	if (!inquiry->answers ||
	    !pf_answers_recall(inquiry->answers, model, &inquiry->query, &inquiry->posterior))
		pf_infer(model, first, &inquiry->query, &inquiry->posterior);
	return PF_ANSWER_INFERRED;
}

void pf_find_anchors_alone(struct pf_inquiry *inquiry)
{
	struct pf_query *query = start_query(inquiry, true);

	pf_model_hold(&inquiry->model);
	inquiry->model.is_instant = false;
	pf_find_anchors_in_dump(&inquiry->model, pf_narrow_search.sure_anchors, query);
	pf_slots_settle(&inquiry->model, query);
}

void pf_ask_after_return(struct pf_inquiry *inquiry)
{
	start_query(inquiry, true);
	ask(inquiry, &pf_brief_search);
}

void pf_ask_of_late_dump(struct pf_inquiry *inquiry, uint64_t leaf_cfa)
{
	struct pf_query *query =
		start_query(inquiry, inquiry->leaf.insn.transfer == PF_TRANSFER_RETURN);

	query->stop = PF_STOP_UNSEEN;
	query->leaf_cfa = leaf_cfa;
	ask(inquiry, &pf_narrow_search);
}

/* That the skid lasts up to this offset in the leaf's function, if all between is run. */
static float chance_of_passing(const struct pf_inquiry *inquiry, uint32_t end)
{
	const struct pf_flow *flow = pf_function_flow(inquiry->leaf.function);
	uint32_t count = 0;

	for (uint64_t at = inquiry->leaf.vaddr - inquiry->leaf.function->start; at < end; at++)
		count += pf_flow_starts_at(flow, at);
	return count ? pf_lanes_sum(inquiry->lateness->mixture * pf_skid_lasts(count)) : 0;
}

/* `stop` is the interrupt's instruction, if that is known, and `stop_slot` its frame's. */
static enum pf_answer ask_after_skid(struct pf_inquiry *inquiry, const struct pf_leaf *stop,
				     uint64_t stop_slot, bool has_time)
{
	struct pf_leaf *leaf = &inquiry->leaf;
	enum pf_source source = inquiry->lateness->source;

	if (!pf_leaf_find_block(leaf))
		return PF_ANSWER_UNDECODABLE;
	/* These frames have no return address to look for. */
	if (pf_row_is_root(leaf->row) || leaf->row->is_signal)
		return leaf->row->is_signal ? PF_ANSWER_MISFIT : PF_ANSWER_AS_RECORDED;

	const struct pf_flow *flow = pf_function_flow(leaf->function);
	float switched = chance_of_passing(inquiry, flow->switch_end);
	struct pf_query *query =
		start_query(inquiry, !pf_source_is_ibs(source) && inquiry->observation->exact_ip &&
					     leaf->insn.transfer == PF_TRANSFER_RETURN);

	if (switched >= 0.5F) {
		/* If it unwinds, it stopped in this function, on one stack or the other. */
		inquiry->chance =
			(1 - switched) / (1 - chance_of_passing(inquiry, flow->decoded_size));
		return inquiry->recorded.is_coherent ? PF_ANSWER_AS_RECORDED : PF_ANSWER_SWITCHED;
	}
	if (source == PF_SOURCE_IBS_OP)
		query->leaf_cfa = pf_cfa_by_address(inquiry->observation, leaf);
	if (stop) {
		query->stop = PF_STOP_AT_INSN;
		query->stop_insn = *stop;
		query->stop_slot = stop_slot;
	}
	if (!has_time)
		return ask(inquiry, &pf_hasty_search);
	return ask(inquiry, inquiry->model.evidence->total_hits > PF_SMALL_LESSON
				    ? &pf_lean_search
				    : &pf_narrow_search);
}

enum pf_answer pf_ask_after_skid(struct pf_inquiry *inquiry, bool has_time)
{
	return ask_after_skid(inquiry, NULL, 0, has_time);
}

enum pf_answer pf_ask_with_own_ip(struct pf_inquiry *inquiry, bool has_time)
{
	const struct pf_observation *observation = inquiry->observation;
	struct pf_deduction frame;
	struct pf_leaf stop;

	if (!pf_leaf_find(observation->space, observation->capture.regs.value[PF_RIP], &stop)) {
		inquiry->obstacle = stop.region;
		return PF_ANSWER_UNREADABLE;
	}
	pf_deduce_before(inquiry->model.scope, observation, &stop, &frame);
	/* A stub is looked through, so it is no place for a skid to stop. */
	if (frame.fit < PF_FIT_UNTESTED || frame.is_root || !pf_leaf_find_block(&stop) ||
	    stop.function->is_stub || !pf_has_reg(&frame.caller, PF_RSP))
		return pf_ask_after_skid(inquiry, has_time);
	return ask_after_skid(inquiry, &stop, frame.caller.value[PF_RSP] - PF_WORD, has_time);
}

enum pf_answer pf_ask_of_chain(struct pf_inquiry *inquiry)
{
	if (!pf_leaf_find_block(&inquiry->leaf))
		return PF_ANSWER_UNDECODABLE;

	struct pf_query *query = start_query(inquiry, false);
	struct pf_leaf *stop = &query->stop_insn;

	if (!pf_leaf_find(inquiry->observation->space, inquiry->unwound.frames[0].pc, stop) ||
	    !pf_leaf_find_block(stop))
		stop->function = NULL;
	inquiry->obstacle = stop->region;
	if (stop->block && stop->block->state.rbp != PF_RBP_CALLERS &&
	    !pf_has_frame_pointer(stop->block->state))
		return PF_ANSWER_NO_FRAME_POINTER;
	ask(inquiry, &pf_narrow_search);
	if (query->anchors.count > 1)
		return PF_ANSWER_INFERRED;
	/* RBP was no frame pointer. */
	return stop->block ? PF_ANSWER_NO_FRAME_POINTER : PF_ANSWER_UNREADABLE;
}
