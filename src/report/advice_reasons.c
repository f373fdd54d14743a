/* Advice on what the samples were found to be. */
#include "base/array.h"
#include "code/symbols.h"
#include "report/adviser.h"
#include "report/location.h"

#define USUAL_MOST_CONFIDENCE 0.99

/* The reasons whose advice needs no more than a count. */
static const struct {
	enum pf_reason reason;
	enum pf_severity severity;
	const char *text;
	bool is_for_skid; /* with dumps, only skid makes it matter */
} reason_advice[] = {
	{ PF_REASON_JIT_CODE, NOTE, "in or under JIT code, which has no CFI, left unchecked",
	  true },
	{ PF_REASON_UNWRITABLE, NOTE,
	  "left unchecked, as no registers and dump make a reader find their stacks", true },
	{ PF_REASON_ALREADY_RESOLVED, NOTE,
	  "found sound and resolved by an earlier run; nothing needs doing", false },
	{ PF_REASON_UNDECODABLE, NOTE, "at instructions that do not decode, left unchecked", true },
	{ PF_REASON_MISSING_REGISTER, WARNING,
	  "left unchecked for want of a register; record without --user-regs, so that all are "
	  "kept",
	  false },
	{ PF_REASON_UNSUPPORTED_ABI, NOTE,
	  "of 32-bit tasks or in an unknown layout, left unchecked; record those with -e cycles, "
	  "which avoids the problem",
	  false },
	{ PF_REASON_HOLD_BACK_LIMIT, WARNING,
	  "left unchecked, as the pipe could not be held back until their mappings were certain; "
	  "save the stream to a file and repair that",
	  false },
	{ PF_REASON_CONTEXT_STACK, NOTE,
	  "on the stacks of coroutines (makecontext, Boost), which rightly end where those start; "
	  "no callers were invented, and nothing needs doing",
	  false },
	{ PF_REASON_ALREADY_REPAIRED, NOTE,
	  "repaired by an earlier run; to try other options, start from the original recording",
	  false },
};

static void advise_on_broken(struct pf_adviser *adviser)
{
	const struct pf_sample_counts *total = adviser->total;
	const struct pf_event_report *event =
		pf_report_precise_event(adviser->report, PF_CALL_GRAPH_DWARF);
	uint64_t unsure =
		total->reasons[PF_REASON_AMBIGUOUS] + total->reasons[PF_REASON_NO_EXPLANATION];

	if (unsure)
		pf_advise(adviser, NOTE, "broken_samples",
			  SAMPLES
			  " fit several stacks, or none; recording with %s avoids the doubt",
			  COUNT(unsure), pf_report_safe_recording(adviser->report));
	if (total->reasons[PF_REASON_ALREADY_BROKEN] && !total->guessed_earlier)
		pf_advise(adviser, NOTE, "already_broken",
			  SAMPLES
			  " cut or left in doubt by an earlier run, or guessed without a stated "
			  "chance, counted as not right; for the true figure, start from the "
			  "original recording",
			  COUNT(total->reasons[PF_REASON_ALREADY_BROKEN]));
	if (unsure && !total->inferred &&
	    adviser->report->options.min_confidence > USUAL_MOST_CONFIDENCE)
		pf_advise(adviser, WARNING, "unreachable_confidence",
			  "no inferred stack is as sure as --min-confidence %g, so none was "
			  "repaired: ask for %g or less",
			  adviser->report->options.min_confidence, USUAL_MOST_CONFIDENCE);
	if (total->cut)
		pf_advise(adviser, WARNING, "biased_shares",
			  "Children shares are biased, as " SAMPLES
			  " (%.1f%%) lost callers to a cut, mostly in short, recursive and virtual "
			  "functions: for a true profile, use --broken=guess, which is the default",
			  COUNT(total->cut), pf_percent(total->cut, total->precise));
	if (total->stop_early * 20 > total->precise && !total->chains)
		pf_advise(adviser, NOTE, "stacks_stop_early",
			  "the stacks of " SAMPLES " (%.1f%%) stop early for another cause than "
			  "skid, and do not count as right",
			  COUNT(total->stop_early), pf_percent(total->stop_early, total->precise));
	if (total->reasons[PF_REASON_NO_STACK] * 20 > total->precise && !total->chains)
		pf_advise(adviser, WARNING, "no_stack",
			  SAMPLES " came with no user stack, as when the interrupt arrives in the "
				  "kernel; record with %s-e cycles to keep them",
			  COUNT(total->reasons[PF_REASON_NO_STACK]),
			  event && !pf_source_is_ibs(event->info.source) ? "-I or with " : "");
}

static void advise_on_data_addresses(struct pf_adviser *adviser)
{
	const struct pf_report *report = adviser->report;

	for (size_t i = 0; i < report->event_count; i++) {
		const struct pf_sample_counts *counts = &report->merged.events[i];

		if (report->events[i].info.source != PF_SOURCE_IBS_OP ||
		    report->events[i].info.call_graph != PF_CALL_GRAPH_DWARF ||
		    counts->with_data_address ||
		    !(counts->inferred + counts->guessed + counts->cut))
			continue;
		pf_advise(adviser, NOTE, "no_data_addresses",
			  "%s has no data addresses, which settle many doubtful stacks: add -d to "
			  "perf record",
			  report->events[i].name);
		return;
	}
}

static void advise_on_realigning(struct pf_adviser *adviser)
{
	const struct pf_sample_counts *total = adviser->total;
	uint64_t wrong = total->reasons[PF_REASON_WRONG_CHAIN];
	uint64_t late = total->reasons[PF_REASON_FIXED_IBS];

	if (wrong)
		pf_advise(adviser, 100 * wrong > total->chains ? WARNING : NOTE,
			  "frame_pointer_chains",
			  "at least %.1f%% of the chains of frame pointers are wrong: %.1f%% start "
			  "in another "
			  "function than the sampled one, and %.1f%% more skip a caller or hold "
			  "garbage; "
			  "--auto mends them",
			  pf_percent(wrong, total->chains),
			  pf_percent(total->start_elsewhere, total->precise),
			  pf_percent(wrong - PF_MIN(total->start_elsewhere, wrong), total->chains));
	if (late)
		pf_advise(adviser, WARNING, "fixed_ibs",
			  "the stacks of " SAMPLES " are those of the IBS interrupt, and at least "
			  "%.1f%% start in another function "
			  "than the sampled one, which so gets false callers: --auto rebuilds them "
			  "for "
			  "the sampled IP",
			  COUNT(late), pf_percent(total->start_elsewhere, total->precise));
}

static void advise_on_frame_pointers(struct pf_adviser *adviser)
{
	const struct pf_report *report = adviser->report;
	const struct pf_binary_report *most = report->used;
	uint64_t count = adviser->total->without_frame_pointers;

	for (size_t i = 0; i < report->used_count; i++)
		most = report->used[i].counts.no_frame_pointer > most->counts.no_frame_pointer
			       ? &report->used[i]
			       : most;
	if (count && report->used_count)
		pf_advise(
			adviser, 20 * count > adviser->total->precise ? WARNING : NOTE,
			"no_frame_pointer",
			"the chains of " SAMPLES
			" pass through code without frame pointers, such as %s, and lack callers "
			"there: build it with %s, or record with --call-graph dwarf",
			COUNT(count), most->info->path,
			pf_frame_pointer_option(pf_language_of_object(most->info->finding.object)));
	if (adviser->total->with_garbage)
		pf_advise(adviser, NOTE, "garbage",
			  "the chains of " SAMPLES
			  " were cut where code without frame pointers had "
			  "made garbage of them; nothing needs doing",
			  COUNT(adviser->total->with_garbage));
}

static void advise_on_distrust(struct pf_adviser *adviser)
{
	const struct pf_report *report = adviser->report;
	const struct pf_function *function = report->merged.distrusted;
	struct pf_symbol symbol;

	if (!function)
		return;
	if (!report->options.symbols ||
	    !pf_symbols_find(report->options.symbols, function->object, function->start, &symbol))
		symbol.name = "a function without a name";
	pf_advise(adviser, WARNING, "distrusted",
		  SAMPLES
		  " left as recorded, since repairing them would take the share of a caller (%s, "
		  "for one) far from its share at the interrupts; record with -e cycles to compare",
		  COUNT(adviser->total->reasons[PF_REASON_DISTRUSTED]), symbol.name);
}

static void advise_on_unknown_code(struct pf_adviser *adviser)
{
	const struct pf_report *report = adviser->report;
	const struct pf_sample_counts *total = adviser->total;
	uint64_t unmapped = total->reasons[PF_REASON_NO_MAPPING] - total->without_ip;
	const struct pf_binary_report *most = report->used;

	if (total->without_ip)
		pf_advise(adviser, NOTE, "no_ip",
			  SAMPLES " with an IP of 0, which the kernel writes at times, left "
				  "unchecked; nothing needs doing",
			  COUNT(total->without_ip));
	if (unmapped)
		pf_advise(adviser, WARNING, "no_mapping",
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

		pf_advise(adviser, NOTE, "no_cfi",
			  SAMPLES
			  " in or under code without CFI, such as %s, left unchecked; %s"
			  "assembly needs .cfi directives, and compiled code %s or its debug file",
			  COUNT(total->reasons[PF_REASON_NO_CFI]),
			  most->counts.last_no_cfi && report->options.symbols
				  ? pf_location_text(report->options.symbols, &region,
						     most->counts.last_no_cfi, false, place)
				  : pf_base_name(most->info->path),
			  report->options.resolves ? "" : "without --auto, ",
			  pf_cfi_option(pf_language_of_object(region.object)));
	}
}

void pf_advise_on_reasons(struct pf_adviser *adviser)
{
	const struct pf_sample_counts *total = adviser->total;

	for (size_t i = 0; i < PF_ARRAY_SIZE(reason_advice); i++) {
		enum pf_reason reason = reason_advice[i].reason;

		if (total->reasons[reason])
			pf_advise(adviser, reason_advice[i].severity, pf_reason_name(reason),
				  SAMPLES " %s%s", COUNT(total->reasons[reason]),
				  reason_advice[i].text,
				  reason_advice[i].is_for_skid && !total->chains
					  ? "; record with -e cycles to avoid the need"
					  : "");
	}
	advise_on_unknown_code(adviser);
	advise_on_realigning(adviser);
	advise_on_frame_pointers(adviser);
	advise_on_distrust(adviser);
	advise_on_broken(adviser);
	advise_on_data_addresses(adviser);
	if (total->kept_dump)
		pf_advise(
			adviser, WARNING, "kept_dump",
			"the stack dump was kept in " SAMPLES
			", as more callers may yet be had from it, so the output still holds stack "
			"memory: --no-dumps removes it all",
			COUNT(total->kept_dump));
	if (total->lost_dump)
		pf_advise(adviser, WARNING, "lost_dump",
			  "--no-dumps took the dump of " SAMPLES
			  " whose callers were not all found; no later run can find them",
			  COUNT(total->lost_dump));
}
