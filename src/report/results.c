#include "report/results.h"

#include "base/array.h"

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

uint32_t pf_report_suggested_dump(const struct pf_report *report)
{
	uint32_t recorded = 0;

	for (size_t i = 0; i < report->event_count; i++) {
		if (report->merged.events[i].reasons[PF_REASON_DUMP_TOO_SMALL])
			recorded = PF_MAX(recorded, report->events[i].info.dump_size);
	}
	uint32_t size = pf_counts_suggested_dump(&report->total, recorded);
	return size > recorded ? size : 0;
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
