#include "header.h"

#include <linux/perf_event.h>
#include <string.h>

enum {
	FEATURE_HOSTNAME = 3,
	FEATURE_OSRELEASE,
	FEATURE_VERSION,
	FEATURE_ARCH,
	FEATURE_NRCPUS,
	FEATURE_CPUDESC,
	FEATURE_CPUID,
	FEATURE_TOTAL_MEM,
	FEATURE_CMDLINE,
	FEATURE_EVENT_DESC,
	FEATURE_PMU_MAPPINGS = 16,
	FEATURE_GROUP_DESC,
	FEATURE_DIR_FORMAT = 24,
	FEATURE_COMPRESSED = 27,
	FEATURE_CPU_PMU_CAPS,
	FEATURE_PMU_CAPS = 31,
};

enum {
	ATTRIBUTE_BYTES = 128,
	SIMD_ATTRIBUTE_BYTES = 176,
	NAME_ALIGN = 64,
	FORMAT_LOST = 1 << 4
};
enum {
	MISC_BUILD_ID_SIZE = 1 << 15
};

static const struct cpu {
	const char *id, *description, *pmu_name;
} cpus[] = {
	[MACHINE_SKYLAKE] = { "GenuineIntel,6,158,9", "Simulated Intel Core i7-7700K", "skylake" },
	[MACHINE_ICELAKE] = { "GenuineIntel,6,126,5", "Simulated Intel Core i7-1065G7", "icelake" },
	[MACHINE_ZEN3] = { "AuthenticAMD,25,33,0", "Simulated AMD Ryzen 9 5950X", NULL },
	[MACHINE_ZEN4] = { "AuthenticAMD,25,116,1", "Simulated AMD Ryzen 7 PRO 7840U", NULL },
}, hybrid_cpu = { "GenuineIntel,6,154,3", "Simulated Intel Core i7-1260P", "alderlake_hybrid" };

size_t begin_record(struct buffer *out, uint32_t type, uint16_t misc)
{
	size_t start = out->size;

	put_u32(out, type);
	put_u16(out, misc);
	put_u16(out, 0);
	return start;
}

void end_record(struct buffer *out, size_t start)
{
	uint16_t size = out->size - start;

	if (size != out->size - start)
		die("a record of %zu bytes is too long", out->size - start);
	memcpy(out->data + start + offsetof(struct perf_event_header, size), &size, sizeof(size));
}

unsigned event_count(const struct spec *spec)
{
	return spec->events == EVENTS_ONE ? 1 : 2;
}

uint64_t event_id(const struct spec *spec, unsigned event, unsigned cpu)
{
	return 700 + event * spec->cpus + cpu;
}

uint64_t sample_type(const struct spec *spec)
{
	uint64_t type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME |
			PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_PERIOD;

	if (spec->graph == GRAPH_DWARF)
		type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
	if (spec->data_address || (spec->graph == GRAPH_DWARF && !spec->raw))
		type |= PERF_SAMPLE_ADDR | PERF_SAMPLE_DATA_SRC;
	if (spec->raw)
		type |= PERF_SAMPLE_RAW;
	if (spec->events != EVENTS_ONE)
		type |= spec->events == EVENTS_HYBRID ? PERF_SAMPLE_IDENTIFIER : PERF_SAMPLE_ID;
	if (spec->events == EVENTS_GROUP)
		type |= PERF_SAMPLE_READ;
	if (spec->cpus > 1)
		type |= PERF_SAMPLE_CPU;
	if (spec->branches || spec->graph == GRAPH_LBR)
		type |= PERF_SAMPLE_BRANCH_STACK;
	if (spec->interrupt_registers)
		type |= PERF_SAMPLE_REGS_INTR;
	if (spec->more_fields)
		type |= PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_RAW | PERF_SAMPLE_WEIGHT |
			PERF_SAMPLE_PHYS_ADDR;
	return type;
}

uint64_t register_mask(const struct spec *spec)
{
	const uint64_t usual = 0xff0fff, ip_sp = 1 << REGISTER_IP | 1 << REGISTER_SP;

	switch (spec->registers) {
	case REGISTERS_IP_SP:
		return ip_sp;
	case REGISTERS_IP_SP_BP:
		return ip_sp | 1 << REGISTER_BP;
	case REGISTERS_EXTENDED:
		return usual | 0xffffULL << REGISTER_R16 | 1ULL << REGISTER_SSP;
	default:
		return usual;
	}
}

static uint32_t attribute_size(const struct spec *spec)
{
	return spec->registers == REGISTERS_EXTENDED ? SIMD_ATTRIBUTE_BYTES : ATTRIBUTE_BYTES;
}

static void choose_event(struct perf_event_attr *attr, const struct spec *spec, unsigned event)
{
	if (event == 0 || spec->events == EVENTS_HYBRID) {
		attr->type = spec->regime->pmu;
		attr->precise_ip = spec->regime->precise_ip;
	} else {
		attr->config = PERF_COUNT_HW_INSTRUCTIONS;
	}
	if (spec->events == EVENTS_HYBRID)
		attr->config = (uint64_t)(event ? PMU_CPU_ATOM : PMU_CPU) << 32;
	if (event == 0 || spec->events != EVENTS_GROUP) {
		attr->freq = attr->disabled = attr->enable_on_exec = 1;
		attr->sample_freq = 4000;
	}
}

static void put_simd_request(struct buffer *out)
{
	put_zeros(out, 16); /* config3 and config4 */
	put_u16(out, 1);    /* words per predicate, which also turns the SIMD registers on */
	put_u16(out, WORDS_PER_VECTOR);
	put_zeros(out, 8);
	put_u32(out, (1 << PREDICATE_COUNT) - 1);
	put_zeros(out, 8);
	put_u64(out, (1 << VECTOR_COUNT) - 1);
}

void put_attribute(struct buffer *out, const struct spec *spec, unsigned event)
{
	struct perf_event_attr attr = {
		.size = attribute_size(spec),
		.sample_type = sample_type(spec),
		.read_format = PERF_FORMAT_ID,
		.inherit = spec->events != EVENTS_GROUP,
		.sample_id_all = 1,
		.exclude_guest = !regime_is_ibs(spec->regime),
	};

	choose_event(&attr, spec, event);
	if (event == 0) {
		attr.mmap = attr.mmap2 = attr.mmap_data = attr.comm = attr.comm_exec = attr.task =
			1;
		attr.build_id = spec->build_ids == BUILD_IDS_MMAP;
	}
	if (spec->events == EVENTS_GROUP)
		attr.read_format |= PERF_FORMAT_GROUP | FORMAT_LOST;
	if (spec->graph == GRAPH_DWARF) {
		attr.exclude_callchain_user = 1;
		attr.sample_regs_user = register_mask(spec);
		attr.sample_stack_user = spec->dump_size;
	}
	if (spec->graph == GRAPH_LBR)
		attr.branch_sample_type = PERF_SAMPLE_BRANCH_USER | PERF_SAMPLE_BRANCH_CALL_STACK;
	else if (spec->branches)
		attr.branch_sample_type = PERF_SAMPLE_BRANCH_ANY | PERF_SAMPLE_BRANCH_HW_INDEX;
	if (spec->interrupt_registers)
		attr.sample_regs_intr = register_mask(spec);
	put_bytes(out, &attr, ATTRIBUTE_BYTES);
	if (spec->registers == REGISTERS_EXTENDED)
		put_simd_request(out);
}

void put_event_ids(struct buffer *out, const struct spec *spec, unsigned event)
{
	for (unsigned cpu = 0; cpu < spec->cpus; cpu++)
		put_u64(out, event_id(spec, event, cpu));
}

static void put_string(struct buffer *out, const char *text)
{
	put_u32(out, (strlen(text) / NAME_ALIGN + 1) * NAME_ALIGN);
	put_text(out, text, NAME_ALIGN);
}

static void put_command_line(struct buffer *out, const struct header *header)
{
	static const char *const graphs[] = { "dwarf", "fp", "lbr" };
	const struct spec *spec = header->spec;
	const char *const words[] = {
		"/usr/bin/perf",     "record", "-e", spec->regime->event, "--call-graph",
		graphs[spec->graph], "--"
	};
	size_t count = 0;

	while (header->command[count])
		count++;
	put_u32(out, COUNT_OF(words) + count);
	for (size_t i = 0; i < COUNT_OF(words); i++)
		put_string(out, words[i]);
	for (size_t i = 0; i < count; i++)
		put_string(out, header->command[i]);
}

static void put_event_descriptions(struct buffer *out, const struct spec *spec)
{
	put_u32(out, event_count(spec));
	put_u32(out, attribute_size(spec));
	for (unsigned event = 0; event < event_count(spec); event++) {
		put_attribute(out, spec, event);
		put_u32(out, spec->cpus);
		if (spec->events == EVENTS_HYBRID)
			put_string(out, event ? "cpu_atom/cycles/P" : "cpu_core/cycles/P");
		else
			put_string(out, event ? "instructions" : spec->regime->event);
		put_event_ids(out, spec, event);
	}
}

static void put_pmu(struct buffer *out, uint32_t type, const char *name)
{
	put_u32(out, type);
	put_string(out, name);
}

static void put_pmu_mappings(struct buffer *out, const struct spec *spec)
{
	bool is_hybrid = spec->events == EVENTS_HYBRID;

	put_u32(out, 2 + is_hybrid + 2 * regime_is_ibs(spec->regime));
	put_pmu(out, PERF_TYPE_SOFTWARE, "software");
	put_pmu(out, PMU_CPU, is_hybrid ? "cpu_core" : "cpu");
	if (is_hybrid)
		put_pmu(out, PMU_CPU_ATOM, "cpu_atom");
	if (regime_is_ibs(spec->regime)) {
		put_pmu(out, PMU_IBS_FETCH, "ibs_fetch");
		put_pmu(out, PMU_IBS_OP, "ibs_op");
	}
}

static void put_capabilities(struct buffer *out, const struct cpu *cpu)
{
	put_u32(out, cpu->pmu_name ? 3 : 1);
	put_string(out, "max_precise");
	put_string(out, cpu->pmu_name ? "3" : "0");
	if (cpu->pmu_name) {
		put_string(out, "branches");
		put_string(out, "32");
		put_string(out, "pmu_name");
		put_string(out, cpu->pmu_name);
	}
}

static void put_u32s(struct buffer *out, size_t count, const uint32_t *values)
{
	put_bytes(out, values, count * sizeof(*values));
}

static void put_optional_feature(struct buffer *out, const struct header *header, unsigned feature,
				 const struct cpu *cpu)
{
	const struct spec *spec = header->spec;

	if (feature == FEATURE_BUILD_ID && spec->build_ids == BUILD_IDS_HEADER && !spec->zstd) {
		put_bytes(out, header->build_ids.data, header->build_ids.size);
	} else if (feature == FEATURE_GROUP_DESC && spec->events == EVENTS_GROUP) {
		put_u32(out, 1);
		put_string(out, "{anon_group}");
		put_u32s(out, 2, (const uint32_t[]){ 0, 2 });
	} else if (feature == FEATURE_DIR_FORMAT && spec->container == CONTAINER_DIRECTORY) {
		put_u64(out, 1);
	} else if (feature == FEATURE_COMPRESSED && spec->zstd) {
		/* Version, zstd, level, ratio, and how far one record may expand. */
		put_u32s(out, 5, (const uint32_t[]){ 0, 1, 1, 10, RING_BUFFER_BYTES });
	} else if (feature == FEATURE_CPU_PMU_CAPS && cpu != &hybrid_cpu) {
		put_capabilities(out, cpu);
	} else if (feature == FEATURE_PMU_CAPS && cpu == &hybrid_cpu) {
		put_u32(out, 2);
		put_capabilities(out, cpu);
		put_string(out, "cpu_core");
		put_capabilities(out, cpu);
		put_string(out, "cpu_atom");
	}
}

void put_feature(struct buffer *out, const struct header *header, unsigned feature)
{
	const struct spec *spec = header->spec;
	const struct cpu *cpu =
		spec->events == EVENTS_HYBRID ? &hybrid_cpu : &cpus[spec->regime->machine];
	const char *const strings[FEATURE_LIMIT] = {
		[FEATURE_HOSTNAME] = "skidsim",	      [FEATURE_OSRELEASE] = spec->regime->kernel,
		[FEATURE_VERSION] = "6.1.0",	      [FEATURE_ARCH] = "x86_64",
		[FEATURE_CPUDESC] = cpu->description, [FEATURE_CPUID] = cpu->id,
	};

	if (strings[feature])
		put_string(out, strings[feature]);
	else if (feature == FEATURE_NRCPUS)
		put_u32s(out, 2, (const uint32_t[]){ spec->cpus, spec->cpus });
	else if (feature == FEATURE_TOTAL_MEM)
		put_u64(out, 16 << 20);
	else if (feature == FEATURE_CMDLINE)
		put_command_line(out, header);
	else if (feature == FEATURE_EVENT_DESC)
		put_event_descriptions(out, spec);
	else if (feature == FEATURE_PMU_MAPPINGS)
		put_pmu_mappings(out, spec);
	else
		put_optional_feature(out, header, feature, cpu);
}

void header_add_build_id(struct header *header, const struct mapping *mapping)
{
	struct buffer entry = { 0 }, *known = &header->build_ids;

	begin_record(&entry, 0, PERF_RECORD_MISC_USER | MISC_BUILD_ID_SIZE);
	put_u32(&entry, -1); /* the host */
	put_bytes(&entry, mapping->build_id, BUILD_ID_BYTES);
	put_u32(&entry, mapping->build_id_size);
	put_text(&entry, mapping->path, NAME_ALIGN);
	end_record(&entry, 0);
	if (!known->size || !memmem(known->data, known->size, entry.data, entry.size))
		put_bytes(known, entry.data, entry.size);
	buffer_free(&entry);
}
