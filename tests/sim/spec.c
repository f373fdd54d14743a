#include "spec.h"

#include <linux/perf_event.h>
#include <stdlib.h>
#include <string.h>

#define PEBS .event = "cycles:ppp", .precise_ip = 3, .exact_ip = true
#define ONE_STEP .registers = SKID_ONE_STEP, .bytes = SKID_ONE_STEP
#define IBS .machine = MACHINE_ZEN3, .exact_ip = true, .registers = SKID_IBS, .bytes = SKID_IBS

static const struct regime regimes[] = {
	{ "intel-c", "one step; adaptive PEBS, registers from the interrupt (the default)",
	  .machine = MACHINE_ICELAKE, .kernel = "6.6.10", PEBS, ONE_STEP },
	{ "intel-d", "one step; adaptive PEBS, registers from the record",
	  .machine = MACHINE_ICELAKE, .kernel = "6.15.4", PEBS, ONE_STEP },
	{ "intel-a", "one step; Skylake", .kernel = "5.15.0", PEBS, ONE_STEP },
	{ "intel-b", "one step; Skylake with interrupt registers", .kernel = "5.15.0", PEBS,
	  ONE_STEP, .interrupt_registers = true },
	{ "intel-p1", "precise level 1: the IP is as late as the registers",
	  .machine = MACHINE_ICELAKE, .kernel = "6.6.10", .event = "cycles:p", .precise_ip = 1,
	  .ip = SKID_ONE_STEP, ONE_STEP },
	{ "long", "1 to 64 instructions under an Intel header", .machine = MACHINE_ICELAKE,
	  .kernel = "6.6.10", PEBS, .registers = SKID_LONG, .bytes = SKID_LONG },
	{ "late-bytes", "registers one step late, stack bytes 1 to 64 instructions late",
	  .machine = MACHINE_ICELAKE, .kernel = "6.15.4", PEBS, .registers = SKID_ONE_STEP,
	  .bytes = SKID_LONG },
	{ "ibs", "AMD: precise cycles forwarded to IBS", IBS, .kernel = "6.12.10",
	  .event = "cycles:pp", .precise_ip = 2 },
	{ "ibs-op", "AMD: the ibs_op event", IBS, .kernel = "6.12.10", .event = "ibs_op//",
	  .pmu = PMU_IBS_OP },
	{ "ibs-fetch", "AMD: the ibs_fetch event", IBS, .kernel = "6.12.10", .event = "ibs_fetch//",
	  .pmu = PMU_IBS_FETCH },
	{ "ibs-new", "AMD: a kernel that keeps the interrupt's IP in the user registers", IBS,
	  .kernel = "7.4.0", .event = "cycles:pp", .precise_ip = 2, .keeps_late_ip = true },
	{ "zen4", "AMD: the longer skid of Zen 4", .machine = MACHINE_ZEN4, .exact_ip = true,
	  .registers = SKID_ZEN4, .bytes = SKID_ZEN4, .kernel = "6.12.10", .event = "cycles:pp",
	  .precise_ip = 2 },
	{ "ibs-timed", "AMD: Zen 3's skid as a time, so that fast code skids further",
	  .machine = MACHINE_ZEN3, .exact_ip = true, .registers = SKID_IBS_TIMED,
	  .bytes = SKID_IBS_TIMED, .kernel = "6.12.10", .event = "cycles:pp", .precise_ip = 2 },
	{ "zen4-timed", "AMD: the same for Zen 4", .machine = MACHINE_ZEN4, .exact_ip = true,
	  .registers = SKID_ZEN4_TIMED, .bytes = SKID_ZEN4_TIMED, .kernel = "6.12.10",
	  .event = "cycles:pp", .precise_ip = 2 },
	{ "none", "not precise, so no skid", .machine = MACHINE_ICELAKE, .kernel = "6.6.10",
	  .event = "cycles" },
	{ "clock", "a software clock that claims to be precise; no skid",
	  .machine = MACHINE_ICELAKE, .kernel = "6.6.10", .event = "cpu-clock:ppp",
	  .pmu = PERF_TYPE_SOFTWARE, .precise_ip = 3 },
};

#define FIELD(name) offsetof(struct spec, name)

/* `values` is NULL for a flag, "N" for a number, or else the words to choose from. */
static const struct option {
	const char *name, *values;
	size_t field;
	const char *summary;
} options[] = {
	{ "container", "file|pipe|directory", FIELD(container), "" },
	{ "zstd", "no|81|83", FIELD(zstd), "the type of the compressed records" },
	{ "cpus", "N", FIELD(cpus), "ring buffers, drained in turn and so out of time order" },
	{ "build-ids", "header|mmap|none", FIELD(build_ids), "" },
	{ "events", "one|hybrid|mixed|group", FIELD(events), "mixed: one is not precise" },
	{ "registers", "usual|ip-sp|ip-sp-bp|extended", FIELD(registers), "R16-R31, SSP, SIMD" },
	{ "graph", "dwarf|fp|lbr", FIELD(graph), "as perf record --call-graph" },
	{ "dump", "N", FIELD(dump_size), "bytes of stack (8192)" },
	{ "samples", "N", FIELD(samples), "keep only the first N" },
	{ "intr", NULL, FIELD(interrupt_registers), "as perf record -I" },
	{ "branches", NULL, FIELD(branches), "as perf record -b" },
	{ "address", NULL, FIELD(data_address),
	  "the data address of loads and stores, as IBS has" },
	{ "raw", NULL, FIELD(raw), "the IBS registers, as perf record -R" },
	{ "kernel", NULL, FIELD(kernel_samples), "a few kernel-mode samples, and a few of size 0" },
	{ "more-fields", NULL, FIELD(more_fields),
	  "stream id, raw data, weight, physical address" },
	{ "no-truth", NULL, FIELD(no_truth), "do not write PATH.truth" },
};

static unsigned parse_value(const struct option *option, const char *value)
{
	char *end;

	if (!option->values != !value)
		die("output option %s %s", option->name,
		    value ? "takes no value" : "needs a value");
	if (!value)
		return 1;
	if (strcmp(option->values, "N") == 0) {
		unsigned long number = strtoul(value, &end, 10);

		if (*end || number == 0 || number > UINT32_MAX)
			die("%s=%s is not a positive number", option->name, value);
		return number;
	}
	const char *word = option->values;

	for (unsigned index = 0; *word; index++) {
		size_t length = strcspn(word, "|");

		if (length == strlen(value) && strncmp(word, value, length) == 0)
			return index;
		word += length + (word[length] == '|');
	}
	die("%s must be one of %s", option->name, option->values);
}

static void apply_option(struct spec *spec, char *text)
{
	const char *name = strsep(&text, "=");

	for (size_t i = 0; i < COUNT_OF(regimes); i++) {
		if (!text && strcmp(name, regimes[i].name) == 0) {
			spec->regime = &regimes[i];
			return;
		}
	}
	for (size_t i = 0; i < COUNT_OF(options); i++) {
		if (strcmp(name, options[i].name) == 0) {
			unsigned value = parse_value(&options[i], text);

			memcpy((char *)spec + options[i].field, &value, sizeof(value));
			return;
		}
	}
	die("%s is neither a regime nor an output option; see --help", name);
}

struct spec spec_parse(char *text)
{
	struct spec spec = { .regime = &regimes[0], .cpus = 1, .dump_size = 8192 };

	spec.path = strsep(&text, ",");
	while (text)
		apply_option(&spec, strsep(&text, ","));
	spec.interrupt_registers |= spec.regime->interrupt_registers;
	if (spec.dump_size % 8 || spec.dump_size > LARGEST_DUMP)
		die("the dump size must be a multiple of 8, at most %d", LARGEST_DUMP);
	if (regime_is_ibs(spec.regime) && (spec.branches || spec.events == EVENTS_HYBRID))
		die("IBS has neither branch stacks nor hybrid CPUs");
	return spec;
}

void spec_print_help(FILE *out)
{
	fputs("\nRegimes:\n", out);
	for (size_t i = 0; i < COUNT_OF(regimes); i++)
		fprintf(out, "  %-12s%s\n", regimes[i].name, regimes[i].summary);
	fputs("\nOutput options (the first word of a choice is its default):\n", out);
	for (size_t i = 0; i < COUNT_OF(options); i++) {
		const char *values = options[i].values;
		int width = fprintf(out, "  %s%s%s", options[i].name, values ? "=" : "",
				    values ? values : "");

		fprintf(out, "%*s%s\n", width < 32 ? 34 - width : 2, "", options[i].summary);
	}
}
