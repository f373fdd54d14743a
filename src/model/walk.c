#include "model/walk.h"

#include <stdlib.h>
#include <string.h>

#include "base/array.h"

#define MAX_STEPS 1024
/* A loop is gone round until what is left is this small a part of what went before. */
#define LOOP_RESIDUE 0.03F

static void queue_push(struct pf_walk *walk, uint64_t item)
{
	size_t at = walk->queue_len++;

	for (; at > 0 && walk->queue[(at - 1) / 2] > item; at = (at - 1) / 2)
		walk->queue[at] = walk->queue[(at - 1) / 2];
	walk->queue[at] = item;
}

static uint32_t queue_pop(struct pf_walk *walk)
{
	uint64_t first = walk->queue[0];
	uint64_t item = walk->queue[--walk->queue_len];
	size_t at = 0;

	for (size_t child = 1; child < walk->queue_len; at = child, child = 2 * at + 1) {
		child += child + 1 < walk->queue_len && walk->queue[child + 1] < walk->queue[child];
		if (item <= walk->queue[child])
			break;
		walk->queue[at] = walk->queue[child];
	}
	walk->queue[at] = item;
	return (uint32_t)first;
}

/* NULL once too many blocks have been touched. */
static struct pf_visit *visit_of(struct pf_walk *walk, uint32_t block)
{
	size_t index = walk->visit_of_block[block];

	if (index < walk->count && walk->visits[index].block == block)
		return &walk->visits[index];
	if (walk->count == PF_MAX_VISITS)
		return NULL;
	walk->visit_of_block[block] = (uint16_t)walk->count;
	walk->visits[walk->count] = (struct pf_visit){ .block = block };
	return &walk->visits[walk->count++];
}

static void arrive(struct pf_walk *walk, uint32_t block, pf_lanes weight)
{
	struct pf_visit *visit = visit_of(walk, block);

	if (!visit)
		return;
	visit->waiting += weight;

	float waiting = pf_lanes_gauge(visit->waiting);

	if (visit->is_queued || waiting < PF_PATH_CUTOFF ||
	    waiting < LOOP_RESIDUE * pf_lanes_gauge(visit->entered))
		return;
	visit->is_queued = true;
	queue_push(walk,
		   (uint64_t)walk->branches->rank[block] << 32 | (uint64_t)(visit - walk->visits));
}

static void leave(struct pf_walk *walk, struct pf_visit *visit, pf_lanes weight)
{
	const struct pf_flow *flow = walk->flow;
	const struct pf_flow_block *block = &flow->blocks[visit->block];

	visit->left += weight;
	if (block->transfer == PF_TRANSFER_CALL && block->edge_count)
		weight = pf_lanes_flush(weight *
					pf_lanes_widen(walk->returns->through_call[block->call]));
	for (uint32_t edge = block->first_edge; edge < block->first_edge + block->edge_count;
	     edge++)
		if (flow->edges[edge] < flow->block_count)
			arrive(walk, flow->edges[edge], weight * walk->branches->chance[edge]);
}

bool pf_walk_from(struct pf_walk *walk, uint32_t start)
{
	size_t old_capacity = walk->capacity;

	if (!PF_RESERVE(walk->visit_of_block, walk->capacity, walk->flow->block_count))
		return false;
	if (walk->capacity != old_capacity)
		memset(walk->visit_of_block, 0, walk->capacity * sizeof(*walk->visit_of_block));
	walk->count = 0;
	walk->queue_len = 0;
	leave(walk, visit_of(walk, start), pf_lanes_of(1));
	for (size_t steps = 0; walk->queue_len && steps < MAX_STEPS; steps++) {
		struct pf_visit *visit = &walk->visits[queue_pop(walk)];
		pf_lanes weight = visit->waiting;

		visit->is_queued = false;
		visit->waiting = pf_lanes_of(0);
		visit->entered += weight;
		leave(walk, visit,
		      pf_lanes_flush(weight *
				     pf_skid_lasts(walk->flow->blocks[visit->block].insn_count)));
	}
	return true;
}

void pf_walk_deinit(struct pf_walk *walk)
{
	free(walk->visit_of_block);
}
