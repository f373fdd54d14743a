#include "process/view.h"

#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "code/object.h"
#include "process/processes.h"

#define SLOT_BITS 6
#define EPOCH_SHIFT 40
#define MAX_SIEVED_GRANULES 2048
#define MAX_SIEVED_HEIGHT 10
#define MAX_MET 32

/* The space of one image after some number of its steps. */
struct slot {
	uint32_t pid;
	uint64_t first_time, last_time; /* when the space holds, in this generation */
	uint64_t generation;
	unsigned epoch; /* 0 if the slot is empty */
	struct pf_layout layout;
	const char *comm;
	struct pf_region *regions;
	size_t capacity;
	struct pf_space space;
};

struct pf_view {
	struct pf_spaces *spaces;
	const struct slot *current;	      /* or NULL */
	const struct pf_region *met[MAX_MET]; /* its unlisted files that have been found */
	size_t met_count;
	struct slot slots[1 << SLOT_BITS];
};

struct pf_error *pf_view_create(struct pf_spaces *spaces, struct pf_view **ret)
{
	struct pf_view *view = calloc(1, sizeof(*view));

	if (!view)
		return pf_error_no_memory();
	view->spaces = spaces;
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

static enum pf_placement placement_of(const struct pf_piece *piece, const struct pf_region *region)
{
	uint64_t base = region->bias + pf_object_base(region->object);

	if (piece->past.is_moved)
		return PF_PLACED_MOVED;
	if (!pf_binary_info(piece->binary)->finding.is_in_reach)
		return PF_PLACED_OUT_OF_REACH;
	if (piece->past.is_reused)
		return PF_PLACED_OVER_ANOTHER;
	if (piece->past.lowest < base)
		return piece->past.is_lowest_old ? PF_PLACED_BEFORE_EXEC : PF_PLACED_TWICE;
	/* With libunwind perf goes by the one, and with libdw by the other. */
	return piece->past.lowest == base && piece->start - piece->pgoff == base
		       ? PF_PLACED_PLAINLY
		       : PF_PLACED_SHIFTED;
}

static struct pf_region region_of(const struct pf_piece *piece)
{
	struct pf_region region = { .start = piece->start,
				    .end = piece->end,
				    .bias = piece->binary ? piece->start - piece->pgoff : 0,
				    .kind = PF_REGION_ANONYMOUS,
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
	if (region.object)
		region.placement = placement_of(piece, &region);
	return region;
}

/* Made once in an epoch, for all the processes and threads that share the piece. */
static const struct pf_region *need_region(struct pf_spaces *spaces, struct pf_placed *placed,
					   unsigned epoch)
{
	if (atomic_load_explicit(&placed->region_epoch, memory_order_acquire) == epoch)
		return &placed->region;

	struct pf_region region = region_of(&placed->piece);

	pthread_mutex_lock(&spaces->region_lock);
	if (placed->region_epoch != epoch) {
		placed->region = region;
		placed->region_epoch = epoch;
	}
	pthread_mutex_unlock(&spaces->region_lock);
	return &placed->region;
}

static bool is_listed(const struct pf_piece *piece)
{
	return piece->is_early || (piece->binary && pf_binary_is_touched(piece->binary));
}

/* Parts of the tree with nothing to list are marked, so a new layout costs only its new nodes. */
static bool list(struct pf_view *view, struct slot *slot, struct pf_node *node)
{
	struct pf_space *space = &slot->space;
	bool has_listed = false;

	if (!node)
		return true;
	if (atomic_load_explicit(&node->unlisted_epoch, memory_order_relaxed) == slot->epoch) {
		space->view = view;
		return true;
	}
	if (!list(view, slot, node->children[0]))
		return false;
	if (!is_listed(&node->placed->piece)) {
		space->view = view;
	} else if (node->placed->stamp <= slot->layout.stamp) {
		if (!PF_RESERVE(slot->regions, slot->capacity, space->count + 1))
			return false;
		slot->regions[space->count++] =
			*need_region(view->spaces, node->placed, slot->epoch);
	}
	if (!list(view, slot, node->children[1]))
		return false;
	for (size_t i = 0; i < PF_ARRAY_SIZE(node->children); i++)
		has_listed |= node->children[i] && node->children[i]->unlisted_epoch != slot->epoch;
	if (!has_listed && !is_listed(&node->placed->piece))
		atomic_store_explicit(&node->unlisted_epoch, slot->epoch, memory_order_relaxed);
	return true;
}

/* False if the tree covers too much for a sieve. */
static bool sift(struct pf_space *space, const struct pf_node *node, size_t *budget)
{
	for (; node; node = node->children[1]) {
		const struct pf_piece *piece = &node->placed->piece;

		for (uint64_t granule = piece->start >> PF_SIEVE_SHIFT;
		     granule <= (piece->end - 1) >> PF_SIEVE_SHIFT; granule++) {
			if ((*budget)-- == 0)
				return false;
			space->sieve[granule / 64 % PF_SIEVE_WORDS] &=
				~(UINT64_C(1) << granule % 64);
		}
		if (!sift(space, node->children[0], budget))
			return false;
	}
	return true;
}

static bool load(struct pf_view *view, struct slot *slot, uint64_t stamp)
{
	struct pf_space *space = &slot->space;
	const struct pf_node *root = slot->layout.root;
	size_t budget = MAX_SIEVED_GRANULES;

	*space = (struct pf_space){ 0 };
	if (!list(view, slot, slot->layout.root))
		return false;
	space->regions = slot->regions;
	space->stamp = stamp;
	if (!root)
		return true;
	space->low = pf_tree_after(root, 0)->piece.start;
	for (const struct pf_node *node = root; node; node = node->children[1])
		space->high = node->placed->piece.end;
	memset(space->sieve, UINT8_MAX, sizeof(space->sieve));
	if (root->height > MAX_SIEVED_HEIGHT || !sift(space, root, &budget))
		memset(space->sieve, 0, sizeof(space->sieve));
	return true;
}

static bool refresh(struct pf_view *view, struct slot *slot, const struct pf_process *process,
		    uint64_t time)
{
	size_t index = pf_process_image_at(process, time);
	const struct pf_image *image = &process->images[index];
	size_t steps = pf_image_steps_at(image, time);

	slot->pid = process->pid;
	slot->generation = view->spaces->generation;
	slot->first_time = index ? image->since : 0;
	slot->last_time = index + 1 < process->image_count ? image[1].since - 1 : UINT64_MAX;
	if (steps)
		slot->first_time = PF_MAX(slot->first_time, image->steps[steps - 1].time);
	if (steps < image->step_count)
		slot->last_time = PF_MIN(slot->last_time, image->steps[steps].time - 1);
	slot->layout = pf_image_layout(image, steps);
	slot->comm = image->comm;

	uint64_t stamp = slot->layout.stamp + ((uint64_t)slot->epoch << EPOCH_SHIFT);

	if (stamp != slot->space.stamp && !load(view, slot, stamp))
		return false;
	slot->space.has_late_files = image->files_mapped > PF_EARLY_FILES;
	return true;
}

struct pf_error *pf_view_get(struct pf_view *view, uint32_t pid, uint64_t time,
			     const struct pf_space **ret)
{
	static const struct pf_space empty = { .stamp = UINT64_MAX };
	struct slot *slot = &view->slots[pid * UINT32_C(0x9e3779b1) >> (32 - SLOT_BITS)];
	unsigned epoch = pf_binaries_epoch(view->spaces->binaries);

	view->current = NULL;
	view->met_count = 0;
	*ret = &empty;
	if (slot->epoch != epoch || slot->pid != pid ||
	    slot->generation != view->spaces->generation || time < slot->first_time ||
	    time > slot->last_time) {
		const struct pf_process *process = pf_process_find(view->spaces, pid);

		if (!process)
			return NULL;
		slot->epoch = epoch;
		if (!refresh(view, slot, process, time)) {
			slot->epoch = 0;
			return pf_error_no_memory();
		}
	}
	view->current = slot;
	*ret = &slot->space;
	return NULL;
}

const char *pf_view_comm(const struct pf_view *view)
{
	return view->current ? view->current->comm : "";
}

const struct pf_region *pf_view_find_unlisted(struct pf_view *view, uint64_t address)
{
	const struct slot *slot = view->current;
	struct pf_placed *placed = pf_layout_at(slot->layout, address);
	const struct pf_region *region =
		placed ? need_region(view->spaces, placed, slot->epoch) : NULL;
	size_t at = 0;

	if (!region || address >= region->end)
		return NULL;
	while (at < view->met_count && view->met[at] != region)
		at++;
	if (region->object && at == view->met_count && at < MAX_MET)
		view->met[view->met_count++] = region;
	return region;
}

static bool maps(const struct pf_region *region, const struct pf_object *object, uint64_t vaddr)
{
	return region->object == object &&
	       vaddr + region->bias - region->start < region->end - region->start;
}

const struct pf_region *pf_space_region_of(const struct pf_space *space,
					   const struct pf_object *object, uint64_t vaddr)
{
	for (size_t i = 0; i < space->count; i++)
		if (maps(&space->regions[i], object, vaddr))
			return &space->regions[i];
	for (size_t i = 0; space->view && i < space->view->met_count; i++)
		if (maps(space->view->met[i], object, vaddr))
			return space->view->met[i];
	return NULL;
}
