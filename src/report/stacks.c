#include "report/stacks.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "process/binaries.h"
#include "report/counts.h"
#include "report/text.h"
#include "unwind/unwind.h"

#define CACHE_BITS 13

struct cached_name {
	const struct pf_binary *binary;
	const struct pf_object *object;
	uint64_t vaddr;
	const char *name;
};

/* One worker's scratch space. Its cache spares it the lock on the shared symbols. */
struct pf_stack_namer {
	struct pf_symbols *symbols;
	const char *unknown, *jit, *kernel, *comm;
	struct cached_name cache[1 << CACHE_BITS];
	struct pf_backtrace trace;
	const char *names[PF_MAX_FRAMES + 2];
	size_t depth;
};

void pf_stacks_deinit(struct pf_stacks *stacks)
{
	PF_HASH_DESTROY(stacks->table, free);
	free(stacks->namer);
	stacks->namer = NULL;
}

static struct pf_stack_namer *create_namer(struct pf_symbols *symbols)
{
	struct pf_stack_namer *namer = calloc(1, sizeof(*namer));

	if (!namer)
		return NULL;
	namer->symbols = symbols;
	namer->unknown = pf_symbols_intern(symbols, "[unknown]");
	namer->jit = pf_symbols_intern(symbols, "[JIT]");
	namer->kernel = pf_symbols_intern(symbols, "[kernel]");
	if (namer->unknown && namer->jit && namer->kernel)
		return namer;
	free(namer);
	return NULL;
}

/* A function without a symbol goes by its file and start, so that a stripped binary keeps its
 * shape. */
static const char *look_up(struct pf_symbols *symbols, const struct pf_region *region,
			   uint64_t vaddr)
{
	const char *file = pf_base_name(pf_binary_info(region->binary)->path);
	struct pf_symbol symbol;
	char name[PF_SYMBOL_NAME_SIZE];

	if (region->object && pf_symbols_find(symbols, region->object, vaddr, &symbol))
		return symbol.name;
	if (region->kind == PF_REGION_VDSO)
		file = "vdso";
	if (region->object && pf_object_function_start(region->object, vaddr, &symbol.start))
		snprintf(name, sizeof(name), "[%s+0x%" PRIx64 "]", file, symbol.start);
	else
		snprintf(name, sizeof(name), "[%s]", file);
	return pf_symbols_intern(symbols, name);
}

static const char *name_address(struct pf_stack_namer *namer, const struct pf_space *space,
				uint64_t address)
{
	const struct pf_region *region = space ? pf_space_find(space, address) : NULL;

	if (!region)
		return namer->unknown;
	if (!region->binary)
		return namer->jit;
	uint64_t vaddr = region->object ? address - region->bias : 0;
	uint64_t hash = (vaddr + (uintptr_t)region->binary) * UINT64_C(0x9e3779b97f4a7c15);
	struct cached_name *cached = &namer->cache[hash >> (64 - CACHE_BITS)];
	if (cached->binary != region->binary || cached->object != region->object ||
	    cached->vaddr != vaddr)
		*cached = (struct cached_name){ region->binary, region->object, vaddr,
						look_up(namer->symbols, region, vaddr) };
	return cached->name ? cached->name : namer->unknown;
}

static const char *name_program(struct pf_stack_namer *namer, const char *comm)
{
	if (!comm || !comm[0])
		return namer->unknown;
	if (!namer->comm || strcmp(namer->comm, comm) != 0)
		namer->comm = pf_symbols_intern(namer->symbols, comm);
	return namer->comm ? namer->comm : namer->unknown;
}

static void trace_without_dump(const struct pf_sample_result *sample, enum pf_side side,
			       struct pf_backtrace *ret)
{
	const uint8_t *chain = sample->chains[side].entries;

	ret->count = PF_MIN(sample->chains[side].count, PF_MAX_FRAMES);
	for (size_t i = 0; i < ret->count; i++)
		ret->frames[i] = (struct pf_frame){ .pc = pf_load_u64(chain + i * PF_WORD),
						    .is_return = i > 0 };
	if (!ret->count && !sample->in_kernel)
		ret->frames[ret->count++] = (struct pf_frame){ .pc = sample->ip };
}

/* Leaves the names in the namer. */
static enum pf_unwind_end name_stack(struct pf_stack_namer *namer,
				     const struct pf_sample_result *sample, enum pf_side side)
{
	const struct pf_capture *capture = side == PF_BEFORE ? sample->before : sample->after;
	const struct pf_backtrace *trace = &namer->trace;

	if (side == PF_AFTER && sample->written)
		trace = sample->written;
	else if (pf_sample_can_unwind(sample, capture))
		pf_unwind(sample->space, capture, &namer->trace);
	else
		trace_without_dump(sample, side, &namer->trace);
	namer->depth = 0;
	namer->names[namer->depth++] = name_program(namer, sample->comm);
	for (size_t i = trace->count; i-- > 0;)
		namer->names[namer->depth++] = name_address(
			namer, sample->space, trace->frames[i].pc - trace->frames[i].is_return);
	if (sample->in_kernel)
		namer->names[namer->depth++] = namer->kernel;
	return trace->end;
}

static enum pf_fate fate_of(const struct pf_sample_result *sample)
{
	static const enum pf_fate fates[PF_VERDICT_COUNT] = {
		[PF_CONSISTENT] = PF_FATE_UNAFFECTED,
		[PF_REPAIRED] = PF_FATE_REPAIRED,
		[PF_BROKEN] = PF_FATE_BROKEN,
		[PF_UNCHECKED] = PF_FATE_UNCHECKED,
	};

	if (pf_sample_added_frames(sample))
		return PF_FATE_COMPLETED;
	return sample->judgement ? fates[pf_reason_verdict(sample->judgement->reason)]
				 : PF_FATE_UNAFFECTED;
}

static struct pf_named_stack *find_or_add(struct pf_stacks *stacks, const char *const *names,
					  size_t depth)
{
	size_t size = depth * sizeof(*names);
	struct pf_named_stack *stack;

	HASH_FIND(hh, stacks->table, names, size, stack);
	if (stack)
		return stack;
	stack = calloc(1, sizeof(*stack) + size);
	if (!stack)
		return NULL;
	stack->depth = depth;
	memcpy(stack->names, names, size);
	HASH_ADD_KEYPTR(hh, stacks->table, stack->names, size, stack);
	if (PF_HASH_ADDED(stack))
		return stack;
	free(stack);
	return NULL;
}

bool pf_stacks_add(struct pf_stacks *stacks, struct pf_symbols *symbols,
		   const struct pf_sample_result *sample)
{
	enum pf_fate fate = fate_of(sample);
	enum pf_unwind_end end = PF_END_BROKEN;
	struct pf_named_stack *stack = NULL;
	bool unwinds = pf_sample_can_unwind(sample, sample->before);

	if (!stacks->namer)
		stacks->namer = create_namer(symbols);
	if (!stacks->namer)
		return false;
	stacks->unwound += unwinds;
	for (enum pf_side side = PF_BEFORE; side < PF_SIDE_COUNT; side++) {
		if (side == PF_BEFORE || sample->after || sample->chains[PF_AFTER].count ||
		    fate == PF_FATE_COMPLETED) {
			end = name_stack(stacks->namer, sample, side);
			stack = find_or_add(stacks, stacks->namer->names, stacks->namer->depth);
		}
		if (!stack)
			return false;
		stack->samples[side][fate]++;
		if (unwinds)
			stacks->endings[side][end]++;
	}
	return true;
}

bool pf_stacks_merge(struct pf_stacks *stacks, struct pf_stacks *other)
{
	for (struct pf_named_stack *from = other->table; from; from = from->hh.next) {
		struct pf_named_stack *to = find_or_add(stacks, from->names, from->depth);

		if (!to)
			return false;
		for (size_t fate = 0; fate < PF_FATE_COUNT; fate++) {
			to->samples[PF_BEFORE][fate] += from->samples[PF_BEFORE][fate];
			to->samples[PF_AFTER][fate] += from->samples[PF_AFTER][fate];
		}
	}
	stacks->unwound += other->unwound;
	for (size_t end = 0; end <= PF_END_BROKEN; end++) {
		stacks->endings[PF_BEFORE][end] += other->endings[PF_BEFORE][end];
		stacks->endings[PF_AFTER][end] += other->endings[PF_AFTER][end];
	}
	pf_stacks_deinit(other);
	return true;
}

static int compare_stacks(const struct pf_named_stack *a, const struct pf_named_stack *b)
{
	for (size_t i = 0; i < a->depth && i < b->depth; i++) {
		if (a->names[i] != b->names[i])
			return strcmp(a->names[i], b->names[i]);
	}
	return PF_COMPARE(a->depth, b->depth);
}

void pf_stacks_sort(struct pf_stacks *stacks)
{
	HASH_SORT(stacks->table, compare_stacks);
}

uint64_t pf_named_stack_samples(const struct pf_named_stack *stack, enum pf_side side)
{
	uint64_t sum = 0;

	for (size_t fate = 0; fate < PF_FATE_COUNT; fate++)
		sum += stack->samples[side][fate];
	return sum;
}

void pf_stacks_write_folded(const struct pf_stacks *stacks, enum pf_side side, FILE *out)
{
	for (const struct pf_named_stack *stack = stacks->table; stack; stack = stack->hh.next) {
		uint64_t samples = pf_named_stack_samples(stack, side);

		if (!samples)
			continue;
		for (size_t i = 0; i < stack->depth; i++) {
			pf_text_write(out, stack->names[i], PF_TEXT_FOLDED);
			fputc(i + 1 < stack->depth ? ';' : ' ', out);
		}
		fprintf(out, "%" PRIu64 "\n", samples);
	}
}
