/* Advice on stacks that stop short of their root. */
#include "report/adviser.h"
#include "report/cure.h"

static bool has_advised(const struct pf_report *report, const char *code)
{
	for (size_t i = 0; i < report->advice_count; i++)
		if (report->advice[i].is_warning && strcmp(report->advice[i].code, code) == 0)
			return true;
	return false;
}

/* Those on missing binaries, and on samples that are in doubt, say more. */
static bool is_covered(const struct pf_adviser *adviser, enum pf_cause cause)
{
	const struct pf_sample_counts *total = adviser->total;

	if (cause == PF_CAUSE_MISSING_OBJECT)
		return total->reasons[PF_REASON_MISSING_OBJECT] || total->kept_dump ||
		       total->lost_dump;
	if (cause == PF_CAUSE_NO_STACK)
		return total->without_ip;
	return cause == PF_CAUSE_BROKEN && total->cut;
}

void pf_advise_on_causes(struct pf_adviser *adviser)
{
	const struct pf_report *report = adviser->report;
	const struct pf_diagnosis *diagnosis = &report->merged.diagnosis;
	struct pf_cure cure;

	for (enum pf_cause cause = 0; cause < PF_CAUSE_COUNT; cause++) {
		if (!pf_report_is_stopped_by(report, cause) || is_covered(adviser, cause))
			continue;
		pf_cure_of(report, cause, &cure);
		if (!has_advised(report, cure.name))
			pf_advise(adviser, WARNING, cure.name, "%.1f%% of stacks %s%s%s%s%s%s: %s",
				  cure.share, cure.meaning, cure.object ? " (" : "",
				  cure.function ? cure.function : "", cure.function ? " in " : "",
				  cure.object ? pf_base_name(cure.object) : "",
				  cure.object ? ", above all)" : "", cure.text);
	}
	if (pf_report_max_stack(report))
		pf_advise(adviser, WARNING, "max_stack",
			  "%.1f%% of stacks have more than the %d frames that perf shows: give it "
			  "--max-stack %u",
			  pf_percent(diagnosis->deep, diagnosis->stacks), PF_PERF_MAX_STACK,
			  pf_report_max_stack(report));
}
