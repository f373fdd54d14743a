/* Which of a recording's events a report shows, and what each sample weighs in it. */
#ifndef PF_EXPORT_SELECTION_H
#define PF_EXPORT_SELECTION_H

#include "report/results.h"

enum pf_weight {
	PF_WEIGHT_USUAL, /* the report's own */
	PF_WEIGHT_SAMPLES,
	PF_WEIGHT_PERIOD,
};

struct pf_selection {
	const struct pf_report *report;
	const char *event; /* as the user gave it, or NULL for all */
	bool is_exact;	   /* some event has just that name */
	bool is_by_period;
	double period_unit; /* 1, unless periods are so large that their sum would not be exact */
};

static inline uint64_t pf_selection_period(const struct pf_selection *selection,
					   const struct pf_profile_row *row)
{
	return (uint64_t)(pf_row_period(row) / selection->period_unit);
}

/* An error if no event with samples has that name, whole or less its PMU and modifiers. */
struct pf_error *pf_select(const struct pf_report *report, const char *event,
			   struct pf_selection *ret);

/* Periods of different events do not add up: unless one was named, takes the main one. */
void pf_selection_weigh_by_period(struct pf_selection *selection);

/* False too for one without samples. */
bool pf_selection_has(const struct pf_selection *selection, uint32_t event);

/* Of those selected, the most sampled precise one, or else the most sampled; or NULL. */
const char *pf_selection_main_event(const struct pf_selection *selection);

/* Whether an event with samples is another than that one, and not just on another PMU. */
bool pf_report_has_several_events(const struct pf_report *report);

/* "cycles" for "cpu_core/cycles/P" and "cycles:u". Returns its length. */
size_t pf_event_stem(const char *name, const char **ret);

#endif
