#include "export/export.h"

#include <stdlib.h>

#include "export/advice.h"
#include "export/flamegraph.h"
#include "export/pprof.h"
#include "export/top.h"

/* The flame graph gives the ranges of so many functions. */
#define WITH_RANGES 1000

static struct pf_error *write_stacks(const struct pf_export_job *job, enum pf_export_format format,
				     struct pf_selection selection, struct pf_namer *namer,
				     struct pf_profile *profile)
{
	enum pf_weight weight = job->options->weight;
	bool draws = format == PF_EXPORT_FLAMEGRAPH;
	FILE *out = job->files[format];
	struct pf_stacks stacks;
	struct pf_top top = { 0 };

	if (weight == PF_WEIGHT_PERIOD || (weight == PF_WEIGHT_USUAL && draws))
		pf_selection_weigh_by_period(&selection);

	struct pf_error *err =
		pf_stacks_init(&selection, namer, job->options->with_inlined, &stacks);

	if (!err && draws)
		err = pf_list_hottest(selection, namer, WITH_RANGES, profile, &top);
	if (!err && draws)
		err = pf_flamegraph_write(
			&(struct pf_flamegraph){ job->title, &selection, &stacks, &top }, out);
	else if (!err)
		pf_stacks_write_folded(
			&stacks, format == PF_EXPORT_FOLDED_AFTER ? PF_AFTER : PF_BEFORE, out);
	free(top.shares);
	pf_stacks_deinit(&stacks);
	return err;
}

struct pf_error *pf_export(const struct pf_export_job *job, struct pf_report *report)
{
	const struct pf_pprof_options pprof = { job->end, job->options->has_plain_names };
	struct pf_selection selection;
	struct pf_namer namer;
	struct pf_error *err = pf_select(report, job->options->event, &selection);

	pf_namer_init(report->options.symbols, job->sources, &namer);
	for (enum pf_export_format format = 0; !err && format < PF_EXPORT_FORMAT_COUNT; format++)
		if (job->files[format])
			err = format == PF_EXPORT_PPROF ? pf_pprof_write(&selection, &namer, &pprof,
									 job->files[format])
							: write_stacks(job, format, selection,
								       &namer, &report->profile);
	if (!err && job->options->top)
		err = pf_list_hottest(selection, &namer, job->options->top, &report->profile,
				      &report->top);
	if (!err)
		err = pf_advise_on_export(job, &selection, &namer, report);
	pf_namer_deinit(&namer);
	return err;
}
