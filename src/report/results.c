#include "report/results.h"

#include "base/array.h"

/* A few stacks that stop early are normal: the dynamic loader's start-up has them. */
#define WORTH_A_WORD_PERCENT 3

bool pf_report_has_user_stacks(const struct pf_report *report)
{
	for (size_t i = 0; i < report->event_count; i++) {
		enum pf_call_graph call_graph = report->events[i].info.call_graph;

		if (report->merged.events[i].samples &&
		    (call_graph == PF_CALL_GRAPH_FP || call_graph == PF_CALL_GRAPH_LBR))
			return true;
	}
	return report->total.with_dump || report->total.with_user_chain;
}

bool pf_report_matters(const struct pf_report *report, uint64_t stacks)
{
	return stacks && stacks * 100 >= report->merged.diagnosis.stacks * WORTH_A_WORD_PERCENT;
}

uint32_t pf_report_suggested_dump(const struct pf_report *report)
{
	uint32_t recorded = 0;

	for (size_t i = 0; i < report->event_count; i++)
		if (report->merged.events[i].with_dump)
			recorded = PF_MAX(recorded, report->events[i].info.dump_size);
	return pf_report_is_stopped_by(report, PF_CAUSE_DUMP_TOO_SMALL)
		       ? pf_diagnosis_suggested_dump(&report->merged.diagnosis, recorded)
		       : 0;
}

const char *pf_report_safe_recording(const struct pf_report *report)
{
	if (!report->total.chains)
		return "-e cycles";
	return pf_report_precise_event(report, PF_CALL_GRAPH_FP) ? "-e cycles --call-graph dwarf"
								 : "--call-graph dwarf";
}

const struct pf_event_report *pf_report_precise_event(const struct pf_report *report,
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
