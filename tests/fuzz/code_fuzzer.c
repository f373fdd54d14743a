/*
 * Any bytes as an ELF object. Its analysis stays within its own tables. Then stacks are made up
 * from its call sites and judged in each regime: a judgement is the same every time, its
 * confidence is a probability, and what is rebuilt from it unwinds to the stack that it names.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "code/bindings.h"
#include "code/flow.h"
#include "code/object.h"
#include "code/point.h"
#include "code/references.h"
#include "deduce/returns.h"
#include "repair/engine.h"
#include "rewrite/rebuild.h"
#include "unwind/unwind.h"

#define REQUIRE(condition)                                                                         \
	((condition) ? (void)0 : (fprintf(stderr, "does not hold: %s\n", #condition), abort()))

#define MAX_FUNCTIONS 48
#define MAX_CALLS 256
#define MAX_PROBES 24
#define SAMPLES 10
#define DUMP_SIZE 512
#define CHAIN_ENTRIES 6
#define CODE_START UINT64_C(0x555555554000)
#define CODE_SIZE (UINT64_C(1) << 20)
#define STACK_TOP UINT64_C(0x7ffffffde000)

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

struct subject {
	struct pf_object *object;
	struct pf_function *functions;
	size_t function_count;
	const struct pf_call *calls[MAX_CALLS];
	size_t call_count;
	struct pf_region regions[3]; /* the object, one that is missing, and JIT code */
	struct pf_space space;
	unsigned seed;
};

struct sample {
	struct pf_observation observation;
	uint8_t dump[DUMP_SIZE];
	uint8_t chain[CHAIN_ENTRIES * PF_WORD];
};

static size_t below(struct subject *subject, size_t limit)
{
	return (size_t)rand_r(&subject->seed) % limit;
}

static void probe(struct pf_object *object, uint64_t vaddr)
{
	struct pf_point *point = pf_point_at(object, vaddr);
	enum pf_reg base;
	int64_t offset;
	char text[48];

	if (point) {
		const struct pf_call *call = pf_point_call(point);

		REQUIRE(pf_function_covers(point->function, vaddr));
		REQUIRE(!call || pf_call_return_vaddr(call) == vaddr + 1);
	}
	pf_object_boundary(object, vaddr);
	pf_insn_stack_access(object, vaddr, (enum pf_access)(vaddr % 3), &base, &offset);
	if (pf_object_describe_cfi(object, vaddr, text, sizeof(text)))
		REQUIRE(strlen(text) < sizeof(text));
	if (pf_object_describe_instruction(object, vaddr, text, sizeof(text)))
		REQUIRE(strlen(text) < sizeof(text));
}

static void check_flow(struct subject *subject, struct pf_function *function)
{
	const struct pf_summary *summary = pf_function_summary(function);
	const struct pf_flow *flow = pf_function_flow(function);

	REQUIRE(summary->decoded_size <= function->size);
	for (uint32_t i = 0; i < flow->block_count; i++) {
		const struct pf_flow_block *block = &flow->blocks[i];

		REQUIRE(block->first_edge + block->edge_count <= flow->edge_count);
		if (i >= flow->code_block_count)
			continue;
		REQUIRE(pf_insn_starts_at(summary, block->offset));
		REQUIRE(pf_position_at(function, function->start + block->offset).block == block);
		if (i < MAX_PROBES)
			probe(subject->object, function->start + block->offset - i % 2);
	}
	for (uint32_t i = 0; i < flow->edge_count; i++)
		REQUIRE(flow->edges[i] < flow->block_count + summary->departure_count);
	for (uint32_t i = 0; i < summary->call_count; i++) {
		REQUIRE(flow->blocks[flow->block_of_call[i]].call == i);
		if (subject->call_count < MAX_CALLS)
			subject->calls[subject->call_count++] = &summary->calls[i];
	}
}

static void check_functions(struct subject *subject)
{
	for (size_t i = 0; i < PF_MIN(subject->function_count, MAX_FUNCTIONS); i++) {
		struct pf_function *function = &subject->functions[i];
		struct pf_referrers referrers =
			pf_function_referrers(function, i % 2 ? PF_BY_CALL : PF_BY_JUMP);

		REQUIRE(i == 0 || function[-1].start + function[-1].size <= function->start);
		REQUIRE(pf_function_at(subject->object, function->start) == function);
		for (size_t j = 0; j < referrers.count; j++)
			REQUIRE(referrers.indexes[j] < subject->function_count);
		pf_function_is_address_taken(function);
		check_flow(subject, function);
	}
}

static void check_links(const struct subject *subject, const struct pf_scope *scope)
{
	for (size_t i = 0; i < subject->call_count; i++) {
		const struct pf_reach *reach = pf_link_reach(scope, subject->calls[i]);

		REQUIRE(reach->count <= PF_MAX_REACH && reach->open_share >= 0);
		for (size_t j = 0; j < reach->count; j++)
			REQUIRE(reach->items[j].function->object == subject->object);
	}
}

static uint64_t any_instruction(struct subject *subject, struct pf_function *function)
{
	const struct pf_summary *summary = pf_function_summary(function);
	size_t offset = below(subject, function->size);

	while (offset && offset < summary->decoded_size && !pf_insn_starts_at(summary, offset))
		offset--;
	return function->start + offset;
}

/* One that may have called the function, where there is any. */
static const struct pf_call *any_caller(struct subject *subject, const struct pf_scope *scope,
					struct pf_function *function)
{
	size_t first = below(subject, subject->call_count);

	for (size_t i = 0; i < subject->call_count; i++) {
		const struct pf_call *call = subject->calls[(first + i) % subject->call_count];

		if (pf_link_share(scope, call, function) > 0)
			return call;
	}
	return subject->calls[first];
}

/* Frames of their true sizes, among stale words that point to code, to the stack and nowhere. */
static void lay_out_stack(struct subject *subject, const struct pf_scope *scope,
			  struct pf_function *function, uint64_t vaddr, uint8_t *ret)
{
	const struct pf_frame_state *state = pf_state_at(function, vaddr);
	int32_t depth = state ? state->depth : PF_ENTRY_DEPTH;

	for (size_t at = 0; at < DUMP_SIZE; at += PF_WORD) {
		const uint64_t words[] = {
			0,
			STACK_TOP + at + PF_WORD * below(subject, 16),
			CODE_START + CODE_SIZE * below(subject, 3) + below(subject, 4096),
			below(subject, 2) ? UINT64_MAX : below(subject, 100),
		};

		pf_store_u64(ret + at, words[below(subject, PF_ARRAY_SIZE(words))]);
	}
	for (size_t cfa = 0; subject->call_count;) {
		const struct pf_call *call = any_caller(subject, scope, function);

		cfa += depth >= PF_WORD ? (size_t)depth : 6 * (size_t)PF_WORD;
		if (cfa > DUMP_SIZE)
			break;
		pf_store_u64(ret + cfa - PF_WORD,
			     pf_call_return_vaddr(call) + subject->regions[0].bias);
		function = call->function;
		depth = call->state.depth;
	}
}

static void make_sample(struct subject *subject, const struct pf_scope *scope, bool has_two_ips,
			struct sample *ret)
{
	struct pf_function *leaf = &subject->functions[below(subject, subject->function_count)];
	struct pf_function *end = &subject->functions[below(subject, subject->function_count)];
	uint64_t bias = subject->regions[0].bias;
	uint64_t vaddr = any_instruction(subject, leaf);
	bool stays = below(subject, 2);
	uint64_t end_vaddr = stays ? vaddr : any_instruction(subject, end);
	size_t popped = below(subject, 3) ? 0 : PF_WORD * below(subject, 4);
	struct pf_registers *regs = &ret->observation.capture.regs;

	lay_out_stack(subject, scope, stays ? leaf : end, end_vaddr, ret->dump);
	ret->observation = (struct pf_observation){
		.ip = vaddr + bias,
		.exact_ip = below(subject, 16),
		.capture = { .dump = ret->dump + popped, .dump_room = DUMP_SIZE - popped },
		.data_address = below(subject, 2) * (STACK_TOP + below(subject, 256) - 128),
		.branch_target = below(subject, 2) * pf_load_u64(ret->dump),
		.space = &subject->space,
	};
	ret->observation.capture.dump_len =
		below(subject, 4) ? DUMP_SIZE - popped : below(subject, DUMP_SIZE - popped);
	for (size_t reg = 0; reg < PF_REG_COUNT; reg++)
		regs->value[reg] = STACK_TOP + PF_WORD * below(subject, 12);
	regs->value[PF_RSP] = STACK_TOP + popped;
	regs->value[PF_RIP] = (has_two_ips ? end_vaddr : vaddr) + bias;
	regs->known = PF_REG_BIT(PF_REG_COUNT) - 1;
	if (!below(subject, 8))
		regs->known = PF_REG_BIT(PF_RIP) | PF_REG_BIT(PF_RSP);
}

/* The dump's return addresses, with some left out and some strays among them. */
static void turn_into_chain(struct subject *subject, struct sample *sample)
{
	struct pf_observation *observation = &sample->observation;
	size_t count = 1;

	pf_store_u64(sample->chain, observation->capture.regs.value[PF_RIP]);
	for (size_t at = 0; at < DUMP_SIZE && count < CHAIN_ENTRIES; at += PF_WORD) {
		uint64_t word = pf_load_u64(sample->dump + at);
		struct pf_return found;

		if (pf_return_from_word(&subject->space, word, &found) && found.call
			    ? below(subject, 4)
			    : !below(subject, 64))
			pf_store_u64(sample->chain + count++ * PF_WORD, word);
	}
	observation->capture = (struct pf_capture){ 0 };
	observation->chain = sample->chain;
	observation->chain_count = count;
	observation->chain_room = PF_MAX_FRAMES;
}

static void check_rebuilt(const struct pf_observation *observation,
			  const struct pf_judgement *judgement)
{
	static struct pf_backtrace backtrace;
	const struct pf_stack *stack = &judgement->stack;
	const struct pf_capture *rebuilt = &judgement->rewritten->capture;

	REQUIRE(stack->count >= 1 && stack->count <= PF_ARRAY_SIZE(stack->frames));
	REQUIRE(rebuilt->dump_len <= rebuilt->dump_room);
	REQUIRE(rebuilt->dump_room == observation->capture.dump_room);
	pf_unwind(observation->space, rebuilt, &backtrace);
	for (size_t i = 1; i < PF_MIN(stack->count, backtrace.count); i++)
		REQUIRE(backtrace.frames[i].pc == stack->frames[i].pc);
}

static void check_judgement(struct pf_worker *worker, const struct pf_observation *observation)
{
	struct pf_judgement judgement, again;
	struct pf_hypotheses hypotheses;

	pf_worker_judge(worker, observation, &judgement, NULL);
	pf_worker_judge(worker, observation, &again, &hypotheses);
	REQUIRE(judgement.reason == again.reason && judgement.confidence == again.confidence);
	REQUIRE(judgement.confidence >= 0 && judgement.confidence <= 1);
	REQUIRE(hypotheses.count <= PF_HYPOTHESES_SHOWN);

	enum pf_verdict verdict = pf_reason_verdict(judgement.reason);

	REQUIRE((verdict == PF_REPAIRED) == (judgement.mark == PF_MARK_REPAIRED));
	REQUIRE(verdict == PF_BROKEN || judgement.mark != PF_MARK_BROKEN);
	REQUIRE(judgement.mark != PF_MARK_REPAIRED || judgement.rewritten);
	if (observation->chain_count)
		REQUIRE(judgement.stack.kept_entry < observation->chain_count);
	else if (judgement.rewritten)
		check_rebuilt(observation, &judgement);
}

static void run_engine(struct subject *subject, const struct pf_scope *scope, enum pf_source source,
		       bool has_two_ips)
{
	const struct pf_engine_options options = {
		.min_confidence = PF_DEFAULT_MIN_CONFIDENCE,
		.broken = (enum pf_broken_policy)below(subject, 3),
		.realign = true,
	};
	const struct pf_event_traits traits = { source, below(subject, 2),
						has_two_ips && below(subject, 2) };
	struct sample *samples = calloc(SAMPLES, sizeof(*samples));
	struct pf_engine *engine;
	struct pf_worker *worker;

	REQUIRE(samples && !pf_engine_create(&options, &engine));
	REQUIRE(!pf_engine_add_event(engine, &traits) && !pf_engine_add_worker(engine, &worker));
	for (size_t i = 0; i < SAMPLES; i++) {
		make_sample(subject, scope, has_two_ips, &samples[i]);
		if (traits.has_chains)
			turn_into_chain(subject, &samples[i]);
	}
	REQUIRE(!pf_engine_begin_training(engine));
	for (bool again = true; again;) {
		for (size_t i = 0; i < SAMPLES; i++)
			REQUIRE(!pf_worker_train(worker, &samples[i].observation));
		REQUIRE(!pf_engine_end_round(engine, &again));
	}
	for (size_t i = 0; i < SAMPLES; i++)
		check_judgement(worker, &samples[i].observation);
	pf_engine_destroy(engine);
	free(samples);
}

static void map_and_judge(struct subject *subject, uint64_t bias)
{
	struct pf_memo memo;

	for (size_t i = 0; i < PF_ARRAY_SIZE(subject->regions); i++) {
		subject->regions[i].start = CODE_START + i * CODE_SIZE;
		subject->regions[i].end = subject->regions[i].start + CODE_SIZE;
	}
	subject->regions[0].bias = bias;
	subject->regions[0].object = subject->object;
	subject->regions[2].kind = PF_REGION_ANONYMOUS;
	subject->space = (struct pf_space){ .regions = subject->regions,
					    .count = PF_ARRAY_SIZE(subject->regions),
					    .high = UINT64_MAX,
					    .stamp = 1 };
	pf_memo_init(&memo);

	const struct pf_scope *scope = pf_scope_of(&memo, &subject->space);

	REQUIRE(scope);
	check_links(subject, scope);
	run_engine(subject, scope, below(subject, 8) ? PF_SOURCE_PEBS : PF_SOURCE_PEBS_NEXT_IP,
		   false);
	run_engine(subject, scope, below(subject, 8) ? PF_SOURCE_IBS_OP : PF_SOURCE_IBS_FETCH,
		   !below(subject, 3));
	pf_memo_deinit(&memo);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const size_t ident_padding = 12; /* ELF ignores these bytes, so they can be the seed */
	struct subject subject = { 0 };
	struct pf_error *err = pf_object_from_memory(data, size, &subject.object);
	uint64_t bias;

	if (err) {
		pf_error_destroy(err);
		return 0;
	}
	subject.seed = pf_load_u32(data + ident_padding) + (unsigned)size;
	subject.functions = pf_object_functions(subject.object, &subject.function_count);
	pf_object_bindings(subject.object);
	check_functions(&subject);
	if (subject.function_count &&
	    pf_object_bias(subject.object, CODE_START, CODE_SIZE, 0, &bias))
		map_and_judge(&subject, bias);
	pf_object_destroy(subject.object);
	return 0;
}
