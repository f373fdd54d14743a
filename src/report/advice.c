/* One message for each cause, never for each sample, and each says what to do next. */
#include <errno.h>
#include <inttypes.h>
#include <stdarg.h>
#include <string.h>

#include "base/array.h"
#include "code/symbols.h"
#include "repair/parameters.h"
#include "report/location.h"
#include "report/results.h"
#include "report/text.h"

#define BINARIES_NAMED 20
#define SHORT_ID "%.12s"
/* "12 samples", with COUNT() for its arguments. */
#define SAMPLES "%" PRIu64 " sample%s"
#define COUNT(count) (count), pf_plural(count)

enum severity {
	NOTE,
	WARNING,
};

struct adviser {
	struct pf_report *report;
	const struct pf_counts *total;
	bool out_of_memory;
};

PF_PRINTF(4, 5)
static void advise(struct adviser *adviser, enum severity severity, const char *code,
		   const char *format, ...)
{
	struct pf_report *report = adviser->report;
	struct pf_advice advice = { .code = code, .is_warning = severity == WARNING };
	va_list args;

	va_start(args, format);
	if (PF_RESERVE(report->advice, report->advice_capacity, report->advice_count + 1) &&
	    vasprintf(&advice.message, format, args) >= 0)
		report->advice[report->advice_count++] = advice;
	else
		adviser->out_of_memory = true;
	va_end(args);
}

static void advise_on_container(struct adviser *adviser)
{
	const struct pf_report *report = adviser->report;
	const uint64_t *notes = report->notes;

	if (report->noted[PF_NOTE_RESCUED])
		advise(adviser, WARNING, "rescued",
		       "perf record was killed before it finished this file; its records were "
		       "rescued "
		       "(%" PRIu64
		       " bytes of a cut one dropped), but it has no build-id table: use it "
		       "with the binaries that were recorded, and stop perf with Ctrl-C next time",
		       notes[PF_NOTE_RESCUED]);
	if (report->noted[PF_NOTE_SALVAGED])
		advise(adviser, WARNING, "salvaged",
		       "the file is cut at offset %#" PRIx64
		       ", and only the records before it were "
		       "salvaged; copy it again to get the rest",
		       notes[PF_NOTE_SALVAGED]);
	if (report->noted[PF_NOTE_COMPRESSED_OUTPUT])
		advise(adviser, NOTE, "compressed_output",
		       "the output is compressed, and some builds of hotspot and samply then "
		       "show no samples and no error: for them, add --no-compress");
	if (report->noted[PF_NOTE_STRAY_BYTES])
		advise(adviser, WARNING, "stray_bytes",
		       "the pipe ends in %" PRIu64 " byte%s of no record; "
		       "if it was cut there, later samples are lost",
		       COUNT(notes[PF_NOTE_STRAY_BYTES]));
	if (report->noted[PF_NOTE_TRAILING_TEXT])
		advise(adviser, NOTE, "trailing_text",
		       "%" PRIu64 " bytes of text follow the records; to avoid that, keep perf's "
		       "stderr and the program's stdout out of the pipe",
		       notes[PF_NOTE_TRAILING_TEXT]);
	if (notes[PF_NOTE_UNPARSED])
		advise(adviser, WARNING, "unparsed_samples",
		       SAMPLES " of an unknown event or layout passed through unchecked; "
			       "a newer pebs-fixup may know it",
		       COUNT(notes[PF_NOTE_UNPARSED]));
}

static const struct pf_event_report *find_precise_event(const struct pf_report *report,
							enum pf_call_graph call_graph)
{
	for (size_t i = 0; i < report->event_count; i++) {
		const struct pf_event_report *event = &report->events[i];

		if (report->merged.events[i].samples && event->info.source != PF_SOURCE_NONE &&
		    event->info.call_graph == call_graph)
			return event;
	}
	return NULL;
}

static bool has_precise_clock(const struct pf_report *report)
{
	for (size_t i = 0; i < report->event_count; i++) {
		if (report->merged.events[i].samples && report->events[i].info.precise_ip &&
		    report->events[i].info.source == PF_SOURCE_NONE)
			return true;
	}
	return false;
}

static void advise_on_no_precise_samples(struct adviser *adviser)
{
	const struct pf_report *report = adviser->report;
	const struct pf_event_report *event;

	if (!adviser->total->samples)
		advise(adviser, WARNING, "no_samples",
		       "no samples: record for longer, or at a higher frequency (perf record -F)");
	else if (report->noted[PF_NOTE_OTHER_ARCH])
		advise(adviser, NOTE, "other_architecture",
		       "not recorded on x86-64, the only architecture that is repaired: "
		       "use the recording as it is");
	else if ((event = find_precise_event(report, PF_CALL_GRAPH_FP)) &&
		 pf_source_is_ibs(event->info.source))
		advise(adviser, WARNING, "frame_pointer_chains",
		       "%s was recorded with -g, so there are no stack dumps to repair; "
		       "on AMD its chains are those of the interrupt, and often show false "
		       "callers for the sampled function: record with -e cycles, "
		       "or with --call-graph dwarf and repair that",
		       event->name);
	else if (event)
		advise(adviser, NOTE, "frame_pointer_chains",
		       "%s was recorded with -g, so there are no stack dumps to repair; its chains "
		       "are "
		       "not affected in this way, as the kernel follows frame pointers from the "
		       "interrupt's own registers: use the recording as it is",
		       event->name);
	else if ((event = find_precise_event(report, PF_CALL_GRAPH_LBR)))
		advise(adviser, NOTE, "lbr_chains",
		       "%s was recorded with --call-graph lbr, so there are no stack dumps to "
		       "repair; "
		       "its chains are not affected in this way, as the CPU keeps them and nothing "
		       "is "
		       "unwound: use the recording as it is",
		       event->name);
	else if (!pf_report_has_user_stacks(report))
		advise(adviser, WARNING, "no_user_stacks",
		       "no user stacks: record with --call-graph dwarf");
	else if (!find_precise_event(report, PF_CALL_GRAPH_DWARF))
		advise(adviser, NOTE, "no_precise_events",
		       "no precise events%s, so these stacks are not affected: "
		       "use the recording as it is",
		       has_precise_clock(report) ? " (a software clock has no skid, even with :p)"
						 : "");
	else
		advise(adviser, NOTE, "no_user_samples",
		       "the precise samples are all in the kernel or a guest, and those are not "
		       "affected: use the recording as it is");
}

static bool is_missed(const struct pf_binary_report *used)
{
	return used->counts.unchecked || used->counts.kept_dump;
}

static void describe_cost(const struct pf_binary_counts *counts, char *ret, size_t size)
{
	if (counts->unchecked && counts->kept_dump)
		snprintf(ret, size, SAMPLES " unchecked, %" PRIu64 " not resolved",
			 COUNT(counts->unchecked), counts->kept_dump);
	else if (counts->unchecked)
		snprintf(ret, size, SAMPLES " unchecked", COUNT(counts->unchecked));
	else
		snprintf(ret, size, SAMPLES " not resolved", COUNT(counts->kept_dump));
}

static void advise_on_absent_binary(struct adviser *adviser, const struct pf_binary_info *info,
				    const char *id, const char *cost)
{
	if (strcmp(info->path, "[vdso]") == 0)
		advise(adviser, WARNING, "missing_object",
		       "the recording kernel's [vdso] not found, %s: repair on the recording host, "
		       "or give --buildid-dir a copy of its ~/.debug",
		       cost);
	else if (info->finding.download_errno)
		advise(adviser, WARNING, "missing_object",
		       "%s (build-id " SHORT_ID ") not found, and debuginfod failed (%s), %s: "
		       "check DEBUGINFOD_URLS, or try --symfs or --buildid-dir",
		       info->path, id,
		       info->finding.download_errno == ENOENT
			       ? "no server has it"
			       : strerror(info->finding.download_errno),
		       cost);
	else if (info->build_id.len)
		advise(adviser, WARNING, "missing_object",
		       "%s (build-id " SHORT_ID ") not found, %s: try --symfs, --buildid-dir or "
		       "--debuginfod",
		       info->path, id, cost);
	else
		advise(adviser, WARNING, "missing_object",
		       "%s not found, %s: give --symfs a directory that holds it", info->path,
		       cost);
}

static void advise_on_missed_binary(struct adviser *adviser, const struct pf_binary_report *used)
{
	const struct pf_binary_info *info = used->info;
	const struct pf_finding *finding = &info->finding;
	char id[PF_BUILD_ID_HEX_SIZE];
	char cost[96];

	pf_build_id_hex(&info->build_id, id);
	describe_cost(&used->counts, cost, sizeof(cost));
	switch (finding->status) {
	case PF_BINARY_UNUSED:
	case PF_BINARY_MISSING:
		advise_on_absent_binary(adviser, info, id, cost);
		break;
	case PF_BINARY_MISMATCHED:
		advise(adviser, WARNING, "mismatched_object",
		       "%s is not the recorded build (build-id mismatch: " SHORT_ID
		       ", recorded " SHORT_ID "), %s: give the recorded one with --symfs or "
		       "--buildid-dir, or record again",
		       finding->file, finding->detail[0] ? finding->detail : "none", id, cost);
		break;
	case PF_BINARY_REBUILT:
		advise(adviser, WARNING, "rebuilt_object",
		       "%s seems to have been rebuilt since the recording (%s), %s: give the "
		       "recorded build with --symfs, or record again",
		       finding->file ? finding->file : info->path, finding->detail, cost);
		break;
	case PF_BINARY_UNREADABLE:
		advise(adviser, WARNING, "unreadable_object",
		       "%s cannot be used (%s), %s: give a readable copy with --symfs", info->path,
		       finding->detail, cost);
		break;
	case PF_BINARY_VERIFIED:
	case PF_BINARY_UNVERIFIED:
		advise(adviser, WARNING, "mismatched_object",
		       "%s has no code where the recording maps it, %s: give the recorded build "
		       "with "
		       "--symfs, or record again",
		       info->path, cost);
		break;
	}
}

static void advise_on_unverified(struct adviser *adviser)
{
	const struct pf_report *report = adviser->report;
	const char *first = NULL;
	uint64_t samples = 0;
	size_t others = 0;
	char more[48] = "";

	for (size_t i = 0; i < report->used_count; i++) {
		if (report->used[i].info->finding.status != PF_BINARY_UNVERIFIED)
			continue;
		samples += report->used[i].counts.samples;
		if (first)
			others++;
		else
			first = pf_base_name(report->used[i].info->path);
	}
	if (others)
		snprintf(more, sizeof(more), " and %zu more", others);
	if (first)
		advise(adviser, NOTE, "unverified_object",
		       "%s%s (" SAMPLES ") used unverified, as the recording has no build-id to "
		       "check: record with --buildid-mmap",
		       first, more, COUNT(samples));
}

static void advise_on_binaries(struct adviser *adviser)
{
	const struct pf_report *report = adviser->report;
	const struct pf_counts *total = adviser->total;
	uint64_t cut_short = report->merged.stacks.endings[PF_AFTER][PF_END_MISSING];
	size_t missed = 0;

	for (; missed < report->used_count && is_missed(&report->used[missed]); missed++) {
		if (missed < BINARIES_NAMED)
			advise_on_missed_binary(adviser, &report->used[missed]);
	}
	if (missed > BINARIES_NAMED)
		advise(adviser, WARNING, "more_objects",
		       "%zu more binaries are not available: --json lists them all",
		       missed - BINARIES_NAMED);
	if (2 * total->reasons[PF_REASON_MISSING_OBJECT] > total->precise)
		advise(adviser, WARNING, "at_risk",
		       "this recording is at risk: precise samples often unwind wrongly, and "
		       "without "
		       "the binaries these cannot be checked; repair it on the recording host, or "
		       "record with -e cycles, which avoids the problem");
	if (!missed && cut_short)
		advise(adviser, WARNING, "stacks_cut_short",
		       "the stacks shown for " SAMPLES " stop at a binary that is not available: "
		       "try --symfs or --buildid-dir",
		       COUNT(cut_short));
	advise_on_unverified(adviser);
}

/* The reasons whose advice needs no more than a count. */
static const struct {
	enum pf_reason reason;
	enum severity severity;
	const char *text;
} reason_advice[] = {
	{ PF_REASON_JIT_CODE, NOTE,
	  "in or under JIT code, which has no CFI, left unchecked; if the runtime writes a jitdump "
	  "with unwind information, run perf inject --jit first" },
	{ PF_REASON_UNWRITABLE, NOTE,
	  "left unchecked, as no registers and dump make a reader find their stacks; "
	  "record with -e cycles to avoid the need" },
	{ PF_REASON_ALREADY_RESOLVED, NOTE,
	  "found sound and resolved by an earlier run; use the recording as it is" },
	{ PF_REASON_UNDECODABLE, NOTE,
	  "at instructions that do not decode, left unchecked; record with -e cycles to avoid the "
	  "need" },
	{ PF_REASON_MISSING_REGISTER, WARNING,
	  "left unchecked for want of a register; record without --user-regs, so that all are "
	  "kept" },
	{ PF_REASON_UNSUPPORTED_ABI, NOTE,
	  "of 32-bit tasks or in an unknown layout, left unchecked; record those with -e cycles, "
	  "which avoids the problem" },
	{ PF_REASON_HOLD_BACK_LIMIT, WARNING,
	  "left unchecked, as the pipe could not be held back until their mappings were certain; "
	  "save the stream to a file and repair that" },
	{ PF_REASON_CONTEXT_STACK, NOTE,
	  "on makecontext stacks, which rightly end where the coroutine starts; no callers were "
	  "invented, and nothing needs doing" },
	{ PF_REASON_FIXED_IBS, NOTE,
	  "from a kernel that records the stack at the IBS interrupt, which is sound but may "
	  "belong "
	  "to another function than the sampled one; --realign rebuilds it for the sampled IP" },
	{ PF_REASON_ALREADY_REPAIRED, NOTE,
	  "repaired by an earlier run; to try other options, start from the original recording" },
};

static void advise_on_broken(struct adviser *adviser)
{
	const struct pf_counts *total = adviser->total;
	const struct pf_event_report *event =
		find_precise_event(adviser->report, PF_CALL_GRAPH_DWARF);
	uint64_t unsure =
		total->reasons[PF_REASON_AMBIGUOUS] + total->reasons[PF_REASON_NO_EXPLANATION];

	if (unsure)
		advise(adviser, NOTE, "broken_samples",
		       SAMPLES " had no stack likely enough to count as repaired (%" PRIu64
			       " given a likely one, %" PRIu64
			       " cut to the certain frames, %" PRIu64
			       " left as recorded); recording with -e cycles avoids the doubt",
		       COUNT(unsure), total->guessed, total->cut,
		       unsure - total->cut - total->guessed);
	if (unsure && event && event->findings.regime == PF_REGIME_LONG_SKID &&
	    adviser->report->options.min_confidence > PF_MOST_CALIBRATED)
		advise(adviser, WARNING, "unreachable_confidence",
		       "no stack after a long skid is as sure as --min-confidence %g, so none was "
		       "repaired: ask for 0.99 or less",
		       adviser->report->options.min_confidence);
	if (total->cut)
		advise(adviser, WARNING, "biased_shares",
		       "Children shares are biased, as " SAMPLES " (%.1f%%) lost callers to a cut, "
		       "mostly in short, recursive and virtual functions: for a true profile, use "
		       "--broken=guess, which is the default",
		       COUNT(total->cut), pf_percent(total->cut, total->precise));
	if (total->stop_early * 20 > total->precise)
		advise(adviser, NOTE, "stacks_stop_early",
		       "the stacks of " SAMPLES " (%.1f%%) stop early for another cause than skid, "
		       "such as a caller without CFI, and do not count as right",
		       COUNT(total->stop_early), pf_percent(total->stop_early, total->precise));
	if (total->reasons[PF_REASON_NO_STACK] * 20 > total->precise)
		advise(adviser, WARNING, "no_stack",
		       SAMPLES
		       " came with no user stack, as when the interrupt arrives in the kernel; "
		       "record with %s-e cycles to keep them",
		       COUNT(total->reasons[PF_REASON_NO_STACK]),
		       event && !pf_source_is_ibs(event->info.source) ? "-I or with " : "");
}

static void advise_on_data_addresses(struct adviser *adviser)
{
	const struct pf_report *report = adviser->report;

	for (size_t i = 0; i < report->event_count; i++) {
		const struct pf_counts *counts = &report->merged.events[i];

		if (report->events[i].info.source != PF_SOURCE_IBS_OP ||
		    counts->with_data_address ||
		    !(counts->inferred + counts->guessed + counts->cut))
			continue;
		advise(adviser, NOTE, "no_data_addresses",
		       "%s has no data addresses, which settle many doubtful stacks: "
		       "add -d to perf record",
		       report->events[i].name);
		return;
	}
}

static void advise_on_distrust(struct adviser *adviser)
{
	const struct pf_report *report = adviser->report;
	const struct pf_function *function = report->merged.distrusted;
	struct pf_symbol symbol;

	if (!function)
		return;
	if (!report->options.symbols ||
	    !pf_symbols_find(report->options.symbols, function->object, function->start, &symbol))
		symbol.name = "a function without a name";
	advise(adviser, WARNING, "distrusted",
	       SAMPLES " left as recorded, since repairing them would take the share of a caller "
		       "(%s, for one) far from its share at the interrupts; record with -e cycles "
		       "to compare",
	       COUNT(adviser->total->reasons[PF_REASON_DISTRUSTED]), symbol.name);
}

static void advise_on_unknown_code(struct adviser *adviser)
{
	const struct pf_report *report = adviser->report;
	const struct pf_counts *total = adviser->total;
	uint64_t unmapped = total->reasons[PF_REASON_NO_MAPPING] - total->without_ip;
	const struct pf_binary_report *most = report->used;

	if (total->without_ip)
		advise(adviser, NOTE, "no_ip",
		       SAMPLES
		       " with an IP of 0, which the kernel writes at times, left unchecked; "
		       "nothing needs doing",
		       COUNT(total->without_ip));
	if (unmapped)
		advise(adviser, WARNING, "no_mapping",
		       SAMPLES " in code that the recording has no mapping for; if perf lost or "
			       "overwrote records, record with a larger buffer (perf record -m)",
		       COUNT(unmapped));
	for (size_t i = 0; i < report->used_count; i++)
		most = report->used[i].counts.no_cfi > most->counts.no_cfi ? &report->used[i]
									   : most;
	if (total->reasons[PF_REASON_NO_CFI] && report->used_count && most->counts.no_cfi) {
		char place[PF_LOCATION_SIZE];
		const struct pf_region region = { .binary = (struct pf_binary *)most->binary,
						  .object = most->info->finding.object };

		advise(adviser, NOTE, "no_cfi",
		       SAMPLES " in or under code without CFI, such as %s, left unchecked; "
			       "assembly needs .cfi directives, and compiled code "
			       "-fasynchronous-unwind-tables or its debug file",
		       COUNT(total->reasons[PF_REASON_NO_CFI]),
		       most->counts.last_no_cfi && report->options.symbols
			       ? pf_location_text(report->options.symbols, &region,
						  most->counts.last_no_cfi, false, place)
			       : pf_base_name(most->info->path));
	}
}

static void advise_on_reasons(struct adviser *adviser)
{
	const struct pf_counts *total = adviser->total;
	uint32_t size = pf_report_suggested_dump(adviser->report);

	if (size)
		advise(adviser, WARNING, "dump_too_small",
		       "the stack dump is too small to reach the root in " SAMPLES
		       " (%.1f%%), which "
		       "is not skid: record with --call-graph dwarf,%" PRIu32,
		       COUNT(total->reasons[PF_REASON_DUMP_TOO_SMALL]),
		       pf_percent(total->reasons[PF_REASON_DUMP_TOO_SMALL], total->precise), size);
	for (size_t i = 0; i < PF_ARRAY_SIZE(reason_advice); i++) {
		enum pf_reason reason = reason_advice[i].reason;

		if (total->reasons[reason])
			advise(adviser, reason_advice[i].severity, pf_reason_name(reason),
			       SAMPLES " %s", COUNT(total->reasons[reason]), reason_advice[i].text);
	}
	advise_on_unknown_code(adviser);
	advise_on_distrust(adviser);
	advise_on_broken(adviser);
	advise_on_data_addresses(adviser);
	if (total->kept_dump)
		advise(adviser, WARNING, "kept_dump",
		       "the stack dump was kept in " SAMPLES ", so the output still holds stack "
		       "memory; those need a missing binary, or CFI for the code where they stop",
		       COUNT(total->kept_dump));
}

struct pf_error *pf_report_advise(struct pf_report *report)
{
	struct adviser adviser = { .report = report, .total = &report->total };

	advise_on_container(&adviser);
	if (!report->total.precise)
		advise_on_no_precise_samples(&adviser);
	advise_on_binaries(&adviser);
	advise_on_reasons(&adviser);
	return adviser.out_of_memory ? pf_error_no_memory() : NULL;
}
