/*
 * All that is reported about one recording. The run fills it in, and the caller then prints it.
 *
 * Each worker counts into a tally of its own, without locks. Tallies are merged by sums and minima
 * alone, so a report does not depend on how the samples were shared out. Only pf_tally_add(),
 * pf_report_selects() and pf_report_log() may overlap with other calls.
 */
#ifndef PF_REPORT_REPORT_H
#define PF_REPORT_REPORT_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

#include "base/error.h"
#include "process/binaries.h"
#include "repair/engine.h"
#include "report/sample.h"

struct pf_report;
struct pf_symbols;
struct pf_tally;

/* One sample, by its offset, or by its thread and a range of times. */
struct pf_selector {
	bool by_offset;
	uint64_t offset;
	uint32_t tid;
	uint64_t first_time;
	uint64_t last_time;
};

/* Which dumps become callchains. Each includes those before it. */
enum pf_resolving {
	PF_RESOLVE_NONE,
	PF_RESOLVE_NEEDED, /* those of which perf would show less */
	PF_RESOLVE_SAFE,   /* all from which no reader gets more */
	PF_RESOLVE_ALL,	   /* whatever that loses */
};

struct pf_report_options {
	bool sites;	    /* count repaired and broken samples by instruction */
	bool stacks;	    /* collect a profile */
	bool kernel_frames; /* in that */
	bool verify;
	bool diagnoses_all; /* and not a selection; see pf_diagnosis_weight() */
	enum pf_resolving resolves;
	bool completes;
	double min_confidence;
	const struct pf_selector *explain; /* or NULL */
	size_t width;			   /* of an explanation's hypotheses */
	FILE *sample_log;		   /* or NULL */
	struct pf_symbols *symbols;	   /* needed for sites, stacks and explain */
};

enum pf_call_graph {
	PF_CALL_GRAPH_NONE,
	PF_CALL_GRAPH_FP, /* CALLCHAIN alone */
	PF_CALL_GRAPH_LBR,
	PF_CALL_GRAPH_DWARF, /* REGS_USER and STACK_USER */
};

static inline bool pf_call_graph_is_diagnosed(enum pf_call_graph call_graph)
{
	return call_graph == PF_CALL_GRAPH_DWARF || call_graph == PF_CALL_GRAPH_FP;
}

struct pf_event_info {
	unsigned precise_ip;
	/* By the header alone, even if the event has no dumps. NONE for a software clock. */
	enum pf_source source;
	enum pf_call_graph call_graph;
	uint32_t dump_size; /* attr.sample_stack_user */
	bool is_clock;	    /* its periods are nanoseconds */
};

/* Facts about the container that deserve a line in the summary. Each comes with a number. */
enum pf_note {
	PF_NOTE_RESCUED,       /* a killed recording was completed: bytes dropped from its end */
	PF_NOTE_SALVAGED,      /* a cut file's good records were kept: the offset of the cut */
	PF_NOTE_TRAILING_TEXT, /* perf's own text followed a pipe: its bytes */
	PF_NOTE_STRAY_BYTES,
	PF_NOTE_OTHER_ARCH, /* not x86-64, so passed through: 1 */
	PF_NOTE_UNPARSED,   /* samples of an unknown event or layout, passed through: how many */
	/* A compressed stream ended inside a record, as perf's can: the bytes dropped. */
	PF_NOTE_UNFINISHED_RECORD,
	/* Header features too large or too foreign for pipe format: how many. */
	PF_NOTE_FEATURES_LEFT_OUT,
	PF_NOTE_COMPRESSED_OUTPUT, /* 1 */
	PF_NOTE_REPLACED,	   /* the output took the input's name: 1 */
	PF_NOTE_LOST,		   /* samples that the kernel could not deliver: how many */
	PF_NOTE_COUNT,
};

struct pf_error *pf_report_create(const struct pf_report_options *options,
				  const struct pf_binaries *binaries, struct pf_report **ret);
/* Destroys its tallies too. */
void pf_report_destroy(struct pf_report *report);

/* Events are numbered from 0 in the order added, as the engine's are. */
struct pf_error *pf_report_add_event(struct pf_report *report, const struct pf_event_info *info);
/* These may come at any time, and again; the last holds. The name is copied. */
struct pf_error *pf_report_name_event(struct pf_report *report, uint32_t event, const char *name);
void pf_report_set_findings(struct pf_report *report, uint32_t event,
			    struct pf_event_findings findings);
void pf_report_note(struct pf_report *report, enum pf_note note, uint64_t number);
void pf_report_set_sizes(struct pf_report *report, uint64_t input_bytes, uint64_t output_bytes);

/* Whether samples that are not precise must come with their space, capture and callchain. */
bool pf_report_wants_stacks(const struct pf_report *report);

/* How many samples the one with this number stands for in the diagnosis; often 0. */
uint64_t pf_report_weight(const struct pf_report *report, uint64_t number);

/* Whether this sample is to be explained, so that it should be judged with its hypotheses. */
bool pf_report_selects(const struct pf_report *report, const struct pf_sample_id *id);

struct pf_error *pf_report_add_tally(struct pf_report *report, struct pf_tally **ret);

/* Once for every sample of a known event, precise or not, in any order. */
struct pf_error *pf_tally_add(struct pf_tally *tally, const struct pf_sample_result *sample);

/* A line of the sample log, small enough to hold until its turn comes. */
struct pf_log_entry {
	struct pf_sample_id id;
	enum pf_reason reason;
	bool inferred;
	double confidence;
	double chance_right;
};

bool pf_report_wants_log(const struct pf_report *report);

/* For every precise sample, in file order, by one thread at a time. */
struct pf_error *pf_report_log(struct pf_report *report, const struct pf_log_entry *entry);

/* Merges the tallies. Called by whoever created the report, after the run. */
struct pf_error *pf_report_finish(struct pf_report *report);

#endif
