#include "perfdata/sample.h"

#include "run/registers.h"
#include "support.h"

#define DUMPS (PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER)
#define SP_AND_IP 0x180
#define SSP (UINT64_C(1) << 40)
#define MAX_WORDS 32
#define WORDS(...)                                                                                 \
	.words = { __VA_ARGS__ }, .count = sizeof((uint64_t[]){ __VA_ARGS__ }) / sizeof(uint64_t)
/* abi, SP, IP; then a dump of two words, of which one is stack. */
#define USER 2, 0x7000, 0x401000, 16, 0xaaaa, 0xbbbb, 8

struct layout {
	const char *name;
	uint64_t type;
	uint64_t read_format;
	uint64_t branch_type;
	uint64_t mask; /* or 0 for SP_AND_IP */
	uint64_t words[MAX_WORDS];
	size_t count;
};

struct fixture {
	struct pf_event event;
	struct pf_record record;
	struct pf_sample sample;
	uint8_t bytes[PF_RECORD_HEADER_SIZE + MAX_WORDS * sizeof(uint64_t)];
};

static const char *parse(const struct layout *layout, struct fixture *ret)
{
	size_t size = PF_RECORD_HEADER_SIZE + layout->count * sizeof(uint64_t);

	*ret = (struct fixture){ 0 };
	ret->event.attr.sample_type = layout->type | DUMPS;
	ret->event.attr.read_format = layout->read_format;
	ret->event.attr.branch_sample_type = layout->branch_type;
	ret->event.attr.sample_regs_user = layout->mask ? layout->mask : SP_AND_IP;
	ret->event.attr.sample_regs_intr = 1;
	pf_record_put_header(ret->bytes, PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER, size);
	memcpy(ret->bytes + PF_RECORD_HEADER_SIZE, layout->words, sizeof(layout->words));
	ret->record = (struct pf_record){ .bytes = ret->bytes,
					  .size = (uint32_t)size,
					  .event = &ret->event };
	return pf_sample_parse(&ret->record, &ret->sample);
}

static const struct layout layouts[] = {
	{ "nothing else", WORDS(USER) },
	{ .name = "every field of the head", 0x103cf, WORDS(1, 2, 3, 4, 5, 6, 7, 8, 9, USER) },
	{ .name = "one counter", PERF_SAMPLE_READ, WORDS(1, USER) },
	{ .name = "one counter, with all", PERF_SAMPLE_READ, 0x17, WORDS(1, 2, 3, 4, 5, USER) },
	{ .name = "a group", PERF_SAMPLE_READ, PERF_FORMAT_GROUP, WORDS(2, 7, 7, USER) },
	{ .name = "a group, with all",
	  PERF_SAMPLE_READ,
	  0x1f,
	  WORDS(2, 9, 9, 1, 2, 3, 4, 5, 6, USER) },
	{ .name = "a deferred callchain",
	  PERF_SAMPLE_CALLCHAIN,
	  WORDS(2, PF_CONTEXT_USER_DEFERRED, 77, USER) },
	{ .name = "raw data", PERF_SAMPLE_RAW, WORDS(12, 5, USER) },
	{ .name = "branches", PERF_SAMPLE_BRANCH_STACK, WORDS(1, 5, 6, 7, USER) },
	{ .name = "branches with an index and counters",
	  PERF_SAMPLE_BRANCH_STACK,
	  0,
	  PF_BRANCH_HW_INDEX | PF_BRANCH_COUNTERS,
	  WORDS(1, 4, 5, 6, 7, 8, USER) },
	{ "a sparse mask", .mask = 0x800181, WORDS(2, 1, 0x7000, 0x401000, 1, 16, 0xaaaa, 0, 8) },
	{ .name = "a tail", PERF_SAMPLE_WEIGHT | PERF_SAMPLE_REGS_INTR, WORDS(USER, 1, 2, 3) },
	{ .name = "SIMD registers",
	  PERF_SAMPLE_REGS_INTR,
	  WORDS(6, 0x7000, 0x401000, 1, 2, 1, 1, 9, 9, 9, 16, 0xaaaa, 0, 8, 6, 3, 0, 0, 0, 0) },
};

START_TEST(finds_registers_and_dump)
{
	struct fixture fixture;
	struct pf_observation seen;

	ck_assert_msg(!parse(&layouts[_i], &fixture), "%s", layouts[_i].name);
	pf_registers_observe(&fixture.record, &fixture.sample, PF_SOURCE_PEBS, &seen);
	ck_assert_uint_eq(seen.capture.regs.value[PF_RSP], 0x7000);
	ck_assert_uint_eq(seen.capture.regs.value[PF_RIP], 0x401000);
	ck_assert_uint_eq(seen.capture.dump_room, 16);
	ck_assert_uint_eq(seen.capture.dump_len, 8);
	ck_assert_uint_eq(pf_load_u64(seen.capture.dump), 0xaaaa);
}
END_TEST

static const struct layout faulty[] = {
	{ .name = "a short head", 0x7, WORDS(1, 2) },
	{ .name = "a group that overflows", PERF_SAMPLE_READ, 0xc, WORDS(UINT64_C(1) << 60, USER) },
	{ .name = "a callchain that overflows",
	  PERF_SAMPLE_CALLCHAIN,
	  WORDS(UINT64_C(1) << 61, USER) },
	{ .name = "long raw data", PERF_SAMPLE_RAW, WORDS(4000, USER) },
	{ .name = "too many branches", PERF_SAMPLE_BRANCH_STACK, WORDS(9, USER) },
	{ "too few registers", WORDS(2, 0x7000) },
	{ "a dump past the end", WORDS(2, 0x7000, 0x401000, 24, 1, 2, 8) },
	{ "a dump of negative size", WORDS(2, 0x7000, 0x401000, (uint64_t)-8, 1, 2, 8) },
	{ "dyn_size above size", WORDS(2, 0x7000, 0x401000, 16, 1, 2, 24) },
};

START_TEST(names_a_fault)
{
	struct fixture fixture;

	ck_assert_msg(parse(&faulty[_i], &fixture), "%s", faulty[_i].name);
}
END_TEST

static const struct layout opaque[] = {
	{ "SIMD with a word to spare", WORDS(6, 0x7000, 0x401000, 0, 0, 0, 0, 8, 1, 8, 0) },
	{ "SIMD in a draft's layout", WORDS(6, 0x7000, 0x401000, 0x0001000000020001, 9, 9, 0) },
	{ "an abi bit from the future", WORDS(10, 0x7000, 0x401000, 8, 1, 8) },
};

START_TEST(leaves_unknown_layouts_alone)
{
	struct fixture fixture;

	ck_assert_msg(!parse(&opaque[_i], &fixture), "%s", opaque[_i].name);
	ck_assert(fixture.sample.is_opaque);
	ck_assert_uint_eq(fixture.sample.dump_size, 0);
}
END_TEST

#define CHAIN_AND_MORE (PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_RAW | PERF_SAMPLE_WEIGHT)

static const struct {
	struct layout before;
	size_t frames;
	struct layout after; /* of 0 words if it cannot be resolved */
} resolutions[] = {
	{ { .name = "an empty chain", PERF_SAMPLE_CALLCHAIN, WORDS(0, USER) },
	  2,
	  { WORDS(3, PERF_CONTEXT_USER, 11, 12, 0, 0) } },
	{ { .name = "kernel frames, raw data and a tail",
	    CHAIN_AND_MORE,
	    WORDS(2, PERF_CONTEXT_KERNEL, 99, 4, USER, 55) },
	  1,
	  { WORDS(4, PERF_CONTEXT_KERNEL, 99, PERF_CONTEXT_USER, 11, 4, 0, 0, 55) } },
	{ { .name = "a user chain is replaced",
	    CHAIN_AND_MORE,
	    WORDS(4, PERF_CONTEXT_USER, 1, 2, 3, 4, USER, 55) },
	  1,
	  { WORDS(2, PERF_CONTEXT_USER, 11, 4, 0, 0, 55) } },
	{ { .name = "no frames", PERF_SAMPLE_CALLCHAIN, WORDS(2, PERF_CONTEXT_USER, 1, USER) },
	  0,
	  { WORDS(2, PERF_CONTEXT_USER, 1, 0, 0) } },
	{ { .name = "as many as fit", PERF_SAMPLE_CALLCHAIN, WORDS(0, USER) },
	  4,
	  { WORDS(5, PERF_CONTEXT_USER, 11, 12, 13, 14, 0, 0) } },
	{ { .name = "more than fit", CHAIN_AND_MORE, WORDS(0, 4, USER, 55) },
	  7,
	  { WORDS(8, PERF_CONTEXT_USER, 11, 12, 13, 14, 15, 16, 17, 4, 0, 0, 55) } },
	{ { "no callchain field", WORDS(USER) }, 1, { .count = 0 } },
};

START_TEST(resolves)
{
	static const uint64_t pcs[] = { 11, 12, 13, 14, 15, 16, 17 };
	const struct layout *after = &resolutions[_i].after;
	size_t frames = resolutions[_i].frames;
	struct fixture fixture;

	ck_assert_ptr_null(parse(&resolutions[_i].before, &fixture));
	ck_assert_uint_eq(pf_sample_resolved_size(&fixture.record, &fixture.sample, frames),
			  after->count ? (1 + after->count) * sizeof(uint64_t) : 0);
	if (!after->count)
		return;
	pf_sample_resolve(&fixture.record, &fixture.sample, pcs, frames);
	ck_assert_uint_eq(fixture.record.size, (1 + after->count) * sizeof(uint64_t));
	ck_assert_uint_eq(pf_load_u16(fixture.bytes + PF_RECORD_SIZE_AT), fixture.record.size);
	ck_assert_mem_eq(fixture.bytes + PF_RECORD_HEADER_SIZE, after->words,
			 after->count * sizeof(uint64_t));
}
END_TEST

#define WITH_SSP(ssp) .mask = SP_AND_IP | SSP, WORDS(6, 0x7000, 1, ssp, 0, 0, 0, 0, 8, 1, 8)

static const struct {
	struct layout layout;
	int32_t net_calls;
	uint64_t ssp;
} shadow_stacks[] = {
	{ { "a call is undone", WITH_SSP(0x5000) }, 1, 0x5008 },
	{ { "two returns are undone", WITH_SSP(0x5000) }, -2, 0x4ff0 },
	{ { "there is none", WITH_SSP(0) }, 1, 0 },
	{ { "without the SIMD abi it is XMM4", .mask = SP_AND_IP | SSP,
	    WORDS(2, 0x7000, 1, 0x5000, 8, 1, 8) },
	  1,
	  0x5000 },
};

START_TEST(keeps_the_shadow_stack_in_step)
{
	static const uint8_t dump[8] = { 42 };
	struct fixture fixture;
	struct pf_observation seen;

	ck_assert_ptr_null(parse(&shadow_stacks[_i].layout, &fixture));
	pf_registers_observe(&fixture.record, &fixture.sample, PF_SOURCE_PEBS, &seen);
	seen.capture.regs.value[PF_RSP] += 8;
	seen.capture.dump = dump;
	pf_registers_store(&fixture.record, &fixture.sample, &seen.capture,
			   shadow_stacks[_i].net_calls);
	ck_assert_uint_eq(pf_load_u64(fixture.bytes + fixture.sample.regs_at), 0x7008);
	ck_assert_uint_eq(pf_load_u64(fixture.bytes + fixture.sample.regs_at + 16),
			  shadow_stacks[_i].ssp);
	ck_assert_uint_eq(fixture.bytes[fixture.sample.dump_at], 42);
}
END_TEST

int main(void)
{
	TCase *tests = tcase_create("layout");

	ADD_TABLE_TEST(tests, finds_registers_and_dump, layouts);
	ADD_TABLE_TEST(tests, names_a_fault, faulty);
	ADD_TABLE_TEST(tests, leaves_unknown_layouts_alone, opaque);
	ADD_TABLE_TEST(tests, resolves, resolutions);
	ADD_TABLE_TEST(tests, keeps_the_shadow_stack_in_step, shadow_stacks);
	return run_tests("sample", tests);
}
