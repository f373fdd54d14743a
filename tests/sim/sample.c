#include "sample.h"

#include <linux/perf_event.h>
#include <string.h>

#define KERNEL_STACK 0xffffc90000a3be58ULL
#define SHADOW_STACK_TOP 0x7f0000800000ULL

enum {
	PERIOD = 750000,
	FLAG_EXACT = 8,
	ABI_SIMD = 4,
	USER_CS = 0x33,
	KERNEL_SS = 0x18
};
enum {
	REGISTER_BX = 1,
	REGISTER_FLAGS = 9,
	REGISTER_SS = 11,
	REGISTER_R12 = 20
};

static uint64_t sample_ip(const struct sample *sample)
{
	return sample->mode == SAMPLE_KERNEL ? KERNEL_TEXT + 0x1234 : sample->ip->registers.rip;
}

static uint64_t flags_of(const struct sample *sample)
{
	const struct regime *regime = sample->spec->regime;
	uint64_t exact = sample->exact_ip ? FLAG_EXACT : 0;

	/* Adaptive PEBS loses the real flags. */
	if (regime->machine == MACHINE_ICELAKE && sample->registers->instructions_late)
		return exact;
	return sample->registers->registers.eflags | exact;
}

static void put_vectors(struct buffer *out, uint64_t seed)
{
	struct random random = { seed };

	put_u64(out, VECTOR_COUNT);
	put_u64(out, WORDS_PER_VECTOR);
	put_u64(out, PREDICATE_COUNT);
	put_u64(out, 1);
	for (unsigned i = 0; i < VECTOR_COUNT * WORDS_PER_VECTOR + PREDICATE_COUNT; i++)
		put_u64(out, random_next(&random));
}

static void put_registers(struct buffer *out, const struct sample *sample)
{
	const struct user_regs_struct *r = &sample->registers->registers;
	bool is_extended = sample->spec->registers == REGISTERS_EXTENDED;
	uint64_t values[64] = { r->rax, r->rbx, r->rcx,	 r->rdx, r->rsi, r->rdi, r->rbp, r->rsp,
				r->rip, 0,	USER_CS, r->ss,	 0,	 0,	 0,	 0,
				r->r8,	r->r9,	r->r10,	 r->r11, r->r12, r->r13, r->r14, r->r15 };

	values[REGISTER_FLAGS] = flags_of(sample);
	if (!sample->keeps_late_ip)
		values[REGISTER_IP] = sample->ip->registers.rip;
	for (unsigned i = REGISTER_R16; i < REGISTER_SSP; i++)
		values[i] = sample->number << 8 | i;
	values[REGISTER_SSP] = SHADOW_STACK_TOP - 8 * sample->registers->callers.count;
	if (sample->mode == SAMPLE_KERNEL) {
		values[REGISTER_BX] = -1;
		memset(&values[REGISTER_R12], 0xff, 4 * sizeof(values[0]));
	} else if (sample->mode == SAMPLE_EMPTY) {
		values[REGISTER_SP] = KERNEL_STACK;
		values[REGISTER_SS] = KERNEL_SS;
	}
	put_u64(out, PERF_SAMPLE_REGS_ABI_64 | (is_extended ? ABI_SIMD : 0));
	for (uint64_t mask = register_mask(sample->spec); mask; mask &= mask - 1)
		put_u64(out, values[__builtin_ctzll(mask)]);
	if (is_extended)
		put_vectors(out, sample->number);
}

/* The dump starts at the registers' SP, whenever its bytes were read. */
static void put_stack(struct buffer *out, const struct sample *sample, size_t room)
{
	const struct moment *base = sample->registers;
	size_t size = sample->spec->dump_size < room ? sample->spec->dump_size : room;
	size_t valid = base->stack_size < size ? base->stack_size : size;

	put_u64(out, size);
	put_bytes(out, sample->bytes == base ? base->stack : sample->capture->late_bytes, valid);
	put_bytes(out, sample->stale, size - valid);
	put_u64(out, valid);
}

size_t sample_chain(const struct sample *sample, uint64_t ret[LONGEST_CHAIN])
{
	const struct moment *moment = sample->bytes;
	uint64_t frame[2] = { moment->registers.rbp };
	size_t count = 0;

	ret[count++] = moment->registers.rip;
	while (sample->spec->graph == GRAPH_FP && count < LONGEST_CHAIN) {
		uint64_t offset = frame[0] - moment->registers.rsp;

		if (offset > moment->stack_size || offset + sizeof(frame) > moment->stack_size)
			break;
		memcpy(frame, moment->stack + offset, sizeof(frame));
		ret[count++] = frame[1];
	}
	return count;
}

static void put_callchain(struct buffer *out, const struct sample *sample)
{
	bool in_kernel = sample->mode != SAMPLE_USER, in_user = sample->spec->graph != GRAPH_DWARF;
	uint64_t chain[LONGEST_CHAIN];
	size_t count = sample_chain(sample, chain);

	put_u64(out, (in_kernel ? 3 : 0) + (in_user ? 1 + count : 0));
	if (in_kernel) {
		put_u64(out, PERF_CONTEXT_KERNEL);
		put_u64(out, KERNEL_TEXT + 0x1234);
		put_u64(out, KERNEL_TEXT + 0x5678);
	}
	if (in_user) {
		put_u64(out, PERF_CONTEXT_USER);
		put_bytes(out, chain, count * sizeof(chain[0]));
	}
}

static void put_branches(struct buffer *out, const struct sample *sample)
{
	/* Adaptive PEBS has the branches in its record; before it, the interrupt reads them. */
	bool in_record = sample->spec->regime->machine == MACHINE_ICELAKE &&
			 sample->registers->instructions_late;
	const struct branches *branches =
		in_record ? &sample->capture->at[SKID_ONE_STEP].branches : &sample->bytes->branches;
	const uint64_t predicted = 2;

	put_u64(out, branches->count);
	put_u64(out, sample->number % BRANCH_HISTORY); /* the hardware's index */
	for (size_t i = 0; i < branches->count; i++) {
		put_u64(out, branches->at[i].from);
		put_u64(out, branches->at[i].to);
		put_u64(out, predicted);
	}
}

static void put_call_stack_branches(struct buffer *out, const struct sample *sample)
{
	const struct callers *callers = &sample->bytes->callers;
	size_t count = callers->count < BRANCH_HISTORY ? callers->count : BRANCH_HISTORY;
	uint64_t callee = sample->bytes->registers.rip;

	put_u64(out, count);
	for (size_t i = 1; i <= count; i++) {
		put_u64(out, callers->at[callers->count - i].address);
		put_u64(out, callee);
		put_u64(out, 0);
		callee = callers->at[callers->count - i].address;
	}
}

static void put_group_counts(struct buffer *out, const struct sample *sample)
{
	put_u64(out, event_count(sample->spec));
	for (unsigned event = 0; event < event_count(sample->spec); event++) {
		put_u64(out, (sample->number + 1) * PERIOD * (event + 1));
		put_u64(out, event_id(sample->spec, event, sample->cpu));
		put_u64(out, 0); /* lost */
	}
}

struct access {
	uint64_t address; /* or 0 */
	bool stores;
};

/* IBS tags one operation of an instruction, and `call *(%rax)` has both a load and a store. */
static struct access tagged_access(const struct sample *sample)
{
	const struct instruction *instruction = &sample->capture->instruction;

	if (sample->mode != SAMPLE_USER)
		return (struct access){ 0 };
	if (instruction->pushed_to && sample->number % 2)
		return (struct access){ instruction->pushed_to, true };
	return (struct access){ instruction->data_address, instruction->stores };
}

static uint64_t data_address(const struct sample *sample)
{
	return sample->spec->data_address ? tagged_access(sample).address : 0;
}

static uint64_t data_source(const struct sample *sample)
{
	const uint64_t unknown = PERF_MEM_S(LVL, NA) | PERF_MEM_S(SNOOP, NA) |
				 PERF_MEM_S(LOCK, NA) | PERF_MEM_S(TLB, NA);

	if (!data_address(sample))
		return unknown | PERF_MEM_OP_NA;
	return unknown | (tagged_access(sample).stores ? PERF_MEM_OP_STORE : PERF_MEM_OP_LOAD);
}

/* The capabilities; then CTL, RIP, DATA, DATA2, DATA3, the two addresses and the branch target. */
static void put_ibs_registers(struct buffer *out, const struct sample *sample)
{
	const uint64_t load = 1, store = 2, has_address = 1 << 17;
	const uint64_t returned = 1ULL << 34, taken = 1ULL << 35, branched = 1ULL << 37;
	const uint32_t has_branch_target = 1 << 5;
	bool returns = sample->capture->instruction.kind == INSTRUCTION_RETURN;
	struct access access = tagged_access(sample);
	const uint64_t registers[] = {
		0,
		sample_ip(sample),
		returns ? returned | taken | branched : 0,
		0,
		access.address ? has_address | (access.stores ? store : load) : 0,
		access.address,
		0,
		returns ? sample->capture->at[SKID_ONE_STEP].registers.rip : 0,
	};

	put_u32(out, sizeof(uint32_t) + sizeof(registers));
	put_u32(out, has_branch_target);
	put_bytes(out, registers, sizeof(registers));
}

static void put_field(struct buffer *out, uint64_t present, uint64_t value)
{
	if (present)
		put_u64(out, value);
}

static void put_leading_fields(struct buffer *out, const struct sample *sample, uint64_t type)
{
	const struct capture *capture = sample->capture;
	uint64_t id = event_id(sample->spec, sample->event, sample->cpu);

	put_field(out, type & PERF_SAMPLE_IDENTIFIER, id);
	put_u64(out, sample_ip(sample));
	put_u32(out, capture->pid);
	put_u32(out, capture->tid);
	put_u64(out, capture->time);
	put_field(out, type & PERF_SAMPLE_ADDR, data_address(sample));
	put_field(out, type & PERF_SAMPLE_ID, id);
	put_field(out, type & PERF_SAMPLE_STREAM_ID, id);
	put_field(out, type & PERF_SAMPLE_CPU, sample->cpu);
	put_u64(out, PERIOD);
	if (type & PERF_SAMPLE_READ)
		put_group_counts(out, sample);
	put_callchain(out, sample);
	if (sample->spec->raw) {
		put_ibs_registers(out, sample);
	} else if (type & PERF_SAMPLE_RAW) {
		put_u32(out, 12);
		put_u32(out, 0);
		put_u64(out, sample->number);
	}
	if (sample->spec->graph == GRAPH_LBR)
		put_call_stack_branches(out, sample);
	else if (type & PERF_SAMPLE_BRANCH_STACK)
		put_branches(out, sample);
	if (type & PERF_SAMPLE_REGS_USER)
		put_registers(out, sample);
}

static void put_trailing_fields(struct buffer *out, const struct sample *sample, uint64_t type)
{
	put_field(out, type & PERF_SAMPLE_WEIGHT, sample->number % 97);
	put_field(out, type & PERF_SAMPLE_DATA_SRC, data_source(sample));
	if (type & PERF_SAMPLE_REGS_INTR)
		put_registers(out, sample);
	put_field(out, type & PERF_SAMPLE_PHYS_ADDR, sample->number << 12);
}

void put_sample(struct buffer *out, const struct sample *sample)
{
	uint64_t type = sample_type(sample->spec);
	uint16_t misc =
		sample->mode == SAMPLE_KERNEL ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER;
	size_t start = begin_record(out, PERF_RECORD_SAMPLE,
				    misc | (sample->exact_ip ? PERF_RECORD_MISC_EXACT_IP : 0));
	bool has_stack = type & PERF_SAMPLE_STACK_USER;
	struct buffer tail = { 0 };

	put_leading_fields(out, sample, type);
	put_trailing_fields(&tail, sample, type);
	if (has_stack && sample->mode == SAMPLE_EMPTY) {
		/* The kernel writes a dyn_size that it did not count, and the last word is lost. */
		put_zeros(out, 2 * sizeof(uint64_t));
		tail.size -= sizeof(uint64_t);
	} else if (has_stack) {
		size_t used = out->size - start + 2 * sizeof(uint64_t) + tail.size;

		put_stack(out, sample, LARGEST_DUMP - used);
	}
	put_bytes(out, tail.data, tail.size);
	buffer_free(&tail);
	end_record(out, start);
}
