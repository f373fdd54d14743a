#include "report/cure.h"

#include <inttypes.h>

#include "report/text.h"

#define COMPLETE "--complete"
#define RESOLVE "--resolve"

static const struct {
	const char *name;
	const char *meaning;
	const char *option;
	const char *otherwise; /* once that has been tried */
} causes[PF_CAUSE_COUNT] = {
	[PF_CAUSE_DUMP_TOO_SMALL] = { "dump_too_small", "outgrow the stack dump", COMPLETE,
				      "record for longer, so that more samples see the outer "
				      "frames" },
	[PF_CAUSE_OTHER_STACK] = { "other_stack",
				   "go on in another stack, as under a signal handler", COMPLETE,
				   "record for longer, so that more samples see that stack" },
	[PF_CAUSE_NO_CFI] = { "no_cfi", "stop in code without CFI", RESOLVE,
			      "give assembly .cfi directives, and compiled code "
			      "-fasynchronous-unwind-tables" },
	[PF_CAUSE_JIT_CODE] = { "jit_code", "stop in JIT code that keeps no frame pointer", NULL,
				"have the runtime keep one (java -XX:+PreserveFramePointer), or "
				"run perf inject --jit first" },
	[PF_CAUSE_MISSING_OBJECT] = { "stacks_cut_short", "stop at a binary that is not available",
				      NULL, "try --symfs or --buildid-dir" },
	[PF_CAUSE_NO_FRAME_POINTER] = { "no_frame_pointer", "stop in code without frame pointers",
					NULL,
					"build it with -fno-omit-frame-pointer, or record with "
					"--call-graph dwarf" },
	[PF_CAUSE_TOO_DEEP] = { "too_deep", "have more frames than are followed", NULL,
				"recurse less deeply" },
	[PF_CAUSE_BROKEN] = { "broken_stack", "lead to no caller, or were cut", NULL,
			      "record with -e cycles, and check that code's CFI" },
	[PF_CAUSE_MOVED_TEXT] = { "moved_text",
				  "pass through text that was moved to anonymous memory, which "
				  "perf takes for JIT code",
				  .option = RESOLVE },
	[PF_CAUSE_MAPPED_AS_DATA] = { "mapped_as_data",
				      "pass through a file that is also mapped as data, which perf "
				      "then misplaces",
				      .option = RESOLVE },
	[PF_CAUSE_OLD_MAPPING] = { "old_mapping",
				   "pass through a file that was mapped elsewhere before an exec, "
				   "which perf 6.1 then misplaces",
				   .option = RESOLVE },
	[PF_CAUSE_DEBUG_FRAME_ONLY] = { "debug_frame_only",
					"pass through code with CFI only in .debug_frame, which "
					"perf 6.1 does not follow",
					.option = RESOLVE },
	[PF_CAUSE_NO_FRAME_INDEX] = { "no_frame_index",
				      "pass through a file without .eh_frame_hdr, which perf with "
				      "libunwind needs",
				      .option = RESOLVE },
};

static const char *untried_option(const struct pf_report *report, enum pf_cause cause)
{
	const char *option = causes[cause].option;
	bool was_tried = option && strcmp(option, COMPLETE) == 0 ? report->options.completes
								 : report->options.resolves;

	return was_tried || !report->total.with_dump ? NULL : option;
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

void pf_cure_of(const struct pf_report *report, enum pf_cause cause, struct pf_cure *ret)
{
	const struct pf_diagnosis *diagnosis = &report->merged.diagnosis;
	uint32_t size = cause == PF_CAUSE_DUMP_TOO_SMALL ? pf_report_suggested_dump(report) : 0;

	*ret = (struct pf_cure){
		.name = causes[cause].name,
		.meaning = causes[cause].meaning,
		.share = pf_percent(diagnosis->causes[cause], diagnosis->stacks),
		.option = untried_option(report, cause),
	};
	name_culprit(report, pf_diagnosis_culprit(diagnosis, cause), ret);
	if (ret->option && size)
		snprintf(ret->text, sizeof(ret->text),
			 "use %s, or record with --call-graph dwarf,%u", ret->option, size);
	else if (ret->option)
		snprintf(ret->text, sizeof(ret->text), "use %s", ret->option);
	else if (size)
		snprintf(ret->text, sizeof(ret->text), "record with --call-graph dwarf,%u", size);
	else if (causes[cause].option && !report->total.with_dump)
		snprintf(ret->text, sizeof(ret->text), "use %s on the original recording",
			 COMPLETE);
	else
		snprintf(ret->text, sizeof(ret->text), "%s",
			 causes[cause].otherwise
				 ? causes[cause].otherwise
				 : "give the binaries that keep these samples from being resolved");
}

const char *pf_report_curing_option(const struct pf_report *report)
{
	/* The causes that --complete cures come first, and it does all that --resolve does. */
	for (enum pf_cause cause = 0; cause < PF_CAUSE_COUNT; cause++)
		if (pf_report_is_stopped_by(report, cause) && untried_option(report, cause))
			return causes[cause].option;
	return NULL;
}

unsigned pf_report_max_stack(const struct pf_report *report)
{
	return pf_report_matters(report, report->merged.diagnosis.deep) ? PF_MAX_FRAMES : 0;
}
