#include "complete/slot_index.h"

#include "base/array.h"

#define GENERATION_BYTES ((size_t)16 << 20)
#define MAX_STACK_SIZE (UINT64_C(1) << 23)
#define ANY 0
/* Of one sample. A stack that lasts is soon seen again, and one that does not is of no use. */
#define MOST_NEW_JUNCTIONS 12
#define SILENT_INTERVALS 2

void pf_slot_index_init(struct pf_slot_index *slots)
{
	slots->newest = 0;
	pf_memo_init(&slots->generations[0]);
	pf_memo_init(&slots->generations[1]);
}

void pf_slot_index_deinit(struct pf_slot_index *slots)
{
	pf_memo_deinit(&slots->generations[0]);
	pf_memo_deinit(&slots->generations[1]);
}

void pf_slot_index_age(struct pf_slot_index *slots)
{
	if (slots->generations[slots->newest].bytes < GENERATION_BYTES)
		return;
	slots->newest = !slots->newest;
	pf_memo_clear(&slots->generations[slots->newest]);
}

static struct pf_key key_of(uint64_t life, uint64_t slot, uint64_t callee)
{
	return (struct pf_key){ pf_hash_mix(life, slot), callee };
}

static const struct pf_junction *find(const struct pf_slot_index *slots, struct pf_key key)
{
	const struct pf_junction *junction = pf_memo_find(&slots->generations[slots->newest], key);

	return junction ? junction : pf_memo_find(&slots->generations[!slots->newest], key);
}

/* An array has room up to the next power of two. Returns it, with room for one more. */
static void *grown(struct pf_memo *memo, void *items, size_t count, size_t item_size)
{
	if (count & (count - 1))
		return items;

	void *larger = pf_memo_allocate(memo, PF_MAX(2 * count, 1) * item_size);

	return larger && items ? memcpy(larger, items, count * item_size) : larger;
}

/* The junction; *ret_way is PF_MAX_WAYS if it has no room for another. NULL if memory is short. */
static struct pf_junction *add_way(struct pf_memo *memo, struct pf_key key, struct pf_way way,
				   uint32_t *ret_way)
{
	struct pf_junction *junction =
		pf_memo_need(memo, &(struct pf_junction){ .key = key }, sizeof(*junction));
	uint32_t at = 0;

	if (!junction)
		return NULL;
	while (at < junction->way_count &&
	       (junction->ways[at].pc != way.pc || junction->ways[at].next_slot != way.next_slot))
		at++;
	if (at == junction->way_count && at < PF_MAX_WAYS) {
		struct pf_way *ways = grown(memo, junction->ways, at, sizeof(way));

		if (!ways)
			return NULL;
		ways[junction->way_count++] = way;
		junction->ways = ways;
	}
	if (at < PF_MAX_WAYS)
		junction->ways[at].count++;
	junction->count++;
	*ret_way = at;
	return junction;
}

/* Time enough for a turn of another way, which may be one that is seldom sighted. */
static bool is_after_silence(const struct pf_junction *junction, uint64_t time)
{
	uint64_t usual = (time - junction->runs[0].first_time) / junction->count;

	return junction->way_count > 1 &&
	       time - junction->runs[junction->run_count - 1].last_time > SILENT_INTERVALS * usual;
}

static bool add_to_run(struct pf_memo *memo, struct pf_junction *junction, uint32_t way,
		       uint64_t time)
{
	struct pf_run *last = junction->run_count ? &junction->runs[junction->run_count - 1] : NULL;

	time = last ? PF_MAX(time, last->last_time) : time;
	if (!last || last->way != way) {
		junction->turn_count++;
	} else if (!is_after_silence(junction, time)) {
		last->last_time = time;
		last->count++;
		return true;
	}

	struct pf_run *runs = grown(memo, junction->runs, junction->run_count, sizeof(*runs));

	if (!runs)
		return false;
	runs[junction->run_count++] = (struct pf_run){ time, time, 1, way };
	junction->runs = runs;
	return true;
}

static bool index_way(struct pf_memo *memo, uint64_t life, const struct pf_sighting *sighting)
{
	struct pf_way way = sighting->way;
	struct pf_way place = { .next_slot = sighting->slot };
	struct pf_way call = { .pc = (uintptr_t)way.point, .point = way.point };
	uint32_t at;

	return add_way(memo, key_of(life, sighting->slot, ANY), way, &at) &&
	       add_way(memo, key_of(life, ANY, sighting->callee), place, &at) &&
	       (!way.is_root || add_way(memo, key_of(life, ANY, ANY), place, &at)) &&
	       (!way.point || add_way(memo, key_of(ANY, ANY, sighting->callee), call, &at));
}

static void add_witness(struct pf_witnesses *witnesses, const struct pf_way *next)
{
	uint64_t owner = pf_owner_of(next->point, next->pc);

	if (!witnesses->count++)
		witnesses->first = owner;
	witnesses->agreeing += owner == witnesses->first;
}

/* The outermost come first, as deeper samples lack those. */
bool pf_slot_index_add(struct pf_slot_index *slots, uint64_t life, uint64_t time,
		       const struct pf_sighting *sightings, size_t count)
{
	struct pf_memo *memo = &slots->generations[slots->newest];
	const struct pf_sighting *end = sightings + count;

	for (size_t new_count = 0; count-- > 0 && new_count < MOST_NEW_JUNCTIONS;) {
		const struct pf_sighting *one = &sightings[count];
		uint32_t way;
		struct pf_junction *junction =
			add_way(memo, key_of(life, one->slot, one->callee), one->way, &way);

		if (!junction || !add_to_run(memo, junction, way, time) ||
		    (way < PF_MAX_WAYS && junction->ways[way].count == 1 &&
		     !index_way(memo, life, one)))
			return false;
		if (way < PF_MAX_WAYS && one + 1 < end && one[1].slot == one->way.next_slot)
			add_witness(&junction->ways[way].witnesses, &one[1].way);
		new_count += junction->count == 1;
	}
	return true;
}

const struct pf_junction *pf_slot_index_junction(const struct pf_slot_index *slots, uint64_t life,
						 uint64_t slot, uint64_t callee)
{
	return find(slots, key_of(life, slot, callee));
}

const struct pf_junction *pf_slot_index_ways(const struct pf_slot_index *slots, uint64_t life,
					     uint64_t slot)
{
	return find(slots, key_of(life, slot, ANY));
}

const struct pf_junction *pf_slot_index_callers(const struct pf_slot_index *slots,
						const struct pf_function *function)
{
	return find(slots, key_of(ANY, ANY, (uintptr_t)function));
}

bool pf_slot_index_has_seen(const struct pf_slot_index *slots, uint64_t life,
			    const struct pf_function *function)
{
	return find(slots, key_of(life, ANY, (uintptr_t)function));
}

uint64_t pf_slot_index_only_place(const struct pf_slot_index *slots, uint64_t life,
				  const struct pf_function *function, uint64_t least)
{
	const struct pf_junction *places = find(slots, key_of(life, ANY, (uintptr_t)function));

	return places && places->way_count == 1 &&
			       places->ways[0].next_slot - least < MAX_STACK_SIZE
		       ? places->ways[0].next_slot
		       : 0;
}

uint64_t pf_slot_index_root_slot(const struct pf_slot_index *slots, uint64_t life, uint64_t least)
{
	const struct pf_junction *roots = find(slots, key_of(life, ANY, ANY));
	uint64_t distance = MAX_STACK_SIZE;

	for (size_t i = 0; roots && i < roots->way_count; i++)
		distance = PF_MIN(distance, roots->ways[i].next_slot - least);
	return distance < MAX_STACK_SIZE ? least + distance : 0;
}
