#include "run/classify.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "run/registers.h"

enum vendor {
	VENDOR_UNKNOWN,
	VENDOR_INTEL,
	VENDOR_AMD,
};

static bool starts_with(const char *text, const char *start)
{
	return !strncmp(text, start, strlen(start));
}

static enum vendor find_vendor(const struct pf_features *features)
{
	const char *id = pf_features_string(features, PF_FEATURE_CPUID);
	const char *description = pf_features_string(features, PF_FEATURE_CPUDESC);

	if (starts_with(id, "GenuineIntel") || (!*id && strstr(description, "Intel")))
		return VENDOR_INTEL;
	if (starts_with(id, "AuthenticAMD") || starts_with(id, "HygonGenuine") ||
	    (!*id && strstr(description, "AMD")))
		return VENDOR_AMD;
	return VENDOR_UNKNOWN;
}

bool pf_names_other_arch(const struct pf_features *features)
{
	const char *arch = pf_features_string(features, PF_FEATURE_ARCH);

	return *arch && strcmp(arch, "x86_64") != 0 && strcmp(arch, "amd64") != 0;
}

static bool is_x86_64(const struct pf_features *features, const struct pf_event *event)
{
	if (*pf_features_string(features, PF_FEATURE_ARCH))
		return !pf_names_other_arch(features);
	return find_vendor(features) != VENDOR_UNKNOWN || pf_registers_look_x86_64(event);
}

static enum pf_source find_source(const struct pf_features *features,
				  const struct perf_event_attr *attr)
{
	bool is_generic = attr->type == PERF_TYPE_HARDWARE || attr->type == PERF_TYPE_HW_CACHE ||
			  attr->type == PERF_TYPE_RAW;

	/* Software clocks accept precise_ip, and ignore it. */
	if (!is_generic && attr->type < PERF_TYPE_MAX)
		return PF_SOURCE_NONE;

	const char *pmu = is_generic ? "" : pf_features_pmu_name(features, attr->type);

	if (!strcmp(pmu, "ibs_op"))
		return PF_SOURCE_IBS_OP;
	if (!strcmp(pmu, "ibs_fetch"))
		return PF_SOURCE_IBS_FETCH;
	if (!attr->precise_ip || (*pmu && !starts_with(pmu, "cpu")))
		return PF_SOURCE_NONE;

	enum vendor vendor = find_vendor(features);

	if (vendor == VENDOR_INTEL)
		return attr->precise_ip == 1 ? PF_SOURCE_PEBS_NEXT_IP : PF_SOURCE_PEBS;
	return vendor == VENDOR_AMD ? PF_SOURCE_IBS_OP : PF_SOURCE_UNKNOWN_VENDOR;
}

/* Reads up to `count` decimal numbers, each after one separator but the first. */
static void read_numbers(const char *text, unsigned long *ret, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		char *end;

		ret[i] = strtoul(text, &end, 10);
		text = end != text && *end ? end + 1 : "";
	}
}

/* Ice Lake, Tremont and later. */
static bool has_adaptive_pebs(const struct pf_features *features)
{
	static const char *const older_pmus[] = {
		"core2",    "nehalem",	     "westmere",	"sandybridge", "ivybridge",
		"haswell",  "broadwell",     "skylake",		"bonnell",     "silvermont",
		"goldmont", "goldmont_plus", "knights-landing",
	};
	/* From Ice Lake's number on, these still have an older core. */
	static const unsigned older_models[] = { 0x6e, 0x75, 0x7a, 0x85, 0x8e, 0x9e, 0xa5, 0xa6 };
	const unsigned ice_lake = 0x6a;
	const char *pmu = pf_features_core_capability(features, "pmu_name");
	const char *numbers = strchr(pf_features_string(features, PF_FEATURE_CPUID), ',');
	unsigned long cpu[2]; /* family and model */

	for (size_t i = 0; i < PF_ARRAY_SIZE(older_pmus); i++)
		if (!strcmp(pmu, older_pmus[i]))
			return false;
	if (*pmu || !numbers)
		return *pmu;
	read_numbers(numbers + 1, cpu, PF_ARRAY_SIZE(cpu));
	for (size_t i = 0; i < PF_ARRAY_SIZE(older_models); i++)
		if (cpu[0] == 6 && cpu[1] == older_models[i])
			return false;
	return cpu[0] > 15 || (cpu[0] == 6 && cpu[1] >= ice_lake);
}

/* Linux 6.15, and these stable releases, take the user registers from an adaptive PEBS record. */
static bool kernel_uses_record(const struct pf_features *features)
{
	static const unsigned backports[][3] = { { 6, 12, 25 }, { 6, 1, 135 }, { 5, 15, 181 } };
	unsigned long release[3];

	read_numbers(pf_features_string(features, PF_FEATURE_OSRELEASE), release,
		     PF_ARRAY_SIZE(release));
	for (size_t i = 0; i < PF_ARRAY_SIZE(backports); i++)
		if (release[0] == backports[i][0] && release[1] == backports[i][1])
			return release[2] >= backports[i][2];
	return release[0] > 6 || (release[0] == 6 && release[1] >= 15);
}

static bool has_lbr_stacks(const struct perf_event_attr *attr)
{
	return attr->sample_type & PERF_SAMPLE_BRANCH_STACK &&
	       attr->branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK;
}

static enum pf_call_graph find_call_graph(const struct pf_event *event)
{
	if (pf_event_has_dumps(event))
		return PF_CALL_GRAPH_DWARF;
	if (has_lbr_stacks(&event->attr))
		return PF_CALL_GRAPH_LBR;
	return event->attr.sample_type & PERF_SAMPLE_CALLCHAIN ? PF_CALL_GRAPH_FP
							       : PF_CALL_GRAPH_NONE;
}

struct pf_event_class pf_classify(const struct pf_features *features, const struct pf_event *event)
{
	const struct perf_event_attr *attr = &event->attr;
	struct pf_event_class class = { .is_x86_64 = is_x86_64(features, event) };
	enum pf_source source = class.is_x86_64 ? find_source(features, attr) : PF_SOURCE_NONE;

	class.info = (struct pf_event_info){
		.precise_ip = attr->precise_ip,
		.source = source,
		.call_graph = find_call_graph(event),
		.dump_size = attr->sample_stack_user,
		.is_clock = attr->type == PERF_TYPE_SOFTWARE &&
			    (attr->config == PERF_COUNT_SW_CPU_CLOCK ||
			     attr->config == PERF_COUNT_SW_TASK_CLOCK),
	};
	class.traits.has_chains = class.is_x86_64 && source != PF_SOURCE_IBS_FETCH &&
				  class.info.call_graph == PF_CALL_GRAPH_FP &&
				  !attr->exclude_callchain_user;
	if (!pf_event_has_dumps(event) && !class.traits.has_chains)
		return class;
	class.traits.source = source;
	if (source == PF_SOURCE_PEBS || source == PF_SOURCE_PEBS_NEXT_IP)
		class.traits.regs_from_record =
			attr->sample_type & PERF_SAMPLE_REGS_INTR ||
			(has_adaptive_pebs(features) && kernel_uses_record(features));
	return class;
}

void pf_describe_event(const struct pf_event *event, char *ret, size_t size)
{
	static const struct {
		uint32_t type;
		uint32_t config;
		const char *name;
	} common[] = {
		{ PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES, "cycles" },
		{ PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS, "instructions" },
		{ PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK, "cpu-clock" },
		{ PERF_TYPE_SOFTWARE, PERF_COUNT_SW_TASK_CLOCK, "task-clock" },
		{ PERF_TYPE_SOFTWARE, PERF_COUNT_SW_DUMMY, "dummy" },
	};
	const struct perf_event_attr *attr = &event->attr;

	snprintf(ret, size, "type %u, config %#llx", attr->type, (unsigned long long)attr->config);
	/* On a hybrid CPU the upper half of config names the PMU. */
	for (size_t i = 0; i < PF_ARRAY_SIZE(common); i++)
		if (attr->type == common[i].type && (uint32_t)attr->config == common[i].config)
			snprintf(ret, size, "%s", common[i].name);
}
