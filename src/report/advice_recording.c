/* Advice on the file as a whole. */
#include "report/adviser.h"
#include "report/cure.h"

#define SOUND_PERCENT 97

static void advise_on_container(struct pf_adviser *adviser)
{
	const struct pf_report *report = adviser->report;
	const uint64_t *notes = report->notes;
	double lost_percent =
		pf_percent(notes[PF_NOTE_LOST], notes[PF_NOTE_LOST] + adviser->total->samples);

	if (report->noted[PF_NOTE_RESCUED])
		pf_advise(adviser, WARNING, "rescued",
			  "perf record was killed before it finished this file; its records were "
			  "rescued (%" PRIu64
			  " bytes of a cut one dropped), but it has no build-id table: use it with "
			  "the binaries that were recorded, and stop perf with Ctrl-C next time",
			  notes[PF_NOTE_RESCUED]);
	if (report->noted[PF_NOTE_SALVAGED])
		pf_advise(adviser, WARNING, "salvaged",
			  "the file is cut at offset %#" PRIx64
			  ", and only the records before it were salvaged; copy it again to get "
			  "the rest",
			  notes[PF_NOTE_SALVAGED]);
	if (report->noted[PF_NOTE_COMPRESSED_OUTPUT])
		pf_advise(adviser, NOTE, "compressed_output",
			  "the output is compressed, and some builds of hotspot and samply then "
			  "show no samples and no error: for them, add --no-compress");
	if (report->noted[PF_NOTE_STRAY_BYTES])
		pf_advise(adviser, WARNING, "stray_bytes",
			  "the pipe ends in %" PRIu64
			  " byte%s of no record; if it was cut there, later samples are lost",
			  COUNT(notes[PF_NOTE_STRAY_BYTES]));
	if (report->noted[PF_NOTE_TRAILING_TEXT])
		pf_advise(adviser, NOTE, "trailing_text",
			  "%" PRIu64 " bytes of text follow the records; to avoid that, keep "
			  "perf's stderr and the program's stdout out of the pipe",
			  notes[PF_NOTE_TRAILING_TEXT]);
	if (notes[PF_NOTE_LOST])
		pf_advise(adviser, lost_percent >= 1 ? WARNING : NOTE, "lost_samples",
			  SAMPLES " (%.1f%%) lost while recording, so busy moments may count for "
				  "too little: record with a larger buffer (-m) or less often (-F)",
			  COUNT(notes[PF_NOTE_LOST]), lost_percent);
	if (notes[PF_NOTE_UNPARSED])
		pf_advise(adviser, WARNING, "unparsed_samples",
			  SAMPLES " of an unknown event or layout passed through unchecked; a "
				  "newer pebs-fixup may know it",
			  COUNT(notes[PF_NOTE_UNPARSED]));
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

static bool is_sound(const struct pf_report *report)
{
	return pf_diagnosis_whole(&report->merged.diagnosis) >= SOUND_PERCENT &&
	       !report->total.resolved && !pf_report_needs_auto(report) &&
	       !pf_report_max_stack(report);
}

static void advise_on_no_precise_samples(struct pf_adviser *adviser)
{
	const struct pf_report *report = adviser->report;
	const char *conclusion = is_sound(report) ? ": use the recording as it is" : "";
	const struct pf_event_report *event;

	if (!adviser->total->samples)
		pf_advise(
			adviser, WARNING, "no_samples",
			"no samples: record for longer, or at a higher frequency (perf record -F)");
	else if (report->noted[PF_NOTE_OTHER_ARCH])
		pf_advise(adviser, NOTE, "other_architecture",
			  "not recorded on x86-64, the only architecture that is repaired, so its "
			  "stacks are neither checked nor changed");
	else if ((event = pf_report_precise_event(report, PF_CALL_GRAPH_FP)) &&
		 event->info.source == PF_SOURCE_IBS_FETCH)
		pf_advise(adviser, WARNING, "frame_pointer_chains",
			  "the chains of %s are those of the interrupt, and are not mended, as its "
			  "instructions may never have run: record with --call-graph dwarf",
			  event->name);
	else if ((event = pf_report_precise_event(report, PF_CALL_GRAPH_LBR)))
		pf_advise(adviser, NOTE, "lbr_chains",
			  "%s was recorded with --call-graph lbr, so there are no stack dumps to "
			  "repair; its chains are not affected in this way, as the CPU keeps them "
			  "and nothing is unwound: use the recording as it is",
			  event->name);
	else if (!pf_report_has_user_stacks(report))
		pf_advise(adviser, WARNING, "no_user_stacks",
			  "no user stacks: record with --call-graph dwarf");
	else if (!pf_report_precise_event(report, PF_CALL_GRAPH_DWARF))
		pf_advise(adviser, NOTE, "no_precise_events",
			  "no precise events%s, so these stacks are not affected by skid%s",
			  has_precise_clock(report)
				  ? " (a software clock has no skid, even with :p)"
				  : "",
			  conclusion);
	else
		pf_advise(adviser, NOTE, "no_user_samples",
			  "the precise samples are all in the kernel or a guest, and those are not "
			  "affected by skid%s",
			  conclusion);
}

void pf_advise_on_recording(struct pf_adviser *adviser)
{
	advise_on_container(adviser);
	if (!adviser->total->precise)
		advise_on_no_precise_samples(adviser);
}
