#include "export/export.h"

#include "export/advice.h"
#include "export/flamegraph.h"
#include "export/pprof.h"
#include "export/top.h"

static struct pf_error *write_stacks(const struct pf_export_job *job, enum pf_export_format format,
				     struct pf_selection selection, struct pf_namer *namer)
{
	enum pf_weight weight = job->options->weight;
	FILE *out = job->files[format];
	struct pf_stacks stacks;

	if (weight == PF_WEIGHT_PERIOD ||
	    (weight == PF_WEIGHT_USUAL && format == PF_EXPORT_FLAMEGRAPH))
		pf_selection_weigh_by_period(&selection);

	struct pf_error *err =
		pf_stacks_init(&selection, namer, job->options->with_inlined, &stacks);

	if (!err && format == PF_EXPORT_FLAMEGRAPH)
		pf_flamegraph_write(&stacks, &selection, job->title, out);
	else if (!err)
		pf_stacks_write_folded(
			&stacks, format == PF_EXPORT_FOLDED_AFTER ? PF_AFTER : PF_BEFORE, out);
	pf_stacks_deinit(&stacks);
	return err;
}

struct pf_error *pf_export(const struct pf_export_job *job, struct pf_report *report)
{
	struct pf_selection selection;
	struct pf_namer namer;
	struct pf_error *err = pf_select(report, job->options->event, &selection);

	pf_namer_init(report->options.symbols, job->symfs, &namer);
	for (enum pf_export_format format = 0; !err && format < PF_EXPORT_FORMAT_COUNT; format++)
		if (job->files[format])
			err = format == PF_EXPORT_PPROF
				      ? pf_pprof_write(&selection, &namer, job->files[format])
				      : write_stacks(job, format, selection, &namer);
	if (!err && job->options->top)
		err = pf_list_top(selection, &namer, job->options->top, report);
	if (!err)
		err = pf_advise_on_export(job, &selection, &namer, report);
	pf_namer_deinit(&namer);
	return err;
}
