/* Names the function whose share the repair is least sure of. */
#include "code/symbols.h"
#include "report/adviser.h"
#include "report/doubts.h"

#define WIDE_POINTS 3.0

/* In points of its event. */
static double width_of(const struct pf_report *report, const struct pf_function_doubt *doubt)
{
	const struct pf_sample_counts *counts = &report->merged.events[doubt->event];
	double period = (double)counts->period;
	struct pf_margins margins = pf_doubt_margins(doubt, period / (double)counts->samples);

	return 100 * (margins.below + margins.above) / period;
}

void pf_advise_on_shares(struct pf_adviser *adviser)
{
	const struct pf_report *report = adviser->report;
	const struct pf_function *widest = NULL;
	const struct pf_binary *binary = NULL;
	const struct pf_function_doubt *doubt;
	double most = WIDE_POINTS;
	size_t count = 0;

	for (size_t at = 0; (doubt = pf_memo_next(&report->doubts, &at));) {
		double width = width_of(report, doubt);

		count += width > WIDE_POINTS;
		if (width > most ||
		    (widest && width == most && pf_function_compare(doubt->function, widest) < 0)) {
			most = width;
			widest = doubt->function;
			binary = doubt->binary;
		}
	}
	if (!widest)
		return;

	struct pf_symbol symbol;
	char address[32];
	char others[64] = "";

	snprintf(address, sizeof(address), "%#" PRIx64, widest->start);
	if (!report->options.symbols ||
	    !pf_symbols_find(report->options.symbols, widest->object, widest->start, &symbol))
		symbol.name = address;
	if (count > 1)
		snprintf(others, sizeof(others), ", and %zu more by over %.0f", count - 1,
			 WIDE_POINTS);
	pf_advise(
		adviser, WARNING, "uncertain_shares",
		"the Children share of %.200s (%s) is uncertain by %.1f points%s: --top gives each "
		"share's range",
		symbol.name, pf_base_name(pf_binary_info(binary)->path), most, others);
}
