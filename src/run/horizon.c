#include "run/horizon.h"

#include "base/array.h"
#include "perfdata/sideband.h"

void pf_horizon_advance(struct pf_horizon *horizon, const struct pf_events *events,
			const struct pf_record *record)
{
	/* With --overwrite, perf writes the mappings of running processes last of all. */
	if (record->type == PF_RECORD_FINISHED_ROUND && !events->any_overwrites) {
		horizon->certain = PF_MAX(horizon->certain, horizon->last_round);
		horizon->last_round = horizon->youngest;
	}
	if (!record->when || (!record->event && !pf_is_sideband(record->type)))
		return;
	horizon->seen_disorder |= record->when < horizon->youngest;
	horizon->youngest = PF_MAX(horizon->youngest, record->when);
	if (!pf_events_have_timestamps(events))
		horizon->certain = horizon->youngest;
}
