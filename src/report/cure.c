#include "report/cure.h"

#include <inttypes.h>

#include "report/text.h"

/* Less is no reason to run again. */
#define WORTH_CURING_PERCENT 1

/* What --auto does about a cause. */
enum remedy {
	NOTHING,
	RESOLVING,
	COMPLETING,
};

static const struct {
	const char *name;
	const char *meaning;
	enum remedy remedy;
	const char *otherwise; /* if that has been tried; see also write_other_cure() */
} causes[PF_CAUSE_COUNT] = {
	[PF_CAUSE_DUMP_TOO_SMALL] = { "dump_too_small", "outgrow the stack dump", COMPLETING,
				      "record for longer, so that more samples see the outer "
				      "frames" },
	[PF_CAUSE_OTHER_STACK] = { "other_stack",
				   "go on in another stack, as under a signal handler or cgo",
				   COMPLETING,
				   "no dump holds that stack, but with perf record -g, frame "
				   "pointers lead there" },
	[PF_CAUSE_NO_CFI] = { "no_cfi", "stop in code without CFI", RESOLVING, NULL },
	[PF_CAUSE_JIT_CODE] = { "jit_code", "stop in JIT code that keeps no frame pointer", NOTHING,
				NULL },
	[PF_CAUSE_MISSING_OBJECT] = { "stacks_cut_short", "stop at a binary that is not available",
				      NOTHING, "try --symfs or --buildid-dir" },
	[PF_CAUSE_NO_MAPPING] = { "no_mapping", "are in code that the recording has no mapping for",
				  NOTHING,
				  "if perf lost or overwrote records, record with a larger buffer "
				  "(-m), or without --overwrite" },
	[PF_CAUSE_NO_FRAME_POINTER] = { "no_frame_pointer", "stop in code without frame pointers",
					NOTHING, NULL },
	[PF_CAUSE_TOO_DEEP] = { "too_deep", "have more frames than are followed", NOTHING,
				"recurse less deeply" },
	[PF_CAUSE_NO_STACK] = { "no_stack", "were not recorded at all", NOTHING, NULL },
	[PF_CAUSE_UNSUPPORTED_ABI] = { "unsupported_abi",
				       "are of 32-bit tasks, which are not followed", NOTHING,
				       "give those frame pointers, and record with -g" },
	[PF_CAUSE_BROKEN] = { "broken_stack", "lead to no caller, or were cut", NOTHING, NULL },
	[PF_CAUSE_JIT_FRAMES] = { "jit_frames", "pass through JIT code, at which perf stops",
				  .remedy = RESOLVING },
	[PF_CAUSE_EPILOGUE] = { "epilogue",
				"are in an epilogue that has popped RBP, which perf then lacks",
				.remedy = RESOLVING },
	[PF_CAUSE_MOVED_TEXT] = { "moved_text",
				  "pass through text that was moved to anonymous memory, which "
				  "perf takes for JIT code",
				  .remedy = RESOLVING },
	[PF_CAUSE_OUT_OF_REACH] = { "out_of_reach",
				    "pass through a file that perf may not find by its recorded "
				    "name",
				    .remedy = RESOLVING },
	[PF_CAUSE_MAPPED_AS_DATA] = { "mapped_as_data",
				      "pass through a file that is also mapped elsewhere, which "
				      "perf then misplaces",
				      .remedy = RESOLVING },
	[PF_CAUSE_OLD_MAPPING] = { "old_mapping",
				   "pass through a file that was mapped elsewhere before an exec, "
				   "which perf 6 then misplaces",
				   .remedy = RESOLVING },
	[PF_CAUSE_REUSED_ADDRESS] = { "reused_address",
				      "pass through a file that lies where another did, which perf "
				      "7 then confuses with it",
				      .remedy = RESOLVING },
	[PF_CAUSE_SHIFTED_CODE] = { "shifted_code",
				    "pass through a file that is not mapped as it lies on disk, as "
				    "from lld, which perf 7 and samply can misplace",
				    .remedy = RESOLVING },
	[PF_CAUSE_DEBUG_FRAME_ONLY] = { "debug_frame_only",
					"pass through code with CFI only in .debug_frame, which "
					"perf does not follow",
					.remedy = RESOLVING },
	[PF_CAUSE_NO_FRAME_INDEX] = { "no_frame_index",
				      "pass through a file without .eh_frame_hdr, which perf 6 "
				      "needs",
				      .remedy = RESOLVING },
};

static bool is_untried(const struct pf_report *report, enum pf_cause cause)
{
	if (report->options.completes || report->total.completed_earlier)
		return false;
	return causes[cause].remedy == COMPLETING ||
	       (causes[cause].remedy == RESOLVING && !report->options.resolves);
}

static void name_culprit(const struct pf_report *report, struct pf_culprit culprit,
			 struct pf_cure *cure)
{
	struct pf_symbol symbol;

	cure->object = culprit.binary ? pf_binary_info(culprit.binary)->path : NULL;
	if (culprit.object && report->options.symbols &&
	    pf_symbols_find(report->options.symbols, culprit.object, culprit.vaddr, &symbol))
		cure->function = symbol.name;
	else if (culprit.object &&
		 snprintf(cure->address, sizeof(cure->address), "%#" PRIx64, culprit.vaddr) > 0)
		cure->function = cure->address;
}

static const char *jit_cure(enum pf_language language)
{
	if (language == PF_LANGUAGE_JAVA)
		return "run java with -XX:+PreserveFramePointer";
	if (language == PF_LANGUAGE_LUAJIT)
		return "LuaJIT cannot keep one: run it with -joff, or use its own profiler (-jp)";
	return "have the runtime keep one if it can, or turn its JIT off";
}

/* The one that fits the code at fault, and the event. */
static const char *fixed_cure(const struct pf_report *report, struct pf_culprit culprit)
{
	switch (culprit.cause) {
	case PF_CAUSE_JIT_CODE:
		return jit_cure((enum pf_language)culprit.jit_language);
	case PF_CAUSE_MISSING_OBJECT:
		return culprit.binary && pf_path_is_deleted(pf_binary_info(culprit.binary)->path)
			       ? PF_DELETED_CURE
			       : causes[culprit.cause].otherwise;
	case PF_CAUSE_NO_STACK:
		return report->total.precise > report->total.chains
			       ? "record with -e cycles, which keeps them"
			       : "record without --kernel-callchains or --user-regs";
	case PF_CAUSE_BROKEN:
		return report->total.precise > report->total.chains
			       ? "record with -e cycles, which has no skid"
			       : "that code's CFI is wrong, or needs what no sample holds";
	default:
		return causes[culprit.cause].otherwise
			       ? causes[culprit.cause].otherwise
			       : "give the binaries that keep these samples from being resolved";
	}
}

static void write_other_cure(const struct pf_report *report, struct pf_culprit culprit,
			     char ret[PF_CURE_SIZE])
{
	if (culprit.cause == PF_CAUSE_NO_CFI)
		snprintf(ret, PF_CURE_SIZE, "give assembly .cfi directives, and compiled code %s",
			 pf_cfi_option(pf_language_of_object(culprit.object)));
	else if (culprit.cause == PF_CAUSE_NO_FRAME_POINTER)
		snprintf(ret, PF_CURE_SIZE, "build it with %s, or record with --call-graph dwarf",
			 pf_frame_pointer_option(pf_language_of_object(culprit.object)));
	else
		snprintf(ret, PF_CURE_SIZE, "%s", fixed_cure(report, culprit));
}

void pf_cure_of(const struct pf_report *report, enum pf_cause cause, struct pf_cure *ret)
{
	const struct pf_diagnosis *diagnosis = &report->merged.diagnosis;
	struct pf_culprit culprit = pf_diagnosis_culprit(diagnosis, cause);
	uint32_t size = cause == PF_CAUSE_DUMP_TOO_SMALL ? pf_report_suggested_dump(report) : 0;
	const char *where = report->total.with_dump ? "" : " on the original recording";

	*ret = (struct pf_cure){
		.name = causes[cause].name,
		.meaning = causes[cause].meaning,
		.share = pf_percent(diagnosis->causes[cause], diagnosis->stacks),
	};
	name_culprit(report, culprit, ret);
	if (is_untried(report, cause) && size)
		snprintf(ret->text, sizeof(ret->text),
			 "use --auto, or record with --call-graph dwarf,%u", size);
	else if (is_untried(report, cause))
		snprintf(ret->text, sizeof(ret->text), "use --auto%s", where);
	else if (size)
		snprintf(ret->text, sizeof(ret->text), "record with --call-graph dwarf,%u", size);
	else
		write_other_cure(report, culprit, ret->text);
}

bool pf_report_needs_auto(const struct pf_report *report)
{
	const struct pf_diagnosis *diagnosis = &report->merged.diagnosis;
	uint64_t curable = 0;

	for (enum pf_cause cause = 0; report->total.with_dump && cause < PF_CAUSE_COUNT; cause++)
		curable += is_untried(report, cause) ? diagnosis->causes[cause] : 0;
	return pf_percent(curable, diagnosis->stacks) >= WORTH_CURING_PERCENT ||
	       pf_sample_counts_to_realign(&report->total);
}

unsigned pf_report_max_stack(const struct pf_report *report)
{
	const struct pf_diagnosis *diagnosis = &report->merged.diagnosis;

	return pf_percent(diagnosis->deep, diagnosis->stacks) >= WORTH_CURING_PERCENT
		       ? PF_MAX_FRAMES
		       : 0;
}
