#include "report/report.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "report/adviser.h"
#include "report/doubts.h"

struct pf_error *pf_report_create(const struct pf_report_options *options,
				  const struct pf_binaries *binaries, struct pf_report **ret)
{
	struct pf_report *report = calloc(1, sizeof(*report));

	if (!report)
		return pf_error_no_memory();
	report->options = *options;
	report->binaries = binaries;
	pf_profile_init(&report->profile, options->kernel_frames);
	pf_memo_init(&report->doubts);
	*ret = report;
	return NULL;
}

static void deinit_tally(struct pf_tally *tally)
{
	pf_diagnosis_deinit(&tally->diagnosis);
	pf_sites_deinit(&tally->sites);
	pf_verification_deinit(&tally->verification);
	pf_explanations_deinit(&tally->explanations);
	free(tally->events);
	free(tally->binaries);
}

void pf_report_destroy(struct pf_report *report)
{
	if (!report)
		return;
	while (report->tallies) {
		struct pf_tally *tally = report->tallies;

		report->tallies = tally->next;
		deinit_tally(tally);
		free(tally);
	}
	deinit_tally(&report->merged);
	pf_profile_deinit(&report->profile);
	pf_memo_deinit(&report->doubts);
	free(report->top.shares);
	for (size_t i = 0; i < report->event_count; i++)
		free(report->events[i].name);
	for (size_t i = 0; i < report->advice_count; i++)
		free(report->advice[i].message);
	free(report->events);
	free(report->advice);
	free(report->used);
	free(report);
}

struct pf_error *pf_report_add_event(struct pf_report *report, const struct pf_event_info *info)
{
	struct pf_event_report event = { .info = *info };

	if (!PF_RESERVE(report->events, report->event_capacity, report->event_count + 1) ||
	    asprintf(&event.name, "event %zu", report->event_count) < 0)
		return pf_error_no_memory();
	report->events[report->event_count++] = event;
	return NULL;
}

struct pf_error *pf_report_name_event(struct pf_report *report, uint32_t event, const char *name)
{
	if (event >= report->event_count || !name || !name[0])
		return NULL;
	char *copy = strdup(name);
	if (!copy)
		return pf_error_no_memory();
	free(report->events[event].name);
	report->events[event].name = copy;
	return NULL;
}

void pf_report_set_findings(struct pf_report *report, uint32_t event,
			    struct pf_event_findings findings)
{
	report->events[event].findings = findings;
}

void pf_report_note(struct pf_report *report, enum pf_note note, uint64_t number)
{
	report->noted[note] = true;
	report->notes[note] = number;
}

void pf_report_set_sizes(struct pf_report *report, uint64_t input_bytes, uint64_t output_bytes)
{
	report->input_bytes = input_bytes;
	report->output_bytes = output_bytes;
}

bool pf_report_wants_stacks(const struct pf_report *report)
{
	return report->options.stacks || report->options.verify || report->options.explain;
}

uint64_t pf_report_weight(const struct pf_report *report, uint64_t number)
{
	return report->options.diagnoses_all ? 1 : pf_diagnosis_weight(number);
}

bool pf_report_selects(const struct pf_report *report, const struct pf_sample_id *id)
{
	const struct pf_selector *selector = report->options.explain;

	if (!selector)
		return false;
	if (selector->by_offset)
		return id->offset == selector->offset;
	return id->tid == selector->tid && id->time >= selector->first_time &&
	       id->time <= selector->last_time;
}

struct pf_error *pf_report_add_tally(struct pf_report *report, struct pf_tally **ret)
{
	struct pf_tally *tally = calloc(1, sizeof(*tally));

	if (!tally)
		return pf_error_no_memory();
	tally->report = report;
	tally->next = report->tallies;
	report->tallies = tally;
	*ret = tally;
	return report->options.verify ? pf_verification_start(&tally->verification) : NULL;
}

static bool cover_events(struct pf_tally *tally, size_t count)
{
	if (count <= tally->event_count)
		return true;
	if (!PF_RESERVE(tally->events, tally->event_capacity, count))
		return false;
	while (tally->event_count < count)
		tally->events[tally->event_count++] = (struct pf_sample_counts){ 0 };
	return true;
}

static bool count_binary(struct pf_tally *tally, size_t index, struct pf_binary_counts more)
{
	if (index >= tally->binary_count &&
	    !PF_RESERVE(tally->binaries, tally->binary_capacity, index + 1))
		return false;
	while (tally->binary_count <= index)
		tally->binaries[tally->binary_count++] = (struct pf_binary_counts){ 0 };
	tally->binaries[index].samples += more.samples;
	tally->binaries[index].unchecked += more.unchecked;
	tally->binaries[index].no_frame_pointer += more.no_frame_pointer;
	tally->binaries[index].kept_dump += more.kept_dump;
	tally->binaries[index].no_cfi += more.no_cfi;
	tally->binaries[index].last_no_cfi =
		PF_MAX(tally->binaries[index].last_no_cfi, more.last_no_cfi);
	return true;
}

static bool charge(struct pf_tally *tally, const struct pf_binary *binary,
		   struct pf_binary_counts more)
{
	return !binary || count_binary(tally, pf_binary_info(binary)->index, more);
}

static void note_distrusted(struct pf_tally *tally, const struct pf_function *function)
{
	if (function &&
	    (!tally->distrusted || pf_function_compare(function, tally->distrusted) < 0))
		tally->distrusted = function;
}

static bool add_precise(struct pf_tally *tally, const struct pf_sample_result *sample)
{
	const struct pf_region *region =
		sample->space ? pf_space_find(sample->space, sample->ip) : NULL;

	note_distrusted(tally, sample->judgement->distrusted);
	if (!pf_doubts_add(&tally->report->doubts, sample))
		return false;
	if (region && !charge(tally, region->binary, (struct pf_binary_counts){ .samples = 1 }))
		return false;
	if (sample->judgement->reason == PF_REASON_NO_CFI) {
		bool is_in_it = region && region->object &&
				!pf_function_at(region->object, sample->ip - region->bias);

		if (!charge(tally, sample->judgement->missing,
			    (struct pf_binary_counts){
				    .no_cfi = 1,
				    .last_no_cfi = is_in_it ? sample->ip - region->bias : 0 }))
			return false;
	}
	if (sample->judgement->lacks_frame_pointers)
		return charge(tally, sample->judgement->missing,
			      (struct pf_binary_counts){ .no_frame_pointer = 1 });
	if (sample->judgement->reason == PF_REASON_MISSING_OBJECT)
		return charge(tally, sample->judgement->missing,
			      (struct pf_binary_counts){ .unchecked = 1 });
	return !tally->report->options.sites || pf_sites_add(&tally->sites, sample);
}

struct pf_error *pf_tally_add(struct pf_tally *tally, const struct pf_sample_result *sample)
{
	const struct pf_report_options *options = &tally->report->options;

	if (!cover_events(tally, (size_t)sample->event + 1) ||
	    (sample->judgement && !add_precise(tally, sample)) ||
	    (sample->resolution >= PF_RESOLUTION_KEPT_DUMP &&
	     !charge(tally, sample->resolution_needs,
		     (struct pf_binary_counts){ .kept_dump = 1 })) ||
	    !pf_diagnosis_add(&tally->diagnosis, sample) ||
	    (options->stacks && !pf_profile_add(&tally->report->profile, sample)))
		return pf_error_no_memory();
	pf_sample_counts_add_sample(&tally->events[sample->event], sample);

	if (options->verify)
		pf_verification_add(&tally->verification, sample);
	if (pf_report_selects(tally->report, &sample->id))
		return pf_explanations_add(&tally->explanations, options, sample);
	return NULL;
}

bool pf_report_wants_log(const struct pf_report *report)
{
	return report->options.sample_log != NULL;
}

/* Numbers and fixed words alone, so it needs no escaping. */
struct pf_error *pf_report_log(struct pf_report *report, const struct pf_log_entry *entry)
{
	if (fprintf(report->options.sample_log,
		    "{\"offset\":%" PRIu64 ",\"pid\":%" PRIu32 ",\"tid\":%" PRIu32
		    ",\"time\":%" PRIu64 ",\"verdict\":\"%s\",\"reason\":\"%s\",\"inferred\":%s,"
		    "\"confidence\":%.6g,\"chance_right\":%.6g}\n",
		    entry->id.offset, entry->id.pid, entry->id.tid, entry->id.time,
		    pf_verdict_name(pf_reason_verdict(entry->reason)),
		    pf_reason_name(entry->reason), entry->inferred ? "true" : "false",
		    entry->confidence, entry->chance_right) < 0)
		return pf_error_os(errno, NULL, "cannot write the sample log");
	return NULL;
}

static bool merge_tally(struct pf_tally *merged, struct pf_tally *tally)
{
	if (!cover_events(merged, tally->event_count))
		return false;
	for (size_t i = 0; i < tally->event_count; i++)
		pf_sample_counts_merge(&merged->events[i], &tally->events[i]);
	for (size_t i = 0; i < tally->binary_count; i++) {
		if (!count_binary(merged, i, tally->binaries[i]))
			return false;
	}
	note_distrusted(merged, tally->distrusted);
	pf_verification_merge(&merged->verification, &tally->verification);
	pf_explanations_merge(&merged->explanations, &tally->explanations);
	return pf_diagnosis_merge(&merged->diagnosis, &tally->diagnosis) &&
	       pf_sites_merge(&merged->sites, &tally->sites);
}

static int compare_used(const void *left, const void *right)
{
	const struct pf_binary_report *a = left;
	const struct pf_binary_report *b = right;
	int order = PF_COMPARE(b->counts.unchecked + b->counts.kept_dump,
			       a->counts.unchecked + a->counts.kept_dump);

	if (!order)
		order = PF_COMPARE(b->counts.samples, a->counts.samples);
	return order ? order : PF_COMPARE(a->info->index, b->info->index);
}

static bool list_used_binaries(struct pf_report *report)
{
	size_t capacity = 0;

	for (size_t i = 0; i < report->merged.binary_count; i++) {
		const struct pf_binary *binary = pf_binaries_at(report->binaries, i);
		struct pf_binary_counts counts = report->merged.binaries[i];

		if (!counts.samples && !counts.unchecked && !counts.kept_dump && !counts.no_cfi &&
		    !counts.no_frame_pointer)
			continue;
		if (!PF_RESERVE(report->used, capacity, report->used_count + 1))
			return false;
		report->used[report->used_count++] =
			(struct pf_binary_report){ binary, pf_binary_info(binary), counts };
	}
	pf_array_sort(report->used, report->used_count, sizeof(*report->used), compare_used);
	return true;
}

struct pf_error *pf_report_finish(struct pf_report *report)
{
	for (struct pf_tally *tally = report->tallies; tally; tally = tally->next) {
		if (!merge_tally(&report->merged, tally))
			return pf_error_no_memory();
	}
	if (!cover_events(&report->merged, report->event_count) || !list_used_binaries(report))
		return pf_error_no_memory();
	for (size_t i = 0; i < report->merged.event_count; i++)
		pf_sample_counts_merge(&report->total, &report->merged.events[i]);
	report->total.samples += report->notes[PF_NOTE_UNPARSED];

	struct pf_adviser adviser = { .report = report, .total = &report->total };

	pf_advise_on_recording(&adviser);
	pf_advise_on_binaries(&adviser);
	pf_advise_on_reasons(&adviser);
	pf_advise_on_causes(&adviser);
	pf_advise_on_shares(&adviser);
	return adviser.out_of_memory ? pf_error_no_memory() : NULL;
}
