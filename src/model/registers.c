#include "model/registers.h"

#include <math.h>
#include <string.h>

#include "base/array.h"
#include "model/history.h"
#include "unwind/step.h"

#define LOWEST_ADDRESS 0x10000
#define ADDRESS_BITS 57

enum flag {
	CF = 1 << 0,
	ALWAYS_SET = 1 << 1,
	PF = 1 << 2,
	ZF = 1 << 6,
	SF = 1 << 7,
	OF = 1 << 11,
};

#define MAX_BLOCK_TRACES 96

/* Each trace once, with a bit for each of the block's histories that leaves it. */
struct block_traces {
	struct pf_key key;
	uint8_t history_count;
	uint8_t count;
	uint8_t chances[PF_MAX_HISTORIES]; /* out of UINT8_MAX */
	struct pf_trace items[MAX_BLOCK_TRACES];
};

struct reading {
	const struct pf_parameters *parameters;
	const struct pf_observation *observation;
	uint64_t flags;
	const struct pf_function *function;
};

static bool add_register(const struct reading *r, uint8_t reg, uint64_t scale, uint64_t *sum)
{
	const struct pf_space *space = r->observation->space;
	const struct pf_registers *regs = &r->observation->capture.regs;

	if (reg == PF_NO_REG)
		return true;
	if (reg != PF_RIP) {
		*sum += regs->value[reg] * scale;
		return pf_has_reg(regs, reg);
	}

	const struct pf_region *region =
		pf_space_region_of(space, r->function->object, r->function->start);

	*sum += region ? region->bias : 0;
	return region;
}

static bool evaluate(const struct reading *r, const struct pf_term *term, uint64_t *ret)
{
	*ret = (uint64_t)(int64_t)term->offset;
	return add_register(r, term->base, 1, ret) &&
	       add_register(r, term->index, term->scale, ret) &&
	       (!term->is_loaded || pf_capture_read(&r->observation->capture, *ret, ret));
}

/* The operands of all that follows are shifted to the top of a word, so one width serves for all.
 */
static uint64_t result_flags(uint64_t result, unsigned shift)
{
	return (result == 0 ? ZF : 0) | (result >> 63 ? SF : 0) |
	       (__builtin_parity((uint8_t)(result >> shift)) ? 0 : PF);
}

static uint64_t compare_flags(uint64_t left, uint64_t right, unsigned shift)
{
	return result_flags(left - right, shift) | (left < right ? CF : 0) |
	       (((left ^ right) & (left ^ (left - right))) >> 63 ? OF : 0);
}

static bool meets(uint64_t flags, unsigned condition)
{
	bool is_less = !(flags & SF) != !(flags & OF);
	const bool conditions[] = { flags & OF, flags & CF, flags & ZF, flags & (CF | ZF),
				    flags & SF, flags & PF, is_less,	is_less || (flags & ZF) };

	return conditions[condition / 2] != condition % 2;
}

static float verdict(const struct reading *r, bool holds, float gain)
{
	return holds ? gain : r->parameters->trace_missing;
}

static float odds_of_flags(const struct reading *r, const struct pf_trace *trace, uint64_t left,
			   uint64_t right)
{
	uint64_t flags = r->flags;

	if (!(flags & ALWAYS_SET))
		return 1;
	if (trace->kind == PF_TRACE_CONDITION)
		return verdict(r, meets(flags, trace->bits), r->parameters->trace_of_branch);

	unsigned shift = 64U - trace->bits;

	left <<= shift;
	right <<= shift;
	flags &= CF | PF | ZF | SF | OF;
	if (trace->kind == PF_TRACE_COMPARE)
		return verdict(r, flags == compare_flags(left, right, shift),
			       r->parameters->trace_of_flags);
	if (trace->kind == PF_TRACE_TEST)
		return verdict(r, flags == result_flags(left & right, shift),
			       r->parameters->trace_of_flags);
	return verdict(r, (flags & (PF | ZF | SF)) == result_flags(left, shift),
		       r->parameters->trace_of_flags);
}

static float odds_of(const struct reading *r, const struct pf_trace *trace)
{
	uint64_t left;
	uint64_t right;

	if (!evaluate(r, &trace->left, &left) || !evaluate(r, &trace->right, &right))
		return 1;
	if (trace->kind >= PF_TRACE_COMPARE)
		return odds_of_flags(r, trace, left, right);
	if (trace->kind == PF_TRACE_POINTER)
		return verdict(r, left >= LOWEST_ADDRESS && !(left >> ADDRESS_BITS),
			       r->parameters->trace_of_pointer);
	if (trace->kind == PF_TRACE_NARROW)
		return verdict(r, !(left >> trace->bits), r->parameters->trace_of_width);

	uint64_t mask = UINT64_MAX >> (64U - trace->bits);

	return verdict(r, ((left ^ right) & mask) == 0, r->parameters->trace_of_value);
}

static void add_trace(struct block_traces *all, const struct pf_trace *trace, size_t history)
{
	size_t at = 0;

	while (at < all->count && !pf_trace_equals(&all->items[at], trace))
		at++;
	if (at == MAX_BLOCK_TRACES)
		return;
	if (at == all->count)
		all->items[all->count++] = *trace;
	all->items[at].histories |= (uint8_t)(1U << history);
}

static const struct block_traces *traces_of(const struct pf_model *model,
					    struct pf_function *function,
					    const struct pf_flow_block *block)
{
	static const struct block_traces none = { .history_count = 1, .chances = { UINT8_MAX } };
	struct pf_key key = PF_KEY(block, PF_DERIVED_TRACES);
	const struct block_traces *known = pf_memo_find(&model->derived->blocks, key);

	if (known)
		return known;

	struct pf_histories histories;
	struct block_traces all = { .key = key };
	struct pf_traces found;

	pf_find_histories(model, function, block, &histories);
	all.history_count = (uint8_t)histories.count;
	for (size_t i = 0; i < histories.count; i++) {
		all.chances[i] = (uint8_t)lroundf(histories.chances[i] * UINT8_MAX);
		pf_find_traces(function, &histories.items[i], &found);
		for (size_t at = 0; at < found.count; at++)
			add_trace(&all, &found.items[at], i);
	}
	known = pf_memo_add(&model->derived->blocks, &all,
			    offsetof(struct block_traces, items) +
				    all.count * sizeof(all.items[0]));
	return known ? known : &none;
}

/* One missing trace refutes an instruction, whatever else is there. */
static float combine(const struct reading *r, float odds, float factor)
{
	if (factor < 1)
		return PF_MAX((odds < 1 ? odds : 1) * factor, r->parameters->trace_least);
	return odds < 1 ? odds : PF_MIN(odds * factor, r->parameters->trace_most);
}

static void add_odds(const struct reading *r, const struct block_traces *traces,
		     const float *factors, size_t history, uint32_t positions, float *mixed)
{
	float odds[PF_MAX_BLOCK_INSNS];

	for (uint32_t i = 0; i < PF_MAX_BLOCK_INSNS; i++)
		odds[i] = 1;
	for (size_t i = 0; i < traces->count; i++) {
		if (!(traces->items[i].histories >> history & 1))
			continue;
		for (uint32_t left = traces->items[i].positions; left; left &= left - 1) {
			float *at = &odds[__builtin_ctz(left)];

			*at = combine(r, *at, factors[i]);
		}
	}
	for (uint32_t i = 0; i < positions; i++)
		mixed[i] += (float)traces->chances[history] / UINT8_MAX * odds[i];
}

static void odds_in_block(const struct pf_model *model, const struct pf_trace_odds *sample,
			  struct pf_position at, float ret[PF_MAX_BLOCK_INSNS])
{
	const struct block_traces *traces = traces_of(model, at.function, at.block);
	struct reading reading = { model->parameters, sample->observation, sample->flags,
				   at.function };
	float factors[MAX_BLOCK_TRACES];

	memset(ret, 0, PF_MAX_BLOCK_INSNS * sizeof(*ret));
	for (size_t i = 0; i < traces->count; i++)
		factors[i] = odds_of(&reading, &traces->items[i]);
	for (size_t i = 0; i < traces->history_count; i++)
		add_odds(&reading, traces, factors, i, at.block->insn_count, ret);
}

static pf_lanes weigh_block(const struct pf_model *model, const struct pf_trace_odds *sample,
			    struct pf_position at)
{
	pf_lanes goes_on = pf_skid_lasts(1);
	pf_lanes gets_here = pf_lanes_of(1);
	pf_lanes ends = pf_lanes_of(0);
	float odds[PF_MAX_BLOCK_INSNS];

	odds_in_block(model, sample, at, odds);
	for (uint32_t i = at.index; i < at.block->insn_count; i++, gets_here *= goes_on)
		ends += gets_here * (1 - goes_on) * odds[i];
	return ends;
}

float pf_trace_odds_at(const struct pf_model *model, const struct pf_trace_odds *odds,
		       struct pf_position at)
{
	float in_block[PF_MAX_BLOCK_INSNS];

	odds_in_block(model, odds, at, in_block);
	return in_block[at.index];
}

void pf_trace_odds_init(struct pf_trace_odds *odds, const struct pf_observation *observation,
			uint64_t flags)
{
	odds->observation = observation;
	odds->flags = flags;
	memset(odds->blocks, 0, sizeof(odds->blocks));
}

pf_lanes pf_trace_odds_ends(const struct pf_model *model, struct pf_trace_odds *odds,
			    struct pf_position at)
{
	size_t slot = (uintptr_t)at.block / sizeof(*at.block) % PF_REMEMBERED_BLOCKS;

	if (at.index > 0)
		return weigh_block(model, odds, at);
	if (odds->blocks[slot] != at.block) {
		odds->blocks[slot] = at.block;
		odds->ends[slot] = weigh_block(model, odds, at);
	}
	return odds->ends[slot];
}
