#include "workload/parts.h"

#include "workload/arena.h"

#define PART __attribute__((noinline)) static

pf_method *pf_methods[PF_METHOD_COUNT];

static inline uint64_t draw(struct pf_work *work, uint64_t limit)
{
	work->state = work->state * 6364136223846793005 + 1442695040888963407;
	return (work->state >> 33) % limit;
}

/* A run of tiny functions: one skid covers several. */

PART uint64_t rotate(uint64_t value)
{
	return value << 13 | value >> 51;
}

PART uint64_t scramble(uint64_t value)
{
	return rotate(value * 0x9e3779b97f4a7c15) ^ value;
}

PART uint64_t combine(uint64_t left, uint64_t right)
{
	return scramble(left) + rotate(right);
}

PART uint64_t tiny_functions(struct pf_work *work, uint64_t value)
{
	for (uint64_t left = 10 + draw(work, 20); left; left--)
		value = combine(value, left);
	return value;
}

/* A helper that its callers run for unequal times. */

PART uint64_t hash(uint64_t value, uint64_t length)
{
	for (uint64_t i = 0; i < length; i++)
		value = (value ^ i ^ value >> 29) * 0x100000001b3;
	return value;
}

PART uint64_t hash_short_key(struct pf_work *work, uint64_t value)
{
	return hash(value, 2 + draw(work, 4)) + 1;
}

PART uint64_t hash_long_key(struct pf_work *work, uint64_t value)
{
	return hash(value, 12 + draw(work, 16)) ^ value;
}

PART uint64_t hash_by_tail_call(struct pf_work *work, uint64_t value)
{
	return hash(value + 7, 4 + draw(work, 8));
}

PART uint64_t shared_helpers(struct pf_work *work, uint64_t value)
{
	for (uint64_t left = 3 + draw(work, 4); left; left--) {
		value = hash_short_key(work, value) + hash_by_tail_call(work, left);
		if (draw(work, 2))
			value += hash_long_key(work, value);
	}
	return value;
}

/* Virtual calls. */

static uint64_t method_constant(struct pf_work *work, uint64_t value)
{
	return value ^ work->place;
}

static uint64_t method_divide(struct pf_work *work, uint64_t value)
{
	return value + value / (3 + draw(work, 1000));
}

static uint64_t method_scramble(struct pf_work *work, uint64_t value)
{
	return scramble(value + work->state) - value;
}

static uint64_t method_hash(struct pf_work *work, uint64_t value)
{
	return hash_short_key(work, value) * 3 + value;
}

void pf_find_methods(void)
{
	pf_methods[0] = method_constant;
	pf_methods[1] = method_divide;
	pf_methods[2] = method_scramble;
	pf_methods[3] = method_hash;
}

PART uint64_t virtual_calls(struct pf_work *work, uint64_t value)
{
	for (uint64_t left = 8 + draw(work, 8); left; left--)
		value += pf_methods[draw(work, PF_METHOD_COUNT)](work, value);
	return value;
}

/* Recursion. The state is read after each call, so that neither becomes a loop. */
PART uint64_t walk_tree(struct pf_work *work, uint64_t value, unsigned levels)
{
	if (levels == 1 || !draw(work, 8))
		return hash(value, 3 + draw(work, 6)) + 1;
	value += walk_tree(work, value + 1, levels - 1);
	value = walk_tree(work, value ^ work->state, levels - 1);
	return value ^ work->state;
}

/* Most of the buffer keeps what earlier calls left there, their return addresses too. */
PART uint64_t large_frame(struct pf_work *work, uint64_t value)
{
	volatile uint64_t buffer[300];
	uint64_t length = 6 + draw(work, 12);

	for (uint64_t i = 0; i < length; i++)
		buffer[i] = scramble(value + i);
	while (length--)
		value += hash(buffer[length], 2);
	return value;
}

/* Code that waits on memory, beside code that does not. */

PART uint64_t follow(struct pf_work *work)
{
	work->place = (work->maze[work->place] + work->place * 40692 + draw(work, 1 << 20)) %
		      PF_MAZE_WORDS;
	return work->place;
}

PART uint64_t look_up(struct pf_work *work, uint64_t value)
{
	return combine(follow(work), value) + 1;
}

PART uint64_t slow_memory(struct pf_work *work, uint64_t value)
{
	for (uint64_t left = draw(work, 3); left; left--)
		value += follow(work);
	return look_up(work, value) ^ value;
}

PART uint64_t serve(struct pf_work *work, uint64_t value)
{
	value += virtual_calls(work, value);
	return draw(work, 4) ? value : shared_helpers(work, value) + 1;
}

void pf_work_a_round(struct pf_work *work)
{
	uint64_t value = shared_helpers(work, work->state);

	value += walk_tree(work, value, PF_MAX_RECURSION);
	value += large_frame(work, value);
	value += serve(work, value);
	value += slow_memory(work, value);
	work->state += tiny_functions(work, value);
}
