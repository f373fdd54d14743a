#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <string.h>

#include "perfdata/original.h"
#include "report/cure.h"
#include "report/outcome.h"
#include "report/results.h"
#include "report/text.h"

const char *pf_skid_text(const struct pf_event_report *event, char ret[PF_SKID_TEXT_SIZE])
{
	static const char *const sources[] = {
		[PF_SOURCE_NONE] = "not PEBS or IBS",	 [PF_SOURCE_PEBS] = "Intel PEBS",
		[PF_SOURCE_PEBS_NEXT_IP] = "Intel PEBS", [PF_SOURCE_IBS_OP] = "AMD IBS",
		[PF_SOURCE_IBS_FETCH] = "AMD IBS fetch", [PF_SOURCE_UNKNOWN_VENDOR] = "precise",
	};
	static const char *const regimes[] = {
		[PF_REGIME_NONE] = "",
		[PF_REGIME_ONE_STEP] = ", one step of skid",
		[PF_REGIME_LATE_STACK] = ", one step of skid, and the dump read later still",
		[PF_REGIME_LONG_SKID] = ", long skid",
		[PF_REGIME_FIXED_IBS] = ", with the interrupt's own IP in the registers",
		[PF_REGIME_LATE_CHAIN] = ", with the interrupt's chain of frame pointers",
	};
	int len = snprintf(ret, PF_SKID_TEXT_SIZE, "%s%s", sources[event->info.source],
			   regimes[event->findings.regime]);

	if (event->findings.regime >= PF_REGIME_LONG_SKID && event->findings.mean_skid > 1)
		snprintf(ret + len, PF_SKID_TEXT_SIZE - (size_t)len,
			 "%s of about %.0f instructions",
			 event->findings.regime == PF_REGIME_LONG_SKID ? "" : ", skid",
			 event->findings.mean_skid);
	return ret;
}

static void print_names(const struct pf_outcome *outcome, FILE *out)
{
	fputs(PF_PROGRAM ": ", out);
	pf_text_write(out, outcome->input, PF_TEXT_PLAIN);
	if (outcome->is_in_place) {
		fputs(outcome->output
			      ? " (replaced; the original is beside it, as " PF_ORIGINAL_SUFFIX ")"
			      : " (left as it is)",
		      out);
	} else {
		fputs(outcome->output ? " -> " : " (dry run)", out);
		pf_text_write(out, outcome->output ? outcome->output : "", PF_TEXT_PLAIN);
	}
	fputs(": ", out);
}

/* Largest first. */
static void print_reasons(const struct pf_sample_counts *counts, FILE *out)
{
	bool done[PF_REASON_COUNT] = { false };

	fputs("  reasons:\n", out);
	for (;;) {
		enum pf_reason best = PF_REASON_COUNT;
		uint64_t most = 0;

		for (enum pf_reason reason = 0; reason < PF_REASON_COUNT; reason++) {
			if (!done[reason] && counts->reasons[reason] > most) {
				best = reason;
				most = counts->reasons[reason];
			}
		}
		if (!most)
			return;
		done[best] = true;
		fprintf(out, "  %8" PRIu64 "  %s: %s\n", most, pf_reason_name(best),
			pf_reason_meaning(best));
	}
}

PF_PRINTF(5, 6)
static void print_row(const struct pf_sample_counts *total, FILE *out, const char *name,
		      uint64_t count, const char *format, ...)
{
	va_list args;

	if (!count)
		return;
	fprintf(out, "  %-10s  %*" PRIu64 " %5.1f%%   ", name,
		snprintf(NULL, 0, "%" PRIu64, total->precise), count,
		pf_percent(count, total->precise));
	va_start(args, format);
	vfprintf(out, format, args);
	va_end(args);
	fputc('\n', out);
}

static uint64_t unguessed(const struct pf_sample_counts *counts)
{
	return pf_sample_counts_verdict(counts, PF_BROKEN) - pf_sample_counts_guesses(counts);
}

static void print_verdicts(const struct pf_sample_counts *total, FILE *out)
{
	uint64_t repaired = pf_sample_counts_verdict(total, PF_REPAIRED);
	char confidence[32] = "";

	if (total->inferred)
		snprintf(confidence, sizeof(confidence), " (mean confidence %.3f)",
			 pf_sample_counts_mean_confidence(total));
	print_row(total, out, "consistent", pf_sample_counts_verdict(total, PF_CONSISTENT),
		  "unwind properly as they are");
	print_row(total, out, "repaired", repaired, "%" PRIu64 " deduced, %" PRIu64 " inferred%s",
		  repaired - total->inferred, total->inferred, confidence);
	print_row(total, out, "guessed", pf_sample_counts_guesses(total),
		  "have a likely stack; %.0f%% of these are expected to be right",
		  pf_sample_counts_guesses_right(total));
	print_row(total, out, "broken", unguessed(total),
		  "have a stack that is wrong, cut, doubtful or absent");
	print_row(total, out, "unchecked", pf_sample_counts_verdict(total, PF_UNCHECKED),
		  "could not be judged, and are as recorded");
}

static void print_events(const struct pf_report *report, bool verbose, FILE *out)
{
	for (size_t i = 0; i < report->event_count; i++) {
		const struct pf_sample_counts *counts = &report->merged.events[i];
		char skid[PF_SKID_TEXT_SIZE];

		if (counts->precise || (verbose && counts->samples))
			pf_print_line(out, "  %s: %" PRIu64 " sample%s, %s", report->events[i].name,
				      counts->samples, pf_plural(counts->samples),
				      pf_skid_text(&report->events[i], skid));
	}
}

static void print_resolution(const struct pf_report *report, FILE *out)
{
	uint64_t replaced = report->total.resolved + report->total.lost_dump;
	char before[PF_SIZE_TEXT_SIZE];
	char after[PF_SIZE_TEXT_SIZE];

	fprintf(out, "  resolved: %" PRIu64 " dump%s replaced by callchains, %" PRIu64 " kept",
		replaced, pf_plural(replaced), report->total.with_dump - replaced);
	if (report->output_bytes)
		fprintf(out, "; %s -> %s", pf_size_text((double)report->input_bytes, before),
			pf_size_text((double)report->output_bytes, after));
	fputc('\n', out);
}

static void print_verification(const struct pf_verification *found, FILE *out)
{
	fprintf(out,
		"  verify: of %" PRIu64 " stacks, libunwind finds %" PRIu64
		" complete before (%.1f%%) and %" PRIu64 " after (%.1f%%)\n",
		found->stacks, found->complete_before,
		pf_percent(found->complete_before, found->stacks), found->complete_after,
		pf_percent(found->complete_after, found->stacks));
	if (found->dump_ends_after)
		fprintf(out,
			"  verify: %" PRIu64 " more reach the end of the dump before, and %" PRIu64
			" after\n",
			found->dump_ends_before, found->dump_ends_after);
	if (found->unreadable)
		fprintf(out, "  verify: stopped by code that libunwind cannot read: %" PRIu64 "\n",
			found->unreadable);
	fprintf(out,
		"  verify: repairs: %" PRIu64 " agree, %" PRIu64 " disagree, %" PRIu64
		" unverifiable\n",
		found->agreed, found->disagreed, found->unverifiable);
}

static void print_binaries(const struct pf_report *report, FILE *out)
{
	if (report->used_count)
		fputs("  binaries, with the precise samples in each:\n", out);
	for (size_t i = 0; i < report->used_count; i++) {
		const struct pf_binary_info *info = report->used[i].info;
		const char *file = info->finding.file;
		bool moved = file && strcmp(file, info->path) != 0;

		pf_print_line(out, "  %8" PRIu64 "  %-10s  %s%s%s", report->used[i].counts.samples,
			      pf_binary_status_name(info->finding.status), info->path,
			      moved ? ", at " : "", moved ? file : "");
	}
}

/* Of the difference between two recordings' shares, in points. */
static double sampling_noise(double percent, uint64_t samples)
{
	return 1.96 * sqrt(2 * percent * (100 - percent) / (double)samples);
}

/* A range is rounded outwards. */
static void print_top(const struct pf_report *report, FILE *out)
{
	pf_print_line(out, "  Children shares of %s, in percent:", report->top.event);
	fputs("    before  after   true share    function\n", out);
	for (const struct pf_share *one = report->top.shares;
	     one < report->top.shares + report->top.count; one++)
		pf_print_line(out, "    %6.1f %6.1f  %5.1f to %5.1f  %.200s%s%s%s", one->before,
			      one->after, floor(10 * one->low) / 10, ceil(10 * one->high) / 10,
			      one->name, one->binary ? " (" : "",
			      one->binary ? pf_base_name(pf_binary_info(one->binary)->path) : "",
			      one->binary ? ")" : "");
	fprintf(out,
		"    A range is the doubt about this recording. Another of as many samples would "
		"differ\n"
		"    by up to %.1f points more at a share of 50%%, and %.1f at 10%% (19 times in "
		"20).\n",
		sampling_noise(50, report->top.samples), sampling_noise(10, report->top.samples));
}

static void print_expected(const struct pf_sample_counts *counts, const char *then, FILE *out)
{
	if (counts->precise)
		fprintf(out, "expected right: %.1f%% of stacks before, %.1f%% after%s",
			pf_sample_counts_expected_right(counts, PF_BEFORE),
			pf_sample_counts_expected_right(counts, PF_AFTER), then);
}

void pf_outcome_print_summary(const struct pf_outcome *outcome, bool verbose, FILE *out)
{
	const struct pf_report *report = outcome->report;
	const struct pf_sample_counts *total = &report->total;

	print_names(outcome, out);
	print_expected(total, "\n  ", out);
	fprintf(out, "%" PRIu64 " sample%s, %" PRIu64 " %s\n", total->samples,
		pf_plural(total->samples), total->precise,
		total->chains ? "with a user stack to judge" : "precise in user mode");
	if (total->precise)
		print_verdicts(total, out);
	print_events(report, verbose, out);
	if (total->resolved || total->kept_dump || total->lost_dump)
		print_resolution(report, out);
	if (total->completed)
		fprintf(out,
			"  completed: %" PRIu64 " stack%s got frames past their dump, %" PRIu64
			" of them some that were inferred from the code\n",
			total->completed, pf_plural(total->completed), total->with_inferred_frames);
	if (report->merged.diagnosis.stacks)
		fprintf(out, "  whole: %.1f%% of stacks reach their root in perf%s\n",
			pf_diagnosis_whole(&report->merged.diagnosis),
			pf_report_max_stack(report) ? ", given --max-stack" : "");
	if (report->options.verify)
		print_verification(&report->merged.verification, out);
	if (report->top.count)
		print_top(report, out);
	if (verbose && total->precise)
		print_reasons(total, out);
	if (verbose) {
		print_binaries(report, out);
		pf_sites_print(&report->merged.sites, report->options.symbols, out);
	}
	for (size_t i = 0; i < report->advice_count; i++)
		pf_print_line(out, "  %s: %s", report->advice[i].is_warning ? "warning" : "note",
			      report->advice[i].message);
}

static void print_counts(const struct pf_sample_counts *counts, FILE *out)
{
	print_expected(counts, "; ", out);
	fprintf(out, "%" PRIu64 " sample%s, %" PRIu64 " %s", counts->samples,
		pf_plural(counts->samples), counts->precise, counts->chains ? "judged" : "precise");
	if (counts->precise)
		fprintf(out,
			": %" PRIu64 " consistent, %" PRIu64 " repaired, %" PRIu64
			" guessed, %" PRIu64 " broken, %" PRIu64 " unchecked",
			pf_sample_counts_verdict(counts, PF_CONSISTENT),
			pf_sample_counts_verdict(counts, PF_REPAIRED),
			pf_sample_counts_guesses(counts), unguessed(counts),
			pf_sample_counts_verdict(counts, PF_UNCHECKED));
}

static bool repeats_earlier_code(const struct pf_report *report, size_t index)
{
	for (size_t i = 0; i < index; i++) {
		if (strcmp(report->advice[i].code, report->advice[index].code) == 0)
			return true;
	}
	return false;
}

void pf_outcome_print_line(const struct pf_outcome *outcome, FILE *out)
{
	const struct pf_report *report = outcome->report;
	bool warned = false;

	print_names(outcome, out);
	print_counts(&report->total, out);
	if (report->merged.diagnosis.stacks)
		fprintf(out, "; %.1f%% whole", pf_diagnosis_whole(&report->merged.diagnosis));
	if (report->options.verify)
		fprintf(out, "; libunwind completes %" PRIu64 " before, %" PRIu64 " after",
			report->merged.verification.complete_before,
			report->merged.verification.complete_after);
	for (size_t i = 0; i < report->advice_count; i++) {
		if (!report->advice[i].is_warning || repeats_earlier_code(report, i))
			continue;
		fprintf(out, "%s%s", warned ? ", " : " (warning: ", report->advice[i].code);
		warned = true;
	}
	fputs(warned ? "; -v says more)\n" : "\n", out);
}

void pf_print_total(const char *files, const struct pf_sample_counts *total, FILE *out)
{
	fprintf(out, PF_PROGRAM ": total: %s; ", files);
	print_counts(total, out);
	fputc('\n', out);
}

void pf_print_error(const struct pf_error *error, FILE *out)
{
	char offset[64] = "";

	if (error->file_off != PF_NO_OFFSET)
		snprintf(offset, sizeof(offset),
			 "at offset %" PRIu64 " (0x%" PRIx64 "): ", error->file_off,
			 error->file_off);
	pf_print_line(out, PF_PROGRAM ": %s%s%s%s", error->path ? error->path : "",
		      error->path ? ": " : "", offset, error->message);
}
