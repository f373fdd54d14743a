#include "complete/join.h"

#include "base/array.h"
#include "base/maths.h"

/* Sightings that stay away for so many of their usual intervals are as likely over as not. */
#define TELLING_INTERVALS 10

struct neighbour {
	uint32_t way;
	float gap; /* in time */
};

/* The sightings just before and after the time. Where there is none, the gap is infinite. */
static void find_neighbours(const struct pf_junction *junction, uint64_t time,
			    struct neighbour ret[2])
{
	size_t begun = PF_COUNT_UP_TO(junction->runs, junction->run_count, first_time, time);
	const struct pf_run *next = &junction->runs[begun];

	ret[0] = ret[1] = (struct neighbour){ PF_MAX_WAYS, INFINITY };
	if (begun && time < next[-1].last_time) {
		ret[0] = ret[1] =
			(struct neighbour){ next[-1].way,
					    (float)(next[-1].last_time - next[-1].first_time) /
						    (float)(next[-1].count - 1) / 2 };
		return;
	}
	if (begun)
		ret[0] = (struct neighbour){ next[-1].way, (float)(time - next[-1].last_time) };
	if (begun < junction->run_count)
		ret[1] = (struct neighbour){ next->way, (float)(next->first_time - time) };
}

/* How often in a unit of time the way is drawn anew. A draw may give the same one again. */
static float redraw_rate(const struct pf_junction *junction)
{
	float count = (float)junction->count;
	float span = (float)(junction->runs[junction->run_count - 1].last_time -
			     junction->runs[0].first_time);
	float differs = 1;

	for (uint32_t i = 0; i < junction->way_count; i++)
		differs -= powf((float)junction->ways[i].count / count, 2);
	return -pf_log(1 - PF_MIN((float)junction->turn_count / count / differs, 0.999F)) * count /
	       (span + 1);
}

/* Within its sightings by their number; beyond them, by how long they have stayed away. */
float pf_join_novelty(const struct pf_junction *junction, uint64_t time)
{
	uint64_t first = junction->runs[0].first_time;
	uint64_t last = junction->runs[junction->run_count - 1].last_time;
	float gap = (float)(time < first ? first - time : time - PF_MIN(time, last));
	float telling =
		PF_MIN(TELLING_INTERVALS / (float)junction->count, 1) * (float)(last - first);

	return PF_MAX(gap / (gap + telling + 1), 1 / ((float)junction->count + 1));
}

/*
 * A caller is sighted as often as its stacks are shallow, which says little of a deep one. So its
 * odds are cut to those among the samples that came the same way.
 */
static float witnessed(const struct pf_junction *junction, const struct pf_witnesses *witnesses,
		       uint64_t owner, float chance)
{
	float share = 0;

	for (size_t i = 0; i < junction->way_count; i++)
		if (pf_owner_of(junction->ways[i].point, junction->ways[i].pc) == owner)
			share += (float)junction->ways[i].count / (float)junction->count;

	uint32_t most = owner == witnesses->first ? witnesses->agreeing
						  : witnesses->count - witnesses->agreeing;
	float own =
		((float)most + PF_MIN(share, 1 - PF_RIVAL_RUNS)) / ((float)witnesses->count + 1);

	if (own >= share || share >= 1 || chance >= 1)
		return chance;

	float weight = chance * own * (1 - share);

	return weight / (weight + (1 - chance) * (1 - own) * share);
}

const struct pf_way *pf_join(const struct pf_junction *junction,
			     const struct pf_witnesses *witnesses, uint64_t time, float *ret_chance)
{
	const struct pf_way *ways = junction->ways;
	struct neighbour neighbours[2];
	float weights[PF_MAX_WAYS];
	float unlisted = 1;
	float sum = 0;
	size_t best = 0;

	*ret_chance = 1;
	if (junction->way_count <= 1)
		return junction->way_count ? ways : NULL;
	find_neighbours(junction, time, neighbours);

	float rate = redraw_rate(junction);
	float kept[2] = { pf_exp(-rate * neighbours[0].gap), pf_exp(-rate * neighbours[1].gap) };

	for (size_t i = 0; i < junction->way_count; i++) {
		float share = (float)ways[i].count / (float)junction->count;

		weights[i] = share;
		for (size_t side = 0; side < 2; side++)
			weights[i] *= 1 - kept[side] +
				      (neighbours[side].way == i ? kept[side] / share : 0);
		unlisted -= share;
		sum += weights[i];
		best = weights[i] > weights[best] ? i : best;
	}
	*ret_chance = 0;
	for (size_t i = 0; i < junction->way_count; i++)
		if (pf_owner_of(ways[i].point, ways[i].pc) ==
		    pf_owner_of(ways[best].point, ways[best].pc))
			*ret_chance += weights[i] / (sum + PF_MAX(unlisted, 0));
	if (witnesses)
		*ret_chance = witnessed(junction, witnesses,
					pf_owner_of(ways[best].point, ways[best].pc), *ret_chance);
	return &ways[best];
}
