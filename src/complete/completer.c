#include "complete/completer.h"

#include "code/point.h"
#include "complete/join.h"
#include "deduce/returns.h"

struct climb {
	struct pf_completer *completer;
	const struct pf_moment *moment;
	struct pf_backtrace *backtrace;
	struct pf_completion *completion;
	uint64_t slot; /* of the last frame's return address; 0 once it cannot go on */
};

void pf_completer_init(struct pf_completer *completer)
{
	pf_atlas_init(&completer->atlas);
	pf_memo_init(&completer->cache);
	pf_memo_init(&completer->links);
}

void pf_completer_deinit(struct pf_completer *completer)
{
	pf_atlas_deinit(&completer->atlas);
	pf_memo_deinit(&completer->cache);
	pf_memo_deinit(&completer->links);
}

void pf_completer_begin_lesson(struct pf_completer *completer)
{
	pf_memo_clear(&completer->cache);
	pf_atlas_age(&completer->atlas);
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
static bool add_frame(struct climb *c, struct pf_way way, float chance, size_t *counter)
{
	struct pf_backtrace *backtrace = c->backtrace;
	uint64_t sp = c->slot ? c->slot + PF_WORD : 0;

	c->slot = 0;
	if (!(c->completion->chance * chance >= PF_COMPLETION_CONFIDENCE) ||
	    backtrace->count == PF_MAX_FRAMES || !way.pc)
		return false;
	c->completion->chance *= chance;
	++*counter;
	backtrace->frames[backtrace->count++] = (struct pf_frame){ way.pc, sp, true, way.point };
	backtrace->end = way.is_root ? PF_END_ROOT : backtrace->end;
	c->slot = way.next_slot;
	return true;
}

static void add_span(struct climb *c, const struct pf_span *span)
{
	c->slot = span->count ? c->slot : 0;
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
			return;
	}
}

bool pf_complete(struct pf_completer *completer, struct pf_completer_scratch *scratch,
		 const struct pf_moment *moment, struct pf_backtrace *backtrace,
		 struct pf_completion *ret)
{
	struct climb c = { completer, moment, backtrace, ret, moment->life ? backtrace->slot : 0 };

	*ret = (struct pf_completion){ .chance = 1 };
	while (c.slot) {
		const struct pf_frame *last = &backtrace->frames[backtrace->count - 1];
		const struct pf_junction *junction =
			pf_atlas_junction(&completer->atlas, moment->life, c.slot,
					  pf_owner_of(last->point, last->pc));
		float chance;
		const struct pf_way *way =
			junction ? pf_join(junction, moment->time, &chance) : NULL;

		if (way) {
			add_frame(&c, *way, chance, &ret->joined);
			continue;
		}
		if (!last->point)
			break;
		if (!scratch->search)
			scratch->search = pf_span_search_create();

		const struct pf_span_start start = {
			&completer->atlas,
			&completer->cache,
			pf_completer_scope(completer, scratch, moment->space),
			moment->life,
			last->point->function,
			c.slot
		};
		const struct pf_span *span = scratch->search && start.scope
						     ? pf_span_from(scratch->search, &start)
						     : NULL;

		if (!span)
			return false;
		add_span(&c, span);
	}
	return true;
}
