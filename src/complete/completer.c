#include "complete/completer.h"

#include "code/point.h"
#include "complete/join.h"
#include "deduce/returns.h"

struct completion_walk {
	struct pf_completer *completer;
	const struct pf_moment *moment;
	struct pf_backtrace *backtrace;
	struct pf_completion *completion;
	uint64_t slot; /* of the last frame's return address; or below that, unless exact */
	bool is_exact;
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

bool pf_complete(struct pf_completer *completer, struct pf_completer_scratch *scratch,
		 const struct pf_moment *moment, struct pf_backtrace *backtrace,
		 struct pf_completion *ret)
{
	const struct pf_frame *last = &backtrace->frames[backtrace->count - 1];
	struct completion_walk c = { completer,
				     moment,
				     backtrace,
				     ret,
				     backtrace->slot ? backtrace->slot : last->sp,
				     backtrace->slot };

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
			junction ? pf_join(junction, moment->time, &chance) : NULL;

		if (way || !function) {
			goes_on = way && add_frame(&c, *way, chance, &ret->joined);
			continue;
		}
		if (!scratch->search)
			scratch->search = pf_span_search_create();

		const struct pf_span_start start = {
			&completer->slots,
			&completer->cache,
			pf_completer_scope(completer, scratch, moment->space),
			moment->life,
			function,
			c.slot,
			c.is_exact
		};
		const struct pf_span *span = scratch->search && start.scope
						     ? pf_span_from(scratch->search, &start)
						     : NULL;

		if (!span)
			return false;
		goes_on = add_span(&c, span);
	}
	return true;
}
