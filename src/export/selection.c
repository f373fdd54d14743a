#include "export/selection.h"

#include <string.h>

#define MODIFIERS "ukhIGHpPSDWebR"

size_t pf_event_stem(const char *name, const char **ret)
{
	const char *slash = strchr(name, '/');
	const char *colon = strrchr(name, ':');
	size_t first_term = slash ? strcspn(slash + 1, ",/=") : 0;

	*ret = name;
	if (slash && first_term && slash[1 + first_term] != '=') {
		*ret = slash + 1;
		return first_term;
	}
	/* A PMU with no terms, or an event with some; raw terms are all that tells such events
	 * apart. */
	if (slash)
		return !first_term || !strstr(slash, "event=") ? (size_t)(slash - name)
							       : strlen(name);
	return colon && !colon[1 + strspn(colon + 1, MODIFIERS)] ? (size_t)(colon - name)
								 : strlen(name);
}

static bool have_one_stem(const char *a, const char *b)
{
	size_t len = pf_event_stem(a, &a);

	return len == pf_event_stem(b, &b) && memcmp(a, b, len) == 0;
}

bool pf_selection_has(const struct pf_selection *selection, uint32_t event)
{
	const char *name = selection->report->events[event].name;

	if (!selection->report->merged.events[event].samples || !selection->event)
		return selection->report->merged.events[event].samples;
	return selection->is_exact ? strcmp(name, selection->event) == 0
				   : have_one_stem(name, selection->event);
}

const char *pf_selection_main_event(const struct pf_selection *selection)
{
	const struct pf_report *report = selection->report;
	const char *name = NULL;
	uint64_t most = 0;

	for (uint32_t i = 0; i < report->event_count; i++) {
		uint64_t rank = (uint64_t)(report->events[i].info.source != PF_SOURCE_NONE) << 63 |
				report->merged.events[i].samples;

		if (pf_selection_has(selection, i) && rank > most) {
			most = rank;
			name = report->events[i].name;
		}
	}
	return name;
}

static double period_unit(const struct pf_profile *profile)
{
	const struct pf_profile_row *row;
	struct pf_profile_row all = { 0 };
	double unit = 1;

	for (size_t at = 0; (row = pf_memo_next(&profile->rows, &at));) {
		all.period_halves[0] += row->period_halves[0];
		all.period_halves[1] += row->period_halves[1];
	}
	while (pf_row_period(&all) / unit > 0x1p53)
		unit *= 2;
	return unit;
}

struct pf_error *pf_select(const struct pf_report *report, const char *event,
			   struct pf_selection *ret)
{
	char names[512] = "";
	size_t len = 0;

	*ret = (struct pf_selection){ report, event, .is_exact = true,
				      .period_unit = period_unit(&report->profile) };
	if (!event || pf_selection_main_event(ret))
		return NULL;
	ret->is_exact = false;
	if (pf_selection_main_event(ret))
		return NULL;
	for (size_t i = 0; i < report->event_count && len < sizeof(names); i++)
		if (report->merged.events[i].samples)
			len += (size_t)snprintf(names + len, sizeof(names) - len, "%s%s",
						len ? ", " : "", report->events[i].name);
	return pf_error_new(PF_ERR_USAGE, "no samples are of --event %s; there are those of: %s",
			    event, len ? names : "no event");
}

void pf_selection_weigh_by_period(struct pf_selection *selection)
{
	selection->is_by_period = true;
	if (selection->event)
		return;
	selection->event = pf_selection_main_event(selection);
	selection->is_exact = false;
}

bool pf_report_has_several_events(const struct pf_report *report)
{
	const char *first = pf_selection_main_event(&(struct pf_selection){ .report = report });

	for (size_t i = 0; first && i < report->event_count; i++)
		if (report->merged.events[i].samples &&
		    !have_one_stem(report->events[i].name, first))
			return true;
	return false;
}
