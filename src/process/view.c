#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "code/object.h"
#include "process/processes.h"

#define SLOT_BITS 6
#define EPOCH_SHIFT 40
#define MAX_SIEVED_GRANULES 2048

/* The regions of one image after some number of its steps. */
struct slot {
	uint32_t pid;
	uint64_t first_time, last_time; /* when the space holds, in this generation */
	uint64_t generation;
	uint64_t epoch;
	uint64_t serial; /* the image's; 0 if the slot is empty */
	size_t steps;
	const char *comm;
	struct pf_region *regions;
	size_t capacity;
	struct pf_space space;
};

struct pf_view {
	const struct pf_spaces *spaces;
	const char *comm;
	struct slot slots[1 << SLOT_BITS];
};

struct pf_error *pf_view_create(const struct pf_spaces *spaces, struct pf_view **ret)
{
	struct pf_view *view = calloc(1, sizeof(*view));

	if (!view)
		return pf_error_no_memory();
	view->spaces = spaces;
	view->comm = "";
	*ret = view;
	return NULL;
}

void pf_view_destroy(struct pf_view *view)
{
	if (!view)
		return;
	for (size_t i = 0; i < PF_ARRAY_SIZE(view->slots); i++)
		free(view->slots[i].regions);
	free(view);
}

static struct pf_region region_of(const struct pf_piece *piece)
{
	struct pf_region region = { .start = piece->start,
				    .end = piece->end,
				    .kind = PF_REGION_ANONYMOUS,
				    .pitfall = piece->pitfall,
				    .binary = piece->binary };

	if (!piece->binary)
		return region;
	const struct pf_binary_info *info = pf_binary_info(piece->binary);
	struct pf_object *object = pf_binary_object(piece->binary);
	region.kind = strcmp(info->path, "[vdso]") == 0 ? PF_REGION_VDSO : PF_REGION_FILE;
	region.is_foreign = !object && info->finding.status == PF_BINARY_UNREADABLE &&
			    !info->build_id.len && !info->finding.is_denied;
	if (object && pf_object_bias(object, piece->start, piece->end - piece->start, piece->pgoff,
				     &region.bias))
		region.object = object;
	/* A loader maps a whole file as its first segment asks, and then the data over its end. */
	else if (object && info->build_id.len)
		region.end = region.start;
	return region;
}

static bool splice(struct slot *slot, size_t index, size_t removed, const struct pf_piece *pieces,
		   size_t added)
{
	size_t kept = slot->space.count - removed;

	if (!PF_RESERVE(slot->regions, slot->capacity, kept + added + 1))
		return false;
	struct pf_region *at = slot->regions + index;
	memmove(at + added, at + removed, (kept - index) * sizeof(*at));
	for (size_t i = 0; i < added; i++)
		at[i] = region_of(&pieces[i]);
	slot->space.regions = slot->regions;
	slot->space.count = kept + added;
	return true;
}

static bool restart(struct slot *slot, const struct pf_layout *layout, size_t steps)
{
	slot->space.count = 0;
	slot->steps = steps;
	return !layout || splice(slot, 0, 0, layout->pieces, layout->count);
}

static bool travel(struct slot *slot, const struct pf_image *image, size_t steps)
{
	while (slot->steps < steps) {
		const struct pf_step *step = &image->steps[slot->steps++];

		if (!splice(slot, step->index, step->removed,
			    image->log + step->log_at + step->removed, step->added))
			return false;
	}
	while (slot->steps > steps) {
		const struct pf_step *step = &image->steps[--slot->steps];

		if (!splice(slot, step->index, step->added, image->log + step->log_at,
			    step->removed))
			return false;
	}
	return true;
}

static void make_sieve(struct pf_space *space)
{
	size_t budget = MAX_SIEVED_GRANULES;

	memset(space->sieve, UINT8_MAX, sizeof(space->sieve));
	for (size_t i = 0; i < space->count; i++) {
		const struct pf_region *at = &space->regions[i];

		for (uint64_t granule = at->start >> PF_SIEVE_SHIFT;
		     granule <= (at->end - 1) >> PF_SIEVE_SHIFT; granule++) {
			if (budget-- == 0) {
				memset(space->sieve, 0, sizeof(space->sieve));
				return;
			}
			space->sieve[granule / 64 % PF_SIEVE_WORDS] &=
				~(UINT64_C(1) << granule % 64);
		}
	}
}

static bool load(struct slot *slot, const struct pf_image *image, size_t steps, uint64_t epoch)
{
	bool ok = true;

	if (slot->serial != image->serial || slot->epoch != epoch) {
		bool from_end = image->current && steps > image->step_count / 2;

		ok = from_end ? restart(slot, image->current, image->step_count)
			      : restart(slot, image->base, 0);
	}
	ok = ok && travel(slot, image, steps);
	slot->serial = ok ? image->serial : 0;
	slot->epoch = epoch;
	slot->space.stamp = pf_image_stamp(image, steps) + (epoch << EPOCH_SHIFT);
	slot->comm = image->comm;
	make_sieve(&slot->space);
	return ok;
}

static bool refresh(struct slot *slot, const struct pf_process *process, uint64_t time,
		    uint64_t epoch)
{
	size_t index = pf_process_image_at(process, time);
	const struct pf_image *image = &process->images[index];
	size_t steps = pf_image_steps_at(image, time);

	slot->pid = process->pid;
	slot->first_time = index ? image->since : 0;
	slot->last_time = index + 1 < process->image_count ? image[1].since - 1 : UINT64_MAX;
	if (steps)
		slot->first_time = PF_MAX(slot->first_time, image->steps[steps - 1].time);
	if (steps < image->step_count)
		slot->last_time = PF_MIN(slot->last_time, image->steps[steps].time - 1);
	return load(slot, image, steps, epoch);
}

struct pf_error *pf_view_get(struct pf_view *view, uint32_t pid, uint64_t time,
			     const struct pf_space **ret)
{
	static const struct pf_space empty = { .stamp = UINT64_MAX };
	struct slot *slot = &view->slots[pid * UINT32_C(0x9e3779b1) >> (32 - SLOT_BITS)];
	uint64_t epoch = pf_binaries_epoch(view->spaces->binaries);

	if (!slot->serial || slot->pid != pid || slot->generation != view->spaces->generation ||
	    slot->epoch != epoch || time < slot->first_time || time > slot->last_time) {
		const struct pf_process *process = pf_process_find(view->spaces, pid);

		view->comm = "";
		*ret = &empty;
		if (!process)
			return NULL;
		if (!refresh(slot, process, time, epoch))
			return pf_error_no_memory();
		slot->generation = view->spaces->generation;
	}
	view->comm = slot->comm;
	*ret = &slot->space;
	return NULL;
}

const char *pf_view_comm(const struct pf_view *view)
{
	return view->comm;
}
