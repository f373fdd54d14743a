#include "complete/completer.h"

#include "base/array.h"
#include "code/point.h"
#include "complete/join.h"
#include "deduce/returns.h"

#define LEAST_NOVELTY 0.02F

struct completion_walk {
	struct pf_completer *completer;
	const struct pf_moment *moment;
	struct pf_backtrace *backtrace;
	struct pf_completion *completion;
	uint64_t slot; /* of the last frame's return address; or below that, unless exact */
	bool is_exact;
	const struct pf_witnesses *witnesses; /* of the last frame; NULL if the sample shows it */
};

void pf_completer_init(struct pf_completer *completer)
{
	pf_slot_index_init(&completer->slots);
	pf_memo_init(&completer->cache);
	pf_memo_init(&completer->links);
}

void pf_completer_deinit(struct pf_completer *completer)
{
	pf_slot_index_deinit(&completer->slots);
	pf_memo_deinit(&completer->cache);
	pf_memo_deinit(&completer->links);
}

void pf_completer_begin_training(struct pf_completer *completer)
{
	pf_memo_clear(&completer->cache);
	pf_slot_index_age(&completer->slots);
}

const struct pf_scope *pf_completer_scope(struct pf_completer *completer,
					  struct pf_completer_scratch *scratch,
					  const struct pf_space *space)
{
	if (!scratch->scope || scratch->stamp != space->stamp)
		scratch->scope = pf_scope_of(&completer->links, space);
	scratch->stamp = space->stamp;
	return scratch->scope;
}

size_t pf_sightings_of(const struct pf_backtrace *backtrace, size_t first, struct pf_sighting *ret)
{
	size_t count = 0;

	for (const struct pf_frame *frame = backtrace->frames + first;
	     frame < backtrace->frames + backtrace->count; frame++) {
		bool is_last = frame + 1 == backtrace->frames + backtrace->count;
		uint64_t next_slot = is_last ? backtrace->slot : frame[1].sp - PF_WORD;

		/* What a signal interrupts is another frame each time. */
		if (frame->is_return)
			ret[count++] = (struct pf_sighting){
				frame->sp - PF_WORD,
				pf_owner_of(frame[-1].point, frame[-1].pc),
				{ frame->pc, frame->point,
				  is_last || frame[1].is_return ? next_slot : 0,
				  .is_root = is_last && backtrace->end == PF_END_ROOT },
			};
	}
	return count;
}

/* False if the frame is not likely enough. */
static bool add_frame(struct completion_walk *c, struct pf_way way, float chance, size_t *counter)
{
	struct pf_backtrace *backtrace = c->backtrace;

	if (!(c->completion->chance * chance >= PF_COMPLETION_CONFIDENCE) ||
	    backtrace->count == PF_MAX_FRAMES || !way.pc)
		return false;
	c->completion->chance *= chance;
	++*counter;
	backtrace->frames[backtrace->count++] =
		(struct pf_frame){ way.pc, c->slot + PF_WORD, true, way.point };
	backtrace->end = way.is_root ? PF_END_ROOT : backtrace->end;
	c->is_exact = way.next_slot;
	c->slot = way.next_slot ? way.next_slot : c->slot + PF_WORD;
	return !way.is_root;
}

/* False unless it leads to a junction that was seen. */
static bool add_span(struct completion_walk *c, const struct pf_span *span)
{
	for (const struct pf_span_frame *frame = span->frames; frame < span->frames + span->count;
	     frame++) {
		struct pf_way way = {
			pf_return_address_of(c->moment->space, frame->call),
			pf_point_at(frame->call->function->object,
				    pf_call_return_vaddr(frame->call) - 1),
			frame->next_slot,
			.is_root = frame->is_root,
		};

		if (!add_frame(c, way, frame->chance, &c->completion->inferred))
			return false;
	}
	return span->count && c->is_exact;
}

/* A realigned frame keeps its CFA in a slot of its own, which may lie past the dump too. */
static void place_frame(struct completion_walk *c, const struct pf_function *function)
{
	uint64_t usual =
		pf_slot_index_only_place(&c->completer->slots, c->moment->life, function, c->slot);

	c->is_exact = usual;
	c->slot = usual ? usual : c->slot;
}

static bool is_among_ways(const struct pf_junction *junction, const struct pf_function *function)
{
	for (size_t i = 0; junction && i < junction->way_count; i++)
		if (junction->ways[i].point && junction->ways[i].point->function == function)
			return true;
	return false;
}

/* Whether an unseen caller would put the junction in this very slot, under a caller that was seen.
 */
static bool has_rival(const struct completion_walk *c, const struct pf_scope *scope,
		      const struct pf_junction *junction, struct pf_function *function)
{
	struct pf_completer *completer = c->completer;
	const struct pf_origins *rivals =
		pf_origins_of(&completer->cache, &completer->slots, scope, function);

	for (size_t i = 0; rivals && i < rivals->count; i++) {
		const struct pf_call *call = rivals->items[i].call;
		const struct pf_junction *above =
			call->state.depth > 0 && !is_among_ways(junction, call->function)
				? pf_slot_index_ways(&completer->slots, c->moment->life,
						     c->slot + (uint64_t)call->state.depth)
				: NULL;
		const struct pf_origins *origins =
			above ? pf_origins_of(&completer->cache, &completer->slots, scope,
					      call->function)
			      : NULL;

		for (size_t at = 0; origins && at < origins->count; at++)
			if (is_among_ways(above, origins->items[at].call->function))
				return true;
	}
	return false;
}

/* Only the witnesses are of this sample's kind, and an inferred frame has none. */
static float chance_of_unseen(const struct completion_walk *c, const struct pf_scope *scope,
			      const struct pf_junction *junction, struct pf_function *function)
{
	float novelty = PF_MAX(pf_join_novelty(junction, c->moment->time),
			       c->witnesses ? 1 / ((float)c->witnesses->count + 1) : 0);

	return function && novelty > LEAST_NOVELTY && has_rival(c, scope, junction, function)
		       ? PF_RIVAL_RUNS * novelty
		       : 0;
}

bool pf_complete(struct pf_completer *completer, struct pf_completer_scratch *scratch,
		 const struct pf_moment *moment, struct pf_backtrace *backtrace,
		 struct pf_completion *ret)
{
	static const struct pf_witnesses none;
	const struct pf_frame *last = &backtrace->frames[backtrace->count - 1];
	struct completion_walk c = { completer,
				     moment,
				     backtrace,
				     ret,
				     backtrace->slot ? backtrace->slot : last->sp,
				     backtrace->slot,
				     NULL };

	*ret = (struct pf_completion){ .chance = 1 };
	for (bool goes_on = moment->life && (c.is_exact || backtrace->end == PF_END_DUMP); goes_on;
	     last = &backtrace->frames[backtrace->count - 1]) {
		struct pf_function *function = last->point ? last->point->function : NULL;

		/* What a signal interrupts is another frame each time. */
		if (function && last->point->row->is_signal)
			break;
		if (function && !c.is_exact)
			place_frame(&c, function);

		const struct pf_junction *junction =
			c.is_exact ? pf_slot_index_junction(&completer->slots, moment->life, c.slot,
							    pf_owner_of(last->point, last->pc))
				   : NULL;
		float chance = 0;
		const struct pf_way *way =
			junction ? pf_join(junction, c.witnesses, moment->time, &chance) : NULL;

		const struct pf_scope *scope =
			pf_completer_scope(completer, scratch, moment->space);

		if (!scope)
			return false;
		if (way || !function) {
			goes_on =
				way && add_frame(&c, *way,
						 chance * (1 - chance_of_unseen(&c, scope, junction,
										function)),
						 &ret->joined);
			c.witnesses = way ? &way->witnesses : NULL;
			continue;
		}
		if (!scratch->search)
			scratch->search = pf_span_search_create();

		const struct pf_span_start start = { &completer->slots, &completer->cache, scope,
						     moment->life,	function,	   c.slot,
						     c.is_exact };
		const struct pf_span *span =
			scratch->search ? pf_span_from(scratch->search, &start) : NULL;

		if (!span)
			return false;
		goes_on = add_span(&c, span);
		c.witnesses = &none;
	}
	return true;
}
