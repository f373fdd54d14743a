#include "process/image.h"

#include <stdlib.h>
#include <string.h>

#include "base/array.h"

/* A mapping can split one piece into what lies left of it and what lies right. */
#define MAX_ADDED 3

/* The pieces between two addresses, which lie inside none, give way to others. */
struct splice {
	uint64_t start, end;
	size_t added;
	struct pf_piece pieces[MAX_ADDED];
};

void pf_image_init(struct pf_layout_pool *pool, uint64_t since, const struct pf_image *parent,
		   struct pf_image *ret)
{
	*ret = (struct pf_image){ .since = since, .base_stamp = ++pool->last_stamp };
	if (!parent)
		return;
	ret->root = pf_tree_share(parent->root);
	ret->base_stamp = pf_image_layout(parent, parent->step_count).stamp;
	ret->piece_count = parent->piece_count;
	ret->files_mapped = parent->files_mapped;
	ret->program = parent->program;
	memcpy(ret->comm, parent->comm, sizeof(ret->comm));
}

void pf_image_deinit(struct pf_layout_pool *pool, struct pf_image *image)
{
	for (size_t i = 0; i < image->era_count; i++)
		pf_tree_release(pool, image->eras[i].root);
	pf_tree_release(pool, image->root);
	pool->held -= image->step_count;
	free(image->steps);
	free(image->eras);
}

static const struct pf_piece *piece_at(const struct pf_image *image, uint64_t address)
{
	const struct pf_placed *placed =
		pf_layout_at((struct pf_layout){ image->root, UINT64_MAX }, address);

	return placed ? &placed->piece : NULL;
}

static bool holds_any(const struct pf_image *image, uint64_t start, uint64_t end)
{
	const struct pf_placed *next = pf_tree_after(image->root, start);

	return next && next->piece.start < end;
}

static bool already_covers(const struct pf_piece *old, const struct pf_piece *piece)
{
	return old && old->end >= piece->end && old->binary == piece->binary &&
	       (piece->past.is_moved ? old->past.is_moved
				     : old->past.lowest <= piece->past.lowest) &&
	       (!old->binary || old->pgoff + (piece->start - old->start) == piece->pgoff);
}

/* Anonymous neighbours merge, so that a JIT's thousands of mappings stay a few pieces. */
static void add_piece(struct splice *splice, struct pf_piece piece)
{
	struct pf_piece *last = splice->added ? &splice->pieces[splice->added - 1] : NULL;

	if (last && !last->binary && !piece.binary && last->end == piece.start)
		last->end = piece.end;
	else
		splice->pieces[splice->added++] = piece;
}

/* False if nothing would change. */
static bool plan(const struct pf_image *image, const struct pf_piece *piece, bool executable,
		 struct splice *ret)
{
	if (executable ? already_covers(piece_at(image, piece->start), piece)
		       : !holds_any(image, piece->start, piece->end))
		return false;

	const struct pf_piece *below = piece_at(image, piece->start - 1);
	const struct pf_piece *above = piece_at(image, piece->end);
	bool merges = executable && !piece->binary;

	*ret = (struct splice){ .start = piece->start, .end = piece->end };
	if (below && (below->end > piece->start || (merges && !below->binary))) {
		struct pf_piece left = *below;

		left.end = piece->start;
		ret->start = left.start;
		add_piece(ret, left);
	}
	if (executable)
		add_piece(ret, *piece);
	if (above && (above->start < piece->end || (merges && !above->binary))) {
		struct pf_piece right = *above;

		right.pgoff += right.binary ? piece->end - right.start : 0;
		right.start = piece->end;
		ret->end = right.end;
		add_piece(ret, right);
	}
	return true;
}

static bool end_era(struct pf_image *image)
{
	uint64_t stamp = pf_image_layout(image, image->step_count).stamp;

	if (!PF_RESERVE(image->eras, image->era_capacity, image->era_count + 1))
		return false;
	image->eras[image->era_count++] = (struct pf_era){ stamp, pf_tree_share(image->root) };
	return true;
}

static bool take_step(struct pf_layout_pool *pool, struct pf_image *image, uint64_t time,
		      const struct splice *splice)
{
	if (!PF_RESERVE(image->steps, image->step_capacity, image->step_count + 1) ||
	    (holds_any(image, splice->start, splice->end) && !end_era(image)))
		return false;
	/* A record that came too late for its turn takes effect now. */
	if (image->step_count)
		time = PF_MAX(time, image->steps[image->step_count - 1].time);
	image->steps[image->step_count++] = (struct pf_step){ time, ++pool->last_stamp };
	pool->held++;
	for (; holds_any(image, splice->start, splice->end); image->piece_count--)
		if (!pf_tree_remove(pool, &image->root,
				    pf_tree_after(image->root, splice->start)->piece.start))
			return false;
	for (size_t i = 0; i < splice->added; i++, image->piece_count++)
		if (!pf_tree_insert(pool, &image->root, &splice->pieces[i], pool->last_stamp))
			return false;
	return true;
}

/* A program is never unmapped, so what is mapped over its text is a copy, as for huge pages. */
static struct pf_piece as_moved_text(const struct pf_image *image, const struct pf_piece *piece)
{
	const struct pf_piece *old = piece->binary ? NULL : piece_at(image, piece->start);

	if (!old || old->binary != image->program || old->end < piece->end)
		return *piece;
	return (struct pf_piece){ piece->start,
				  piece->end,
				  old->pgoff + (piece->start - old->start),
				  old->binary,
				  .past.is_moved = true,
				  .is_early = true };
}

struct pf_error *pf_image_map(struct pf_layout_pool *pool, struct pf_image *image, uint64_t time,
			      const struct pf_piece *piece, bool executable)
{
	struct pf_piece new = executable && image->program ? as_moved_text(image, piece) : *piece;
	struct splice splice;

	if (executable && piece->binary) {
		image->program = image->program ? image->program : piece->binary;
		image->files_mapped += image->files_mapped <= PF_EARLY_FILES;
		new.is_early |= image->files_mapped <= PF_EARLY_FILES;
	}
	if (!plan(image, &new, executable, &splice))
		return NULL;
	if (image->piece_count >= PF_MAX_PROCESS_MAPS)
		return pf_error_new(PF_ERR_LIMIT, "a process has more than %d executable mappings",
				    PF_MAX_PROCESS_MAPS);
	return take_step(pool, image, time, &splice) ? NULL : pf_error_no_memory();
}

static size_t eras_before(const struct pf_image *image, uint64_t stamp)
{
	return PF_COUNT_UP_TO(image->eras, image->era_count, last_stamp, stamp - 1);
}

void pf_image_forget(struct pf_layout_pool *pool, struct pf_image *image, uint64_t time)
{
	size_t old = time ? pf_image_steps_at(image, time - 1) : 0;

	/* The rest is moved, so wait until what goes outweighs it. */
	if (!old || old < image->step_count - old)
		return;
	image->base_stamp = image->steps[old - 1].stamp;
	image->step_count -= old;
	pool->held -= old;
	memmove(image->steps, image->steps + old, image->step_count * sizeof(*image->steps));
	old = eras_before(image, image->base_stamp);
	if (!old)
		return;
	for (size_t i = 0; i < old; i++)
		pf_tree_release(pool, image->eras[i].root);
	image->era_count -= old;
	memmove(image->eras, image->eras + old, image->era_count * sizeof(*image->eras));
}

size_t pf_image_steps_at(const struct pf_image *image, uint64_t time)
{
	return PF_COUNT_UP_TO(image->steps, image->step_count, time, time);
}

struct pf_layout pf_image_layout(const struct pf_image *image, size_t steps)
{
	uint64_t stamp = steps ? image->steps[steps - 1].stamp : image->base_stamp;
	size_t era = eras_before(image, stamp);

	return (struct pf_layout){ era < image->era_count ? image->eras[era].root : image->root,
				   stamp };
}
