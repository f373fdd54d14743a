/*
 * What the stages of one run share, and how it learns of events, binaries and address spaces.
 *
 * Workers read it. It changes before they start, or while the pipeline is paused.
 */
#ifndef PF_RUN_SESSION_H
#define PF_RUN_SESSION_H

#include <stdbool.h>
#include <stddef.h>

#include "complete/completer.h"
#include "complete/lives.h"
#include "perfdata/input.h"
#include "perfdata/record.h"
#include "perfdata/sideband.h"
#include "process/spaces.h"
#include "run/classify.h"
#include "run/deferred.h"
#include "run/pipeline.h"
#include "run/run.h"

struct pf_repairer;

struct pf_session {
	const struct pf_run_options *options;
	struct pf_input *input;
	struct pf_binaries *binaries;
	struct pf_report *report;
	struct pf_spaces *spaces;
	struct pf_engine *engine;
	struct pf_completer completer;
	struct pf_lives lives;
	struct pf_deferred deferred;
	uint64_t held_from; /* the oldest time that batches held past the feed ask about */
	bool judges_any;    /* of the events classified so far */
	bool unwinds_all;   /* samples that are not precise are unwound too */

	/* Since 6.1 perf reports what a full buffer lost in both ways, so they are not added. */
	uint64_t lost_records;
	uint64_t lost_samples;

	struct pf_event_class *classes; /* by event index; all that have had a sample are here */
	size_t class_count;
	size_t class_capacity;
	struct pf_repairer *repairers[PF_MAX_JOBS]; /* the run's */

	/* The times of the changes to `spaces` that are not committed lie in this range. */
	bool has_pending;
	uint64_t first_pending;
	uint64_t last_pending;
};

/* Deinit it whether or not this succeeds. */
struct pf_error *pf_session_init(struct pf_session *session, const struct pf_run_options *options,
				 struct pf_binaries *binaries, struct pf_report *report);
void pf_session_deinit(struct pf_session *session);

struct pf_mapping pf_mapping_of(const struct pf_sideband *sideband);

/* Learns from each record once, in order. `pipeline` is NULL unless one is running. */
struct pf_error *pf_session_take_in(struct pf_session *session, struct pf_pipeline *pipeline,
				    const struct pf_record *record);

/* Classifies the events declared so far. A pipe's features come between them and its samples. */
struct pf_error *pf_session_classify(struct pf_session *session);

static inline bool pf_session_has_pending(const struct pf_session *session, uint64_t time)
{
	return session->has_pending && session->first_pending <= time;
}

/* Applies the changes to address spaces up to `time`. */
struct pf_error *pf_session_commit(struct pf_session *session, uint64_t time);

/* The zstd level that was asked for, or 0 for the input's. */
static inline int pf_session_level(const struct pf_session *session)
{
	const struct pf_run_options *options = session->options;

	if (options->compression != PF_COMPRESSION_ZSTD)
		return 0;
	return options->level ? options->level : PF_DEFAULT_LEVEL;
}

/* NULL if the record is not a sample of a known event. */
static inline const struct pf_event_class *pf_session_class(const struct pf_session *session,
							    const struct pf_record *record)
{
	if (!record->event || record->event->index >= session->class_count)
		return NULL;
	return &session->classes[record->event->index];
}

/* Whether the record is a sample that may be judged, and one whose address space is needed. */
bool pf_session_judges(const struct pf_session *session, const struct pf_record *record);
bool pf_session_needs_space(const struct pf_session *session, const struct pf_record *record);

/* Whether it may map anonymous memory over moved text, and then hides the text's names from perf.
 */
bool pf_session_may_drop(const struct pf_session *session, const struct pf_record *record);

#endif
