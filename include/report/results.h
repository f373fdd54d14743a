/* The inside of a report. Those who print it read `merged` and `total`, after it is finished. */
#ifndef PF_REPORT_RESULTS_H
#define PF_REPORT_RESULTS_H

#include "report/counts.h"
#include "report/diagnosis.h"
#include "report/explain.h"
#include "report/profile.h"
#include "report/report.h"
#include "report/sites.h"
#include "report/verification.h"

struct pf_binary_counts {
	uint64_t samples;   /* precise, with their IP in it */
	uint64_t unchecked; /* for want of it */
	uint64_t kept_dump; /* not resolved to the end, for want of it */
	uint64_t no_cfi;    /* unchecked for want of CFI in it */
	uint64_t no_frame_pointer;
	uint64_t last_no_cfi; /* the highest sampled vaddr without CFI, or 0 */
};

struct pf_tally {
	struct pf_report *report;
	struct pf_tally *next;
	struct pf_sample_counts *events; /* by number */
	size_t event_count, event_capacity;
	struct pf_binary_counts *binaries; /* by index */
	size_t binary_count, binary_capacity;
	/* The first in pf_function_compare()'s order, or NULL. */
	const struct pf_function *distrusted;
	struct pf_diagnosis diagnosis;
	struct pf_sites sites;
	struct pf_verification verification;
	struct pf_explanations explanations;
};

struct pf_event_report {
	char *name;
	struct pf_event_info info;
	struct pf_event_findings findings;
};

/* A binary that some sample lay in or needed. */
struct pf_binary_report {
	const struct pf_binary *binary;
	const struct pf_binary_info *info;
	struct pf_binary_counts counts;
};

/* One cause, and what to do about it. */
struct pf_advice {
	const char *code;
	bool is_warning; /* else a note: nothing is wrong with the output */
	char *message;
};

/* A function's Children shares, in percent. The recording's true one lies from `low` to `high`. */
struct pf_share {
	const char *name;
	const struct pf_binary *binary; /* or NULL */
	uint64_t address; /* of its start in the binary; 0 if that is unknown, or it has several */
	double before, after, low, high;
};

struct pf_top {
	struct pf_share *shares; /* hottest first; NULL unless they were asked for */
	size_t count;
	const char *event; /* NULL if there are no samples */
	uint64_t samples;
};

struct pf_report {
	struct pf_report_options options;
	const struct pf_binaries *binaries;
	struct pf_event_report *events;
	size_t event_count, event_capacity;
	bool noted[PF_NOTE_COUNT];
	uint64_t notes[PF_NOTE_COUNT];
	uint64_t input_bytes, output_bytes;
	struct pf_tally *tallies;
	struct pf_profile profile;
	struct pf_memo doubts; /* see report/doubts.h */

	struct pf_tally merged; /* with counts for every event */
	struct pf_sample_counts total;
	struct pf_binary_report *used; /* those most missed first, then those most sampled */
	size_t used_count;
	struct pf_top top;
	struct pf_advice *advice;
	size_t advice_count, advice_capacity;
};

/* The first with samples and that kind of call graph, or NULL. */
const struct pf_event_report *pf_report_precise_event(const struct pf_report *report,
						      enum pf_call_graph call_graph);

/* Whether any sample has user frames, as a dump or as a chain. */
bool pf_report_has_user_stacks(const struct pf_report *report);

/* Whether so many of the diagnosis' stacks are worth a word. */
bool pf_report_matters(const struct pf_report *report, uint64_t stacks);

static inline bool pf_report_is_stopped_by(const struct pf_report *report, enum pf_cause cause)
{
	return pf_report_matters(report, report->merged.diagnosis.causes[cause]);
}

/* 0 if there is no reason to ask for larger dumps. */
uint32_t pf_report_suggested_dump(const struct pf_report *report);

/* The options of perf record that give stacks which need no repair. */
const char *pf_report_safe_recording(const struct pf_report *report);

/* "Intel PEBS, registers one instruction late" and the like. */
#define PF_SKID_TEXT_SIZE 128
const char *pf_skid_text(const struct pf_event_report *event, char ret[PF_SKID_TEXT_SIZE]);

#endif
