#include "export/advice.h"

#include <math.h>

#include "report/adviser.h"

#define MISLEADING_POINTS 1.0

/* The samples in one function itself. */
struct self {
	struct pf_key key;
	const char *name;
	uint64_t samples;
	uint64_t period;
};

static bool add_up(const struct pf_selection *selection, struct pf_namer *namer,
		   struct pf_memo *selves, struct self *total)
{
	const struct pf_profile_row *row;

	for (size_t at = 0; (row = pf_memo_next(&selection->report->profile.rows, &at));) {
		if (!pf_selection_has(selection, row->event))
			continue;

		const struct pf_frame_names *names =
			pf_namer_name(namer, row->stacks[PF_AFTER]->leaf, false);
		const char *name = names ? names->lines[0].function : NULL;
		struct self *self =
			name ? pf_memo_need(selves, &(struct self){ PF_KEY(name, 0), .name = name },
					    sizeof(*self))
			     : NULL;

		if (!self)
			return false;
		self->samples += row->samples;
		self->period += pf_selection_period(selection, row);
		total->samples += row->samples;
		total->period += pf_selection_period(selection, row);
	}
	return true;
}

static void advise_on_periods(struct pf_adviser *adviser, const struct pf_selection *selection,
			      struct pf_namer *namer)
{
	struct self total = { 0 };
	const struct self *worst = NULL;
	const struct self *self;
	double most = MISLEADING_POINTS;
	struct pf_memo selves;

	pf_memo_init(&selves);
	adviser->out_of_memory |= !add_up(selection, namer, &selves, &total);
	for (size_t at = 0; total.period && (self = pf_memo_next(&selves, &at));) {
		double gap = fabs(pf_percent(self->samples, total.samples) -
				  pf_percent(self->period, total.period));

		if (gap > most || (worst && gap == most && strcmp(self->name, worst->name) < 0)) {
			most = gap;
			worst = self;
		}
	}
	if (worst)
		pf_advise(adviser, WARNING, "uneven_periods",
			  "the folded stacks count samples, whose periods differ: %s has %.1f%% "
			  "there, "
			  "and %.1f%% in perf; add --weight period",
			  worst->name, pf_percent(worst->samples, total.samples),
			  pf_percent(worst->period, total.period));
	pf_memo_deinit(&selves);
}

struct pf_error *pf_advise_on_export(const struct pf_export_job *job,
				     const struct pf_selection *selection, struct pf_namer *namer,
				     struct pf_report *report)
{
	struct pf_adviser adviser = { .report = report, .total = &report->total };
	enum pf_weight weight = job->options->weight;
	bool folds = job->files[PF_EXPORT_FOLDED_BEFORE] || job->files[PF_EXPORT_FOLDED_AFTER];
	bool draws = job->files[PF_EXPORT_FLAMEGRAPH];
	bool is_mixed = !selection->event && pf_report_has_several_events(report);

	if (is_mixed &&
	    ((folds && weight != PF_WEIGHT_PERIOD) || (draws && weight == PF_WEIGHT_SAMPLES)))
		pf_advise(&adviser, WARNING, "several_events",
			  "the samples of several events are counted in one total: choose one, as "
			  "with --event %s",
			  pf_selection_main_event(selection));
	else if (is_mixed && (folds || draws))
		pf_advise(&adviser, NOTE, "several_events",
			  "the stacks are those of %s alone: --event chooses another event",
			  pf_selection_main_event(selection));
	else if (folds && weight == PF_WEIGHT_USUAL)
		advise_on_periods(&adviser, selection, namer);
	if (namer->kallsyms.obstacle)
		pf_advise(&adviser, WARNING, "no_kernel_names",
			  "the kernel's frames have no names, as %s", namer->kallsyms.obstacle);
	if (namer->unread)
		pf_advise(&adviser, WARNING, "unread_debug_info",
			  "lines or inlined functions of %s are left out, for want of its debug "
			  "information: %s",
			  pf_binary_info(namer->unread)->path, namer->why_unread);
	return adviser.out_of_memory ? pf_error_no_memory() : NULL;
}
