#include "run/reservoir.h"

#include <malloc.h>
#include <stdlib.h>

#include "base/array.h"

/* One event's samples: all whose rank is from `floor` on and below `ceiling`. */
struct pf_stratum {
	struct pf_kept_sample **heap; /* the highest rank is first */
	size_t count;
	size_t capacity;
	size_t weight;
	uint64_t floor;
	uint64_t ceiling;
};

static uint64_t mix(uint64_t value)
{
	value = (value ^ value >> 31) * UINT64_C(0x9e3779b97f4a7c15);
	value = (value ^ value >> 29) * UINT64_C(0xd6e8feb86659fd93);
	return value ^ value >> 32;
}

uint64_t pf_reservoir_rank(const struct pf_record *record, const struct pf_sample *head)
{
	uint64_t moment = head->time ? head->time : record->offset ^ mix(record->when);

	return mix(mix(mix(moment) + head->tid) + head->ip) >> 1;
}

struct pf_error *pf_reservoir_wants(struct pf_reservoir *reservoir, uint32_t event, uint64_t rank,
				    size_t quota, bool *ret)
{
	if (event >= reservoir->count &&
	    !PF_RESERVE(reservoir->strata, reservoir->capacity, (size_t)event + 1))
		return pf_error_no_memory();
	while (reservoir->count <= event)
		reservoir->strata[reservoir->count++] =
			(struct pf_stratum){ .ceiling = UINT64_MAX };

	const struct pf_stratum *stratum = &reservoir->strata[event];

	*ret = quota && rank >= stratum->floor && rank < stratum->ceiling;
	return NULL;
}

static void push(struct pf_stratum *stratum, struct pf_kept_sample *kept)
{
	struct pf_kept_sample **heap = stratum->heap;
	size_t at = stratum->count++;

	for (; at && heap[(at - 1) / 2]->rank < kept->rank; at = (at - 1) / 2)
		heap[at] = heap[(at - 1) / 2];
	heap[at] = kept;
}

static struct pf_kept_sample *pop(struct pf_stratum *stratum)
{
	struct pf_kept_sample **heap = stratum->heap;
	struct pf_kept_sample *highest = heap[0];
	struct pf_kept_sample *last = heap[--stratum->count];
	size_t at = 0;

	for (size_t child = 1; child < stratum->count; at = child, child = 2 * at + 1) {
		if (child + 1 < stratum->count && heap[child + 1]->rank > heap[child]->rank)
			child++;
		if (heap[child]->rank <= last->rank)
			break;
		heap[at] = heap[child];
	}
	heap[at] = last;
	return highest;
}

static void trim(struct pf_reservoir *reservoir, struct pf_stratum *stratum, size_t quota)
{
	while (stratum->count > quota ||
	       (stratum->count > 1 && reservoir->weight > PF_RESERVOIR_BYTES &&
		stratum->weight > PF_RESERVOIR_BYTES / reservoir->in_use)) {
		struct pf_kept_sample *kept = pop(stratum);

		stratum->ceiling = kept->rank;
		stratum->weight -= kept->weight;
		reservoir->weight -= kept->weight;
		free(kept);
	}
}

/* The first `copied` bytes of the record are kept with it. */
static struct pf_error *add(struct pf_reservoir *reservoir, size_t quota,
			    const struct pf_kept_sample *new, size_t copied)
{
	struct pf_stratum *stratum = &reservoir->strata[new->record.event->index];

	if (!PF_RESERVE(stratum->heap, stratum->capacity, stratum->count + 1))
		return pf_error_no_memory();

	struct pf_kept_sample *kept = malloc(sizeof(*kept) + copied);

	if (!kept)
		return pf_error_no_memory();
	*kept = *new;
	if (copied)
		kept->record.bytes = memcpy(kept + 1, new->record.bytes, copied);
	reservoir->in_use += !stratum->count;
	stratum->weight += kept->weight;
	reservoir->weight += kept->weight;
	push(stratum, kept);
	trim(reservoir, stratum, quota);
	return NULL;
}

struct pf_error *pf_reservoir_add(struct pf_reservoir *reservoir, uint64_t rank, size_t quota,
				  const struct pf_record *record, const struct pf_sample *sample)
{
	/* One word of room is enough to show that the stack did not fill its dump. */
	size_t room = PF_MIN(sample->dump_size, sample->dump_len + sizeof(uint64_t));
	size_t without_dump = sample->callchain_at ? record->size : PF_RECORD_HEADER_SIZE;
	size_t size = sample->dump_at ? sample->dump_at + room : without_dump;
	struct pf_kept_sample new = { rank, sizeof(new) + size, *record, *sample, 0 };

	new.record.size = (uint32_t)size;
	new.sample.dump_size = room;
	return add(reservoir, quota, &new, reservoir->borrows && sample->dump_at ? 0 : size);
}

struct pf_error *pf_reservoir_add_unread(struct pf_reservoir *reservoir, uint64_t rank,
					 size_t quota, const struct pf_record *record,
					 const struct pf_sample *head)
{
	struct pf_kept_sample new = { rank, sizeof(new) + record->size, *record, *head,
				      record->size };

	new.record.size = PF_RECORD_HEADER_SIZE;
	return add(reservoir, quota, &new, PF_RECORD_HEADER_SIZE);
}

bool pf_reservoir_overflowed(const struct pf_reservoir *reservoir, uint32_t event)
{
	return event < reservoir->count && reservoir->strata[event].ceiling != UINT64_MAX;
}

static int compare_times(const void *a, const void *b)
{
	return PF_COMPARE((*(const struct pf_kept_sample *const *)a)->record.when,
			  (*(const struct pf_kept_sample *const *)b)->record.when);
}

struct pf_error *pf_reservoir_list(const struct pf_reservoir *reservoir,
				   const struct pf_kept_sample ***ret, size_t *ret_count)
{
	size_t count = 0;

	for (size_t event = 0; event < reservoir->count; event++)
		count += reservoir->strata[event].count;

	const struct pf_kept_sample **list = calloc(count + 1, sizeof(*list));

	if (!list)
		return pf_error_no_memory();
	count = 0;
	for (size_t event = 0; event < reservoir->count; event++)
		for (size_t i = 0; i < reservoir->strata[event].count; i++)
			list[count++] = reservoir->strata[event].heap[i];
	pf_array_sort(list, count, sizeof(*list), compare_times);
	*ret = list;
	*ret_count = count;
	return NULL;
}

void pf_reservoir_empty(struct pf_reservoir *reservoir, bool same_samples_follow)
{
	for (size_t event = 0; event < reservoir->count; event++) {
		struct pf_stratum *stratum = &reservoir->strata[event];

		while (stratum->count)
			free(stratum->heap[--stratum->count]);
		stratum->weight = 0;
		stratum->floor = same_samples_follow ? stratum->ceiling : 0;
		stratum->ceiling = UINT64_MAX;
	}
	reservoir->in_use = 0;
	reservoir->weight = 0;
}

void pf_reservoir_deinit(struct pf_reservoir *reservoir)
{
	pf_reservoir_empty(reservoir, false);
	for (size_t event = 0; event < reservoir->count; event++)
		free(reservoir->strata[event].heap);
	free(reservoir->strata);
#ifdef __GLIBC__
	/* What the training set has allocated since keeps the heap from shrinking by itself. */
	malloc_trim(0);
#endif
}
