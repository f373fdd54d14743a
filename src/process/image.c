#include "process/image.h"

#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "process/spaces.h"

/* A mapping can split one piece into what lies left of it and what lies right. */
#define MAX_ADDED 3
#define MAX_SEARCHED 512

struct splice {
	size_t index, removed, added;
	struct pf_piece pieces[MAX_ADDED];
};

static struct pf_layout *share(struct pf_layout *layout)
{
	if (layout)
		layout->references++;
	return layout;
}

static void release(struct pf_image_pool *pool, struct pf_layout **slot)
{
	struct pf_layout *layout = *slot;

	*slot = NULL;
	if (!layout || --layout->references)
		return;
	pool->pieces -= layout->count;
	free(layout->pieces);
	free(layout);
}

static bool make_private(struct pf_image_pool *pool, struct pf_layout **slot)
{
	const struct pf_layout *shared = *slot;

	if (shared && shared->references == 1)
		return true;
	struct pf_layout *copy = calloc(1, sizeof(*copy));
	size_t count = shared ? shared->count : 0;
	if (!copy || !PF_RESERVE(copy->pieces, copy->capacity, count + 1)) {
		free(copy);
		return false;
	}
	if (count)
		memcpy(copy->pieces, shared->pieces, count * sizeof(*copy->pieces));
	copy->references = 1;
	copy->count = count;
	pool->pieces += count;
	release(pool, slot);
	*slot = copy;
	return true;
}

static bool apply(struct pf_image_pool *pool, struct pf_layout **slot, const struct pf_step *step,
		  const struct pf_piece *added)
{
	if (!make_private(pool, slot))
		return false;
	struct pf_layout *layout = *slot;
	size_t kept = layout->count - step->removed;
	if (!PF_RESERVE(layout->pieces, layout->capacity, kept + step->added))
		return false;
	struct pf_piece *at = layout->pieces + step->index;
	memmove(at + step->added, at + step->removed, (kept - step->index) * sizeof(*at));
	memcpy(at, added, step->added * sizeof(*at));
	layout->count = kept + step->added;
	pool->pieces = pool->pieces - step->removed + step->added;
	return true;
}

void pf_image_init(struct pf_image_pool *pool, uint64_t since, const struct pf_image *parent,
		   struct pf_image *ret)
{
	*ret = (struct pf_image){ .since = since, .serial = ++pool->last_stamp };
	ret->base_stamp = ret->serial;
	if (!parent)
		return;
	ret->base = share(parent->current);
	ret->current = share(parent->current);
	ret->base_stamp = pf_image_stamp(parent, parent->step_count);
	ret->program = parent->program;
	memcpy(ret->comm, parent->comm, sizeof(ret->comm));
}

void pf_image_retire(struct pf_image_pool *pool, struct pf_image *image)
{
	release(pool, &image->current);
}

static void *trimmed(void *items, size_t count, size_t item_size, size_t *capacity)
{
	void *smaller = count ? realloc(items, count * item_size) : NULL;

	if (!smaller)
		return items;
	*capacity = count;
	return smaller;
}

void pf_image_trim(struct pf_image *image)
{
	struct pf_layout *layout = image->current;

	image->steps = trimmed(image->steps, image->step_count, sizeof(*image->steps),
			       &image->step_capacity);
	image->log =
		trimmed(image->log, image->log_count, sizeof(*image->log), &image->log_capacity);
	if (layout && layout->references == 1)
		layout->pieces = trimmed(layout->pieces, layout->count, sizeof(*layout->pieces),
					 &layout->capacity);
}

void pf_image_deinit(struct pf_image_pool *pool, struct pf_image *image)
{
	release(pool, &image->base);
	release(pool, &image->current);
	pool->pieces -= image->log_count;
	free(image->steps);
	free(image->log);
}

static size_t first_ending_after(const struct pf_piece *pieces, size_t count, uint64_t address)
{
	return PF_COUNT_UP_TO(pieces, count, end, address);
}

static bool already_covers(const struct pf_piece *old, const struct pf_piece *piece)
{
	return old->start <= piece->start && old->end >= piece->end &&
	       old->binary == piece->binary && old->pitfall >= piece->pitfall &&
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
static bool plan(const struct pf_layout *layout, const struct pf_piece *piece, bool executable,
		 struct splice *ret)
{
	const struct pf_piece *old = layout ? layout->pieces : NULL;
	size_t count = layout ? layout->count : 0;
	size_t first = first_ending_after(old, count, piece->start);
	size_t end = first;

	while (end < count && old[end].start < piece->end)
		end++;
	if (executable ? end > first && already_covers(&old[first], piece) : end == first)
		return false;
	if (old && executable && !piece->binary) {
		first -= first > 0 && !old[first - 1].binary && old[first - 1].end == piece->start;
		end += end < count && !old[end].binary && old[end].start == piece->end;
	}
	*ret = (struct splice){ .index = first, .removed = end - first };
	if (end > first && old[first].start < piece->start) {
		struct pf_piece left = old[first];

		left.end = piece->start;
		add_piece(ret, left);
	}
	if (executable)
		add_piece(ret, *piece);
	if (end > first && old[end - 1].end > piece->end) {
		struct pf_piece right = old[end - 1];

		right.pgoff += right.binary ? piece->end - right.start : 0;
		right.start = piece->end;
		add_piece(ret, right);
	}
	return true;
}

/* A program is never unmapped, so what is mapped over its text is a copy, as for huge pages. */
static struct pf_piece as_moved_text(const struct pf_image *image, const struct pf_piece *piece)
{
	const struct pf_layout *layout = image->current;
	size_t at = layout ? first_ending_after(layout->pieces, layout->count, piece->start) : 0;
	const struct pf_piece *old = layout && at < layout->count ? &layout->pieces[at] : NULL;

	if (piece->binary || !old || old->binary != image->program || old->start > piece->start ||
	    old->end < piece->end)
		return *piece;
	return (struct pf_piece){ piece->start, piece->end,
				  old->pgoff + (piece->start - old->start), old->binary,
				  PF_PITFALL_MOVED };
}

struct pf_error *pf_image_map(struct pf_image_pool *pool, struct pf_image *image, uint64_t time,
			      const struct pf_piece *piece, bool executable)
{
	struct pf_piece new = executable && image->program ? as_moved_text(image, piece) : *piece;
	struct splice splice;

	if (executable && !image->program)
		image->program = piece->binary;
	if (!plan(image->current, &new, executable, &splice))
		return NULL;
	if (image->current && image->current->count >= PF_MAX_PROCESS_MAPS)
		return pf_error_new(PF_ERR_LIMIT, "a process has more than %d executable mappings",
				    PF_MAX_PROCESS_MAPS);
	size_t logged = splice.removed + splice.added;
	if (!PF_RESERVE(image->steps, image->step_capacity, image->step_count + 1) ||
	    !PF_RESERVE(image->log, image->log_capacity, image->log_count + logged))
		return pf_error_no_memory();

	/* A record that came too late for its turn takes effect now. */
	if (image->step_count)
		time = PF_MAX(time, image->steps[image->step_count - 1].time);
	struct pf_step step = { .time = time,
				.stamp = ++pool->last_stamp,
				.log_at = image->log_count,
				.index = (uint32_t)splice.index,
				.removed = (uint32_t)splice.removed,
				.added = (uint32_t)splice.added };
	struct pf_piece *log = image->log + image->log_count;
	if (image->current)
		memcpy(log, image->current->pieces + splice.index, splice.removed * sizeof(*log));
	memcpy(log + splice.removed, splice.pieces, splice.added * sizeof(*log));
	if (!apply(pool, &image->current, &step, splice.pieces))
		return pf_error_no_memory();
	image->steps[image->step_count++] = step;
	image->log_count += logged;
	pool->pieces += logged;
	return NULL;
}

struct pf_error *pf_image_forget(struct pf_image_pool *pool, struct pf_image *image, uint64_t time)
{
	size_t old = time ? pf_image_steps_at(image, time - 1) : 0;
	size_t base_count = image->base ? image->base->count : 0;

	/* Readers must start afresh from a new base, so wait until the history outweighs it. */
	if (old <= base_count || old < image->step_count - old)
		return NULL;
	for (size_t i = 0; i < old; i++) {
		const struct pf_step *step = &image->steps[i];

		if (!apply(pool, &image->base, step, image->log + step->log_at + step->removed))
			return pf_error_no_memory();
	}
	size_t old_log = old < image->step_count ? image->steps[old].log_at : image->log_count;
	image->base_stamp = pf_image_stamp(image, old);
	image->serial = ++pool->last_stamp;
	image->step_count -= old;
	image->log_count -= old_log;
	pool->pieces -= old_log;
	memmove(image->steps, image->steps + old, image->step_count * sizeof(*image->steps));
	memmove(image->log, image->log + old_log, image->log_count * sizeof(*image->log));
	for (size_t i = 0; i < image->step_count; i++)
		image->steps[i].log_at -= old_log;
	return NULL;
}

const struct pf_piece *pf_layout_find(const struct pf_layout *layout,
				      const struct pf_binary *binary)
{
	for (size_t i = 0; layout && i < PF_MIN(layout->count, MAX_SEARCHED); i++)
		if (layout->pieces[i].binary == binary)
			return &layout->pieces[i];
	return NULL;
}

size_t pf_image_steps_at(const struct pf_image *image, uint64_t time)
{
	return PF_COUNT_UP_TO(image->steps, image->step_count, time, time);
}

uint64_t pf_image_stamp(const struct pf_image *image, size_t steps)
{
	return steps ? image->steps[steps - 1].stamp : image->base_stamp;
}
