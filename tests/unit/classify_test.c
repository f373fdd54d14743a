#include "run/classify.h"

#include "support.h"

#define ALDER_LAKE "GenuineIntel,6,151,2"
#define COMET_LAKE "GenuineIntel,6,165,2"
#define ZEN "AuthenticAMD,25,33,0"
#define X86_64_MASK 0xff0fff
#define DYNAMIC_TYPE 11

static const struct {
	const char *name;
	const char *arch;
	const char *cpu;
	const char *release;
	const char *pmu; /* of DYNAMIC_TYPE */
	uint32_t type;
	unsigned precise;
	uint64_t mask;
	enum pf_source source;
	bool intr;
	bool from_record;
} cases[] = {
#define CASE(name_, arch_, cpu_, precise_, source_, ...)                                           \
	{                                                                                          \
		.name = name_, .arch = arch_, .cpu = cpu_, .precise = precise_,                    \
		.source = PF_SOURCE_##source_, __VA_ARGS__                                         \
	}
	CASE("not precise", "x86_64", ALDER_LAKE, 0, NONE),
	CASE("precise 1", "x86_64", ALDER_LAKE, 1, PEBS_NEXT_IP),
	CASE("an old kernel", "x86_64", ALDER_LAKE, 3, PEBS, .release = "6.6.10-arch1-1"),
	CASE("a new kernel", "x86_64", ALDER_LAKE, 3, PEBS, .release = "6.15.0",
	     .from_record = true),
	CASE("a backport", "x86_64", ALDER_LAKE, 2, PEBS, .release = "6.12.25",
	     .from_record = true),
	CASE("Debian's 6.1", "x86_64", ALDER_LAKE, 2, PEBS, .release = "6.1.0-140-amd64"),
	CASE("a new kernel, an old core", "x86_64", COMET_LAKE, 3, PEBS, .release = "7.0"),
	CASE("with -I", "x86_64", COMET_LAKE, 2, PEBS, .intr = true, .from_record = true),
	CASE("an efficiency core", "x86_64", ALDER_LAKE, 2, PEBS, .type = DYNAMIC_TYPE,
	     .pmu = "cpu_atom"),
	CASE("a uprobe", "x86_64", ALDER_LAKE, 2, NONE, .type = DYNAMIC_TYPE, .pmu = "uprobe"),
	CASE("a software clock", "x86_64", ALDER_LAKE, 3, NONE, .type = PERF_TYPE_SOFTWARE),
	CASE("a tracepoint", "x86_64", ZEN, 3, NONE, .type = PERF_TYPE_TRACEPOINT),
	CASE("forwarded", "x86_64", ZEN, 1, IBS_OP),
	CASE("AMD, not precise", "x86_64", ZEN, 0, NONE),
	CASE("ibs_op", "x86_64", ZEN, 0, IBS_OP, .type = DYNAMIC_TYPE, .pmu = "ibs_op"),
	CASE("ibs_fetch", "x86_64", ZEN, 0, IBS_FETCH, .type = DYNAMIC_TYPE, .pmu = "ibs_fetch"),
	CASE("32-bit x86", "i686", COMET_LAKE, 2, NONE),
	CASE("arm64", "aarch64", "0x00000000410fd0c0", 3, NONE),
	CASE("no features", NULL, NULL, 3, UNKNOWN_VENDOR),
	CASE("no features, few registers", NULL, NULL, 3, UNKNOWN_VENDOR, .mask = 0x180),
	CASE("no features, arm64's registers", NULL, NULL, 3, NONE, .mask = 0x1ffffffff),
	CASE("no features, i386's registers", NULL, NULL, 3, NONE, .mask = 0xffff),
#undef CASE
};

static void set(struct pf_features *features, unsigned id, const char *text)
{
	if (text)
		expect_ok(pf_features_set_string(features, id, text));
}

START_TEST(classifies)
{
	struct pf_features features = { 0 };
	struct pf_event event = { 0 };
	struct {
		uint32_t count, type, len;
		char name[16];
	} mappings = { 1, DYNAMIC_TYPE, 16, "" };

	set(&features, PF_FEATURE_ARCH, cases[_i].arch);
	set(&features, PF_FEATURE_CPUID, cases[_i].cpu);
	set(&features, PF_FEATURE_OSRELEASE, cases[_i].release);
	if (cases[_i].pmu)
		memcpy(mappings.name, cases[_i].pmu, strlen(cases[_i].pmu));
	expect_ok(pf_features_set(&features, PF_FEATURE_PMU_MAPPINGS, &mappings, sizeof(mappings)));
	event.attr.type = cases[_i].type;
	event.attr.precise_ip = cases[_i].precise & 3;
	event.attr.sample_type = PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER |
				 (cases[_i].intr ? PERF_SAMPLE_REGS_INTR : 0);
	event.attr.sample_regs_user = cases[_i].mask ? cases[_i].mask : X86_64_MASK;

	struct pf_event_class class = pf_classify(&features, &event);

	ck_assert_msg(class.traits.source == cases[_i].source, "%s", cases[_i].name);
	ck_assert_msg(class.traits.regs_from_record == cases[_i].from_record, "%s", cases[_i].name);

	/* With -g the chains of any event are judged, but for those of ibs_fetch. */
	event.attr.sample_type = PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_REGS_USER;
	class = pf_classify(&features, &event);
	ck_assert_int_eq(class.info.source, cases[_i].source);
	ck_assert_int_eq(class.info.call_graph, PF_CALL_GRAPH_FP);
	ck_assert(class.traits.has_chains ==
		  (class.is_x86_64 && class.info.source != PF_SOURCE_IBS_FETCH));
	ck_assert_int_eq(class.traits.source,
			 class.traits.has_chains ? cases[_i].source : PF_SOURCE_NONE);
	pf_features_deinit(&features);
}
END_TEST

int main(void)
{
	TCase *tests = tcase_create("events");

	ADD_TABLE_TEST(tests, classifies, cases);
	return run_tests("classify", tests);
}
