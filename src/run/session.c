#include "run/session.h"

#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "perfdata/header.h"
#include "perfdata/sideband.h"
#include "run/registers.h"

static struct pf_error *add_build_ids(struct pf_session *session, struct pf_cursor cursor)
{
	struct pf_build_id_entry entry;
	struct pf_error *err = NULL;

	while (!err && pf_build_id_entry_next(&cursor, &entry))
		if (entry.cpumode == PERF_RECORD_MISC_USER)
			err = pf_binaries_add_build_id(session->binaries, entry.path, &entry.id);
		else if (entry.cpumode == PERF_RECORD_MISC_KERNEL &&
			 strcmp(entry.path, PF_KERNEL_PATH) == 0)
			pf_binaries_kernel(session->binaries)->build_id = entry.id;
	return err;
}

/* A killed or cut file has lost its features. Other readers misread it without these. */
static struct pf_error *restore_features(struct pf_input *input)
{
	struct pf_features *features = &input->features;
	const uint64_t dir_format = 1;
	struct pf_error *err = NULL;

	if (!pf_features_have(features, PF_FEATURE_HOSTNAME))
		err = pf_features_set_string(features, PF_FEATURE_HOSTNAME, "unknown");
	for (size_t i = 0; !err && i < input->events.count; i++)
		if (!pf_features_have(features, PF_FEATURE_ARCH) &&
		    pf_registers_look_x86_64(input->events.items[i]))
			err = pf_features_set_string(features, PF_FEATURE_ARCH, "x86_64");
	if (!err && pf_header_has_feature(&input->header, PF_FEATURE_DIR_FORMAT))
		err = pf_features_set(features, PF_FEATURE_DIR_FORMAT, &dir_format,
				      sizeof(dir_format));
	return err;
}

struct pf_error *pf_session_init(struct pf_session *session, const struct pf_run_options *options,
				 struct pf_binaries *binaries, struct pf_report *report)
{
	*session = (struct pf_session){
		.options = options,
		.binaries = binaries,
		.report = report,
		.held_from = UINT64_MAX,
		.unwinds_all = options->resolve || pf_report_wants_stacks(report),
	};
	pf_completer_init(&session->completer);
	pf_deferred_init(&session->deferred);

	struct pf_error *err = pf_input_open(options->input, &session->input);

	if (!err && S_ISREG(session->input->file_stat.st_mode))
		pf_binaries_set_time(binaries, session->input->file_stat.st_mtim);
	if (!err && session->input->condition != PF_INPUT_WHOLE)
		err = restore_features(session->input);
	if (!err)
		err = add_build_ids(session, pf_features_cursor(&session->input->features,
								PF_FEATURE_BUILD_ID));
	if (!err)
		err = pf_spaces_create(binaries, &session->spaces);
	if (!err)
		err = pf_engine_create(&options->engine, &session->engine);
	return err;
}

void pf_session_deinit(struct pf_session *session)
{
	pf_completer_deinit(&session->completer);
	pf_deferred_deinit(&session->deferred);
	pf_lives_deinit(&session->lives);
	if (session->engine)
		pf_engine_destroy(session->engine);
	if (session->spaces)
		pf_spaces_destroy(session->spaces);
	pf_input_close(session->input);
	free(session->classes);
}

struct pf_error *pf_session_classify(struct pf_session *session)
{
	const struct pf_input *input = session->input;
	const char *release = pf_features_string(&input->features, PF_FEATURE_OSRELEASE);
	struct pf_kernel *kernel = pf_binaries_kernel(session->binaries);
	struct pf_error *err = NULL;

	if (*release && !session->class_count)
		snprintf(kernel->release, sizeof(kernel->release), "%s", release);
	if (!PF_RESERVE(session->classes, session->class_capacity, input->events.count))
		return pf_error_no_memory();
	while (!err && session->class_count < input->events.count) {
		struct pf_event_class *class = &session->classes[session->class_count];

		*class = pf_classify(&input->features, input->events.items[session->class_count]);
		err = pf_engine_add_event(session->engine, &class->traits);
		if (!err)
			err = pf_report_add_event(session->report, &class->info);
		session->judges_any |= pf_event_is_judged(&class->traits);
		session->class_count += !err;
	}
	return err;
}

struct pf_mapping pf_mapping_of(const struct pf_sideband *sideband)
{
	return (struct pf_mapping){
		.start = sideband->start,
		.len = sideband->len,
		.pgoff = sideband->pgoff,
		.inode = sideband->inode,
		.executable = sideband->executable,
		.is_shared = sideband->is_shared,
		.build_id = sideband->build_id,
		.path = sideband->name,
	};
}

static struct pf_error *add_change(struct pf_spaces *spaces, const struct pf_record *record,
				   const struct pf_sideband *change)
{
	/* One bit says that a COMM is an exec, and that perf made a FORK up. */
	bool flag = pf_record_misc(record) & PERF_RECORD_MISC_COMM_EXEC;
	const struct pf_mapping mapping = pf_mapping_of(change);

	switch (record->type) {
	case PERF_RECORD_FORK:
		return pf_spaces_add_fork(spaces, record->when, change->pid, change->tid,
					  change->ppid, flag);
	case PERF_RECORD_COMM:
		return pf_spaces_add_comm(spaces, record->when, change->pid, change->tid,
					  change->name, flag);
	case PERF_RECORD_EXIT:
		return pf_spaces_add_exit(spaces, record->when, change->pid, change->tid);
	default:
		return pf_spaces_add_map(spaces, record->when, change->pid, &mapping);
	}
}

/* perf adds a symbol's name to the kernel's, and gives that symbol's address as the offset. */
static void note_kernel(struct pf_kernel *kernel, const struct pf_sideband *mapping)
{
	if (strncmp(mapping->name, PF_KERNEL_PATH, strlen(PF_KERNEL_PATH)) != 0)
		return;
	snprintf(kernel->landmark, sizeof(kernel->landmark), "%s",
		 mapping->name + strlen(PF_KERNEL_PATH));
	kernel->landmark_address = mapping->pgoff;
	if (mapping->build_id.len)
		kernel->build_id = mapping->build_id;
}

static struct pf_error *take_in_sideband(struct pf_session *session, const struct pf_record *record)
{
	bool is_map = record->type == PERF_RECORD_MMAP || record->type == PERF_RECORD_MMAP2;
	struct pf_sideband change;

	if (pf_record_is_guest(record) || !pf_sideband_parse(record, &change))
		return NULL;
	if (is_map && pf_record_cpumode(record) == PERF_RECORD_MISC_KERNEL) {
		note_kernel(pf_binaries_kernel(session->binaries), &change);
		return NULL;
	}
	if (!session->has_pending || record->when < session->first_pending)
		session->first_pending = record->when;
	if (!session->has_pending || record->when > session->last_pending)
		session->last_pending = record->when;
	session->has_pending = true;

	struct pf_error *err = add_change(session->spaces, record, &change);
	bool starts_life = record->type == PERF_RECORD_FORK ||
			   (record->type == PERF_RECORD_COMM &&
			    pf_record_misc(record) & PERF_RECORD_MISC_COMM_EXEC);

	if (!err && starts_life && session->options->complete)
		err = pf_lives_add_start(&session->lives, change.tid, record->when);
	if (err && err->code == PF_ERR_LIMIT)
		err->file_off = record->offset;
	return err;
}

struct pf_error *pf_session_take_in(struct pf_session *session, struct pf_pipeline *pipeline,
				    const struct pf_record *record)
{
	bool is_new_event = record->event && record->event->index >= session->class_count;

	if (pf_is_sideband(record->type))
		return take_in_sideband(session, record);
	if (record->type == PF_RECORD_CALLCHAIN_DEFERRED)
		return pf_deferred_add(&session->deferred, record);
	if (record->type == PERF_RECORD_LOST)
		session->lost_records += pf_lost_count(record);
	if (record->type == PERF_RECORD_LOST_SAMPLES)
		session->lost_samples += pf_lost_count(record);
	if (!is_new_event && record->type != PF_RECORD_BUILD_ID)
		return NULL;
	if (pipeline)
		pf_pipeline_pause(pipeline);
	if (is_new_event)
		return pf_session_classify(session);
	return add_build_ids(session, (struct pf_cursor){ record->bytes, record->size, 0, false });
}

struct pf_error *pf_session_commit(struct pf_session *session, uint64_t time)
{
	if (!pf_session_has_pending(session, time))
		return NULL;
	session->has_pending = session->last_pending > time;
	session->first_pending = time + 1;
	return pf_spaces_commit(session->spaces, time);
}

bool pf_session_judges(const struct pf_session *session, const struct pf_record *record)
{
	const struct pf_event_class *class = pf_session_class(session, record);

	return class && pf_event_is_judged(&class->traits) &&
	       (pf_record_cpumode(record) == PERF_RECORD_MISC_USER ||
		(class->traits.has_chains && pf_record_cpumode(record) == PERF_RECORD_MISC_KERNEL));
}

bool pf_session_needs_space(const struct pf_session *session, const struct pf_record *record)
{
	const struct pf_event_class *class = pf_session_class(session, record);

	if (pf_session_judges(session, record))
		return true;
	return class && class->is_x86_64 && !pf_record_is_guest(record) &&
	       (session->unwinds_all || pf_call_graph_is_diagnosed(class->info.call_graph));
}

bool pf_session_may_drop(const struct pf_session *session, const struct pf_record *record)
{
	return session->options->resolve && !pf_record_is_guest(record) &&
	       (record->type == PERF_RECORD_MMAP || record->type == PERF_RECORD_MMAP2) &&
	       !(pf_record_misc(record) & PERF_RECORD_MISC_MMAP_DATA);
}
