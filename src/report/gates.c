/* The checks that decide the exit status, and what is said when one fails. */
#include <inttypes.h>

#include "report/cure.h"
#include "report/outcome.h"
#include "report/results.h"
#include "report/text.h"

#define GATE_FAILED PF_PROGRAM ": %s: gate failed: "

static double percent_broken(const struct pf_sample_counts *counts)
{
	return pf_percent(pf_sample_counts_verdict(counts, PF_BROKEN) +
				  pf_sample_counts_verdict(counts, PF_UNCHECKED),
			  counts->precise);
}

static bool lacks_stacks(const struct pf_outcome *outcome)
{
	return (outcome->gates.max_broken >= 0 || outcome->gates.min_right >= 0 ||
		outcome->gates.min_whole >= 0) &&
	       !pf_report_has_user_stacks(outcome->report);
}

static bool has_too_many_broken(const struct pf_outcome *outcome)
{
	return outcome->gates.max_broken >= 0 &&
	       percent_broken(&outcome->report->total) > outcome->gates.max_broken;
}

static bool has_too_few_right(const struct pf_outcome *outcome)
{
	const struct pf_sample_counts *total = &outcome->report->total;

	return total->precise &&
	       pf_sample_counts_expected_right(total, PF_AFTER) < outcome->gates.min_right;
}

static bool has_too_few_whole(const struct pf_outcome *outcome)
{
	const struct pf_diagnosis *diagnosis = &outcome->report->merged.diagnosis;

	return pf_diagnosis_whole(diagnosis) < outcome->gates.min_whole;
}

bool pf_outcome_fails_gate(const struct pf_outcome *outcome)
{
	return !outcome->error && (lacks_stacks(outcome) || has_too_many_broken(outcome) ||
				   has_too_few_right(outcome) || has_too_few_whole(outcome));
}

bool pf_outcome_fails_verify(const struct pf_outcome *outcome)
{
	return !outcome->error && outcome->report->merged.verification.disagreed;
}

#define REMEDY_SIZE 96

/* For the cause of most of the `failing` percent. */
static const char *remedy(const struct pf_report *report, double failing,
			  uint64_t curable_by_realign, char ret[REMEDY_SIZE])
{
	const struct pf_sample_counts *total = &report->total;

	if (2 * pf_percent(total->reasons[PF_REASON_MISSING_OBJECT], total->precise) > failing)
		return "give the missing binaries with --symfs or --buildid-dir";
	if (2 * pf_percent(curable_by_realign, total->precise) > failing)
		return "add --auto";
	snprintf(ret, REMEDY_SIZE, "-v shows where, and recording with %s avoids it",
		 pf_report_safe_recording(report));
	return ret;
}

static void print_too_few_whole(const struct pf_outcome *outcome, FILE *out)
{
	const struct pf_diagnosis *diagnosis = &outcome->report->merged.diagnosis;
	enum pf_cause most = 0;
	struct pf_cure cure;

	if (!diagnosis->stacks) {
		pf_print_line(out,
			      GATE_FAILED
			      "no stack can be checked for --min-whole, which needs the "
			      "dumps or frame-pointer chains of x86-64 tasks",
			      outcome->input);
		return;
	}
	for (enum pf_cause cause = 0; cause < PF_CAUSE_COUNT; cause++)
		most = diagnosis->causes[cause] > diagnosis->causes[most] ? cause : most;
	pf_cure_of(outcome->report, most, &cure);
	pf_print_line(out,
		      GATE_FAILED
		      "%.2f%% of stacks reach their root, under --min-whole %g; %.2f%% %s: %s",
		      outcome->input, pf_diagnosis_whole(diagnosis), outcome->gates.min_whole,
		      cure.share, cure.meaning, cure.text);
}

static void print_gate_failures(const struct pf_outcome *outcome, FILE *out)
{
	const struct pf_sample_counts *total = &outcome->report->total;
	double right = pf_sample_counts_expected_right(total, PF_AFTER);
	char text[REMEDY_SIZE];

	if (lacks_stacks(outcome)) {
		pf_print_line(out, GATE_FAILED "no user stacks; record with --call-graph dwarf",
			      outcome->input);
		return;
	}
	if (has_too_many_broken(outcome))
		pf_print_line(out,
			      GATE_FAILED
			      "%.2f%% of precise samples are guessed, broken or unchecked, over "
			      "--max-broken %g; %s",
			      outcome->input, percent_broken(total), outcome->gates.max_broken,
			      remedy(outcome->report, percent_broken(total),
				     total->reasons[PF_REASON_WRONG_CHAIN], text));
	if (has_too_few_whole(outcome))
		print_too_few_whole(outcome, out);
	if (has_too_few_right(outcome))
		pf_print_line(out,
			      GATE_FAILED "%.2f%% of stacks are expected to be right, under "
					  "--min-right %g; %s",
			      outcome->input, right, outcome->gates.min_right,
			      remedy(outcome->report, 100 - right,
				     PF_MAX(total->start_elsewhere,
					    total->reasons[PF_REASON_WRONG_CHAIN]),
				     text));
}

void pf_outcome_print_failures(const struct pf_outcome *outcome, FILE *out)
{
	if (pf_outcome_fails_gate(outcome))
		print_gate_failures(outcome, out);
	if (!pf_outcome_fails_verify(outcome))
		return;
	const struct pf_verification *found = &outcome->report->merged.verification;
	pf_print_line(out,
		      PF_PROGRAM ": %s: verify failed: libunwind disagrees with %" PRIu64
				 " repair%s; please report what this prints for the input:",
		      outcome->input, found->disagreed, pf_plural(found->disagreed));
	for (size_t i = 0; i < found->disagreement_count; i++) {
		char selector[PF_SELECTOR_SIZE];

		pf_print_line(out, "  --verify --explain %s",
			      pf_selector_text(&found->disagreements[i], selector));
	}
}
