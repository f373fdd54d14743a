/*
 * Any samples, in any layout, against a real program's mappings and code. The input is a byte of
 * options, five words to flip bits of the attr, and records. Unless it is resolved, the output
 * differs from the input only inside samples, and each of those is marked, or has only
 * gained a stated chance.
 */
#include "base/array.h"
#include "perfdata/record.h"
#include "recording_support.h"

static const size_t flipped_fields[] = {
	offsetof(struct perf_event_attr, sample_type),
	offsetof(struct perf_event_attr, read_format),
	offsetof(struct perf_event_attr, read_format) + sizeof(uint64_t), /* the flags */
	offsetof(struct perf_event_attr, branch_sample_type),
	offsetof(struct perf_event_attr, sample_regs_user),
};

#define PREFIX_SIZE (1 + PF_ARRAY_SIZE(flipped_fields) * sizeof(uint64_t))

static size_t record_size(const uint8_t *record)
{
	return pf_load_u16(record + PF_RECORD_SIZE_AT);
}

/* `start` is a recording in pipe format without samples. */
static struct bytes assemble(struct bytes start, const uint8_t *data, size_t size)
{
	struct bytes input = { malloc(start.size + size), start.size };
	size_t attr = PF_PIPE_HEADER_SIZE;

	REQUIRE(input.data);
	memcpy(input.data, start.data, start.size);
	while (pf_load_u32(input.data + attr) != PF_RECORD_ATTR)
		attr += record_size(input.data + attr);
	for (size_t i = 0; i < PF_ARRAY_SIZE(flipped_fields); i++) {
		uint8_t *field = input.data + attr + PF_RECORD_HEADER_SIZE + flipped_fields[i];

		pf_store_u64(field,
			     pf_load_u64(field) ^ pf_load_u64(data + 1 + i * sizeof(uint64_t)));
	}
	for (size_t at = PREFIX_SIZE, len; at + PF_RECORD_HEADER_SIZE <= size; at += len) {
		uint8_t *record = input.data + input.size;

		len = PF_MIN(PF_MAX(record_size(data + at), PF_RECORD_HEADER_SIZE), size - at);
		memcpy(record, data + at, len);
		pf_record_put_header(record, PERF_RECORD_SAMPLE,
				     pf_load_u16(record + PF_RECORD_MISC_AT), len);
		input.size += len;
	}
	return input;
}

static void check_changes(struct bytes input, struct bytes output)
{
	REQUIRE(output.size == input.size);
	for (size_t at = PF_PIPE_HEADER_SIZE; at < input.size; at += record_size(input.data + at)) {
		const uint8_t *record = output.data + at;

		if (!memcmp(record, input.data + at, record_size(input.data + at)))
			continue;
		REQUIRE(pf_load_u32(record) == PERF_RECORD_SAMPLE);
		REQUIRE(record_size(record) == record_size(input.data + at));

		uint16_t misc = pf_load_u16(record + PF_RECORD_MISC_AT);

		if (misc & (PF_MISC_REPAIRED | PF_MISC_BROKEN))
			continue;
		REQUIRE(!((misc ^ pf_load_u16(input.data + at + PF_RECORD_MISC_AT)) &
			  ~PF_MISC_CHANCE));
		REQUIRE(!memcmp(record + PF_RECORD_HEADER_SIZE,
				input.data + at + PF_RECORD_HEADER_SIZE,
				record_size(record) - PF_RECORD_HEADER_SIZE));
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static struct pf_finder *finder;
	static struct bytes starts[2];

	if (!finder) {
		static const char *const no_caches[] = { NULL };
		const struct pf_finder_options options = { .symfs = "symfs",
							   .cache_dirs = no_caches };

		REQUIRE(!pf_finder_create(&options, &finder));
		starts[0] = read_file("intel.start");
		starts[1] = read_file("amd.start");
	}
	if (size < PREFIX_SIZE)
		return 0;

	const struct trial trial = {
		finder,
		.run.resolve = data[0] & 2 ? PF_RESOLVE_SAFE : PF_RESOLVE_NONE,
		.run.engine.realign = data[0] & 4,
		.run.engine.broken = (enum pf_broken_policy)((data[0] >> 3 & 3) % 3),
		.streams_in = data[0] & 0x20,
		.verify = data[0] >> 6 == 3,
	};
	struct bytes input = assemble(starts[data[0] & 1], data, size);
	struct bytes output = run_trial(trial, input.data, input.size);

	if (output.data && !trial.run.resolve)
		check_changes(input, output);
	free(input.data);
	free(output.data);
	return 0;
}
