/* Keys are only ever added. No stack bytes appear. */
#include <json-c/json.h>
#include <stdlib.h>

#include "report/cure.h"
#include "report/json_values.h"
#include "report/outcome.h"
#include "report/results.h"
#include "report/text.h"

#define SCHEMA 1

/* A JSON object or array being filled. A failure anywhere is remembered for the whole line. */
struct node {
	json_object *json;
	bool *failed;
};

/* In an array, the key is NULL. */
static struct node put(struct node parent, const char *key, json_object *value)
{
	if (!parent.json || !value ||
	    (key ? json_object_object_add(parent.json, key, value)
		 : json_object_array_add(parent.json, value)) != 0) {
		json_object_put(value);
		value = NULL;
		*parent.failed = true;
	}
	return (struct node){ value, parent.failed };
}

static void put_null(struct node parent, const char *key)
{
	if (!parent.json || json_object_object_add(parent.json, key, NULL) != 0)
		*parent.failed = true;
}

static void put_text(struct node parent, const char *key, const char *text)
{
	if (text)
		put(parent, key, pf_json_text(text));
	else
		put_null(parent, key);
}

static void put_count(struct node parent, const char *key, uint64_t count)
{
	put(parent, key, json_object_new_uint64(count));
}

static void put_flag(struct node parent, const char *key, bool flag)
{
	put(parent, key, json_object_new_boolean(flag));
}

static void put_real(struct node parent, const char *key, double value)
{
	put(parent, key, pf_json_real(value));
}

static void put_expected(struct node parent, const char *key, const struct pf_sample_counts *counts,
			 enum pf_side side)
{
	if (counts->precise)
		put_real(parent, key, pf_sample_counts_expected_right(counts, side));
	else
		put_null(parent, key);
}

static void put_counts(struct node parent, const struct pf_sample_counts *counts)
{
	put_count(parent, "samples", counts->samples);
	put_count(parent, "precise", counts->precise);
	put_expected(parent, "expected_right", counts, PF_AFTER);
	put_expected(parent, "expected_right_before", counts, PF_BEFORE);
	for (enum pf_verdict verdict = 0; verdict < PF_VERDICT_COUNT; verdict++)
		put_count(parent, pf_verdict_name(verdict),
			  pf_sample_counts_verdict(counts, verdict));
	put_count(parent, "deduced",
		  pf_sample_counts_verdict(counts, PF_REPAIRED) - counts->inferred);
	put_count(parent, "inferred", counts->inferred);
	put_count(parent, "cut", counts->cut);
	put_count(parent, "guessed", counts->guessed);

	struct node reasons = put(parent, "reasons", json_object_new_object());
	for (enum pf_reason reason = 0; reason < PF_REASON_COUNT; reason++) {
		if (counts->reasons[reason])
			put_count(reasons, pf_reason_name(reason), counts->reasons[reason]);
	}
}

static void put_event(struct node events, const struct pf_event_report *event,
		      const struct pf_sample_counts *counts)
{
	static const char *const sources[] = {
		[PF_SOURCE_NONE] = "none",	     [PF_SOURCE_PEBS] = "pebs",
		[PF_SOURCE_PEBS_NEXT_IP] = "pebs",   [PF_SOURCE_IBS_OP] = "ibs_op",
		[PF_SOURCE_IBS_FETCH] = "ibs_fetch", [PF_SOURCE_UNKNOWN_VENDOR] = "unknown",
	};
	static const char *const call_graphs[] = {
		[PF_CALL_GRAPH_NONE] = "none",
		[PF_CALL_GRAPH_FP] = "fp",
		[PF_CALL_GRAPH_LBR] = "lbr",
		[PF_CALL_GRAPH_DWARF] = "dwarf",
	};
	struct node node = put(events, NULL, json_object_new_object());

	put_text(node, "name", event->name);
	put_count(node, "precise_ip", event->info.precise_ip);
	put_text(node, "source", sources[event->info.source]);
	put_text(node, "call_graph", call_graphs[event->info.call_graph]);
	put_count(node, "dump_size", event->info.dump_size);
	put_text(node, "regime", pf_regime_name(event->findings.regime));
	put_real(node, "mean_skid", event->findings.mean_skid);
	put_counts(node, counts);
}

static void put_binary(struct node objects, const struct pf_binary_report *used)
{
	const struct pf_binary_info *info = used->info;
	struct node node = put(objects, NULL, json_object_new_object());
	char id[PF_BUILD_ID_HEX_SIZE];

	pf_build_id_hex(&info->build_id, id);
	put_text(node, "path", info->path);
	put_text(node, "build_id", info->build_id.len ? id : NULL);
	put_flag(node, "verified", info->finding.status == PF_BINARY_VERIFIED);
	put_text(node, "status", pf_binary_status_name(info->finding.status));
	put_text(node, "file", info->finding.file);
	put_count(node, "samples", used->counts.samples);
	put_count(node, "unchecked", used->counts.unchecked);
	put_count(node, "kept_dump", used->counts.kept_dump);
}

static void put_advice(struct node list, const struct pf_advice *advice)
{
	struct node node = put(list, NULL, json_object_new_object());

	put_text(node, "level", advice->is_warning ? "warning" : "note");
	put_text(node, "code", advice->code);
	put_text(node, "message", advice->message);
}

static void put_verification(struct node root, const struct pf_verification *found)
{
	struct node node = put(root, "verify", json_object_new_object());

	put_count(node, "stacks", found->stacks);
	put_count(node, "complete_before", found->complete_before);
	put_count(node, "complete_after", found->complete_after);
	put_count(node, "dump_ends_before", found->dump_ends_before);
	put_count(node, "dump_ends_after", found->dump_ends_after);
	put_count(node, "agreed", found->agreed);
	put_count(node, "disagreed", found->disagreed);
	put_count(node, "unverifiable", found->unverifiable);

	struct node examples = put(node, "disagreements", json_object_new_array());
	for (size_t i = 0; i < found->disagreement_count; i++) {
		char selector[PF_SELECTOR_SIZE];

		put_text(examples, NULL, pf_selector_text(&found->disagreements[i], selector));
	}
}

static void put_diagnosis(struct node root, const struct pf_report *report)
{
	const struct pf_diagnosis *diagnosis = &report->merged.diagnosis;
	struct pf_cure cure;

	if (diagnosis->stacks)
		put_real(root, "whole", pf_diagnosis_whole(diagnosis));
	else
		put_null(root, "whole");

	struct node list = put(root, "causes", json_object_new_array());

	for (enum pf_cause cause = 0; cause < PF_CAUSE_COUNT; cause++) {
		if (!diagnosis->causes[cause])
			continue;

		struct node node = put(list, NULL, json_object_new_object());

		pf_cure_of(report, cause, &cure);
		put_text(node, "cause", cure.name);
		put_real(node, "share", cure.share);
		put_text(node, "object", cure.object);
		put_text(node, "function", cure.function);
		put_text(node, "cure", cure.text);
	}
}

static void put_top(struct node root, const struct pf_report *report)
{
	struct node list = put(root, "functions", json_object_new_array());

	put_count(root, "function_samples", report->top.samples);
	for (const struct pf_share *one = report->top.shares;
	     one < report->top.shares + report->top.count; one++) {
		struct node node = put(list, NULL, json_object_new_object());

		put_text(node, "name", one->name);
		put_text(node, "object", one->binary ? pf_binary_info(one->binary)->path : NULL);
		put_count(node, "address", one->address);
		put_real(node, "before", one->before);
		put_real(node, "after", one->after);
		put_real(node, "low", one->low);
		put_real(node, "high", one->high);
	}
}

static void put_report(struct node root, const struct pf_report *report)
{
	uint32_t suggested = pf_report_suggested_dump(report);

	put_counts(root, &report->total);
	put_count(root, "resolved", report->total.resolved);
	put_count(root, "kept_dump", report->total.kept_dump);
	put_count(root, "lost_dump", report->total.lost_dump);
	put_count(root, "lost_samples", report->notes[PF_NOTE_LOST]);
	put_count(root, "completed", report->total.completed);
	put_diagnosis(root, report);
	if (suggested)
		put_count(root, "suggested_dump_size", suggested);
	else
		put_null(root, "suggested_dump_size");
	put_count(root, "input_bytes", report->input_bytes);
	put_count(root, "output_bytes", report->output_bytes);

	struct node list = put(root, "events", json_object_new_array());
	for (size_t i = 0; i < report->event_count; i++)
		put_event(list, &report->events[i], &report->merged.events[i]);
	list = put(root, "objects", json_object_new_array());
	for (size_t i = 0; i < report->used_count; i++)
		put_binary(list, &report->used[i]);
	list = put(root, "advice", json_object_new_array());
	for (size_t i = 0; i < report->advice_count; i++)
		put_advice(list, &report->advice[i]);
	if (report->top.shares)
		put_top(root, report);
	if (report->options.verify)
		put_verification(root, &report->merged.verification);
}

static void put_error(struct node root, const struct pf_error *error)
{
	static const char *const codes[] = {
		[PF_ERR_NO_MEMORY] = "no_memory", [PF_ERR_OS] = "os",
		[PF_ERR_USAGE] = "usage",	  [PF_ERR_FORMAT] = "format",
		[PF_ERR_TRUNCATED] = "truncated", [PF_ERR_UNSUPPORTED] = "unsupported",
		[PF_ERR_LIMIT] = "limit",
	};
	struct node node = put(root, "error", json_object_new_object());

	put_text(node, "code", codes[error->code]);
	put_text(node, "path", error->path);
	if (error->file_off == PF_NO_OFFSET)
		put_null(node, "offset");
	else
		put_count(node, "offset", error->file_off);
	put_text(node, "message", error->message);
}

static const char *status_of(const struct pf_outcome *outcome)
{
	if (outcome->error)
		return "error";
	if (pf_outcome_fails_verify(outcome))
		return "verify_failed";
	return pf_outcome_fails_gate(outcome) ? "gate_failed" : "ok";
}

struct pf_error *pf_outcome_write_json(const struct pf_outcome *outcome, FILE *out)
{
	bool failed = false;
	struct node root = { json_object_new_object(), &failed };

	put_count(root, "schema", SCHEMA);
	put_text(root, "input", outcome->input);
	put_text(root, "output", outcome->output);
	put_text(root, "status", status_of(outcome));
	if (outcome->error)
		put_error(root, outcome->error);
	else
		put_report(root, outcome->report);

	const char *line =
		failed ? NULL
		       : json_object_to_json_string_ext(root.json, JSON_C_TO_STRING_NOSLASHESCAPE);
	if (line)
		fprintf(out, "%s\n", line);
	json_object_put(root.json);
	return line ? NULL : pf_error_no_memory();
}
