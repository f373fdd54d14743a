#include "process/history.h"

/* What is not remembered counts as out of place, which costs no more than a sample's dump. */
#define MAX_REMEMBERED 16384

void pf_history_deinit(struct pf_layout_pool *pool, struct pf_history *history)
{
	pf_tree_release(pool, history->lowest);
	pf_tree_release(pool, history->ranges);
	*history = (struct pf_history){ 0 };
}

struct pf_history pf_history_share(const struct pf_history *parent)
{
	if (!parent)
		return (struct pf_history){ 0 };
	return (struct pf_history){ pf_tree_share(parent->lowest), pf_tree_share(parent->ranges),
				    parent->count, parent->execs };
}

static bool add_start(struct pf_layout_pool *pool, struct pf_history *history, uint64_t key,
		      struct pf_piece *piece)
{
	const struct pf_placed *known =
		pf_layout_at((struct pf_layout){ history->lowest, UINT64_MAX }, key);

	if (known && known->piece.past.lowest < piece->start) {
		piece->past.lowest = known->piece.past.lowest;
		piece->past.is_lowest_old = known->stamp != history->execs;
		return true;
	}
	piece->past.lowest = piece->start;
	history->count += !known;
	return (!known || pf_tree_remove(pool, &history->lowest, key)) &&
	       pf_tree_insert(pool, &history->lowest,
			      &(struct pf_piece){ key, key + 1, .past = piece->past },
			      history->execs);
}

static bool add_range(struct pf_layout_pool *pool, struct pf_history *history,
		      struct pf_piece *piece)
{
	struct pf_piece range = { piece->start, piece->end, .binary = piece->binary };

	for (const struct pf_placed *old;
	     (old = pf_tree_after(history->ranges, range.start)) && old->piece.start < range.end;
	     history->count--) {
		piece->past.is_reused |= old->piece.binary != piece->binary;
		if (!piece->past.is_reused && old->piece.start <= range.start &&
		    old->piece.end >= range.end)
			return true;
		range.start = PF_MIN(range.start, old->piece.start);
		range.end = PF_MAX(range.end, old->piece.end);
		if (!pf_tree_remove(pool, &history->ranges, old->piece.start))
			return false;
	}
	range.binary = piece->past.is_reused ? NULL : range.binary;
	history->count++;
	return pf_tree_insert(pool, &history->ranges, &range, 0);
}

bool pf_history_add(struct pf_layout_pool *pool, struct pf_history *history, uint64_t path_hash,
		    struct pf_piece *piece)
{
	piece->past = (struct pf_past){ .is_reused = history->count >= MAX_REMEMBERED };
	return piece->past.is_reused || (add_start(pool, history, path_hash >> 1, piece) &&
					 (!piece->binary || add_range(pool, history, piece)));
}
