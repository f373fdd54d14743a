#include "selftest/finding.h"

#include <json-c/json.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "report/json_values.h"
#include "report/text.h"

/* In percent, or points. */
#define SOUND 95
#define MOST_HARMED 1
#define MOST_ADDED_ERROR 1
#define MOST_OVERCONFIDENCE 5

static struct json_object *of_event(const struct pf_selftest_finding *finding, const char *key)
{
	return json_object_object_get(finding->event, key);
}

static const char *text_of(const struct pf_selftest_finding *finding, const char *key)
{
	const char *text = json_object_get_string(of_event(finding, key));

	return text ? text : "";
}

static bool says(const struct pf_selftest_finding *finding, const char *key, const char *word)
{
	return strcmp(text_of(finding, key), word) == 0;
}

/* NULL where the repair has judged no sample. */
static struct json_object *expected_right(const struct pf_selftest_finding *finding)
{
	return json_object_object_get(finding->report, "expected_right");
}

struct pf_error *pf_selftest_read_report(const char *path, struct pf_selftest_finding *finding)
{
	finding->report = json_object_from_file(path);

	struct json_object *events = json_object_object_get(finding->report, "events");
	size_t count =
		json_object_is_type(events, json_type_array) ? json_object_array_length(events) : 0;

	for (size_t i = 0; i < count; i++) {
		struct json_object *event = json_object_array_get_idx(events, i);

		if (json_object_get_int64(json_object_object_get(event, "samples")) >
		    json_object_get_int64(of_event(finding, "samples")))
			finding->event = event;
	}
	return finding->event ? NULL
			      : pf_error_new(PF_ERR_FORMAT, "the repair has reported no samples");
}

void pf_selftest_finding_deinit(struct pf_selftest_finding *finding)
{
	json_object_put(finding->report);
}

static bool is_affected(const struct pf_selftest_finding *finding)
{
	return finding->grades.right[PF_BEFORE] < SOUND;
}

const char *pf_selftest_failure(const struct pf_selftest_finding *finding)
{
	const struct pf_grades *grades = &finding->grades;

	if (grades->harmed > MOST_HARMED ||
	    grades->children_error[PF_AFTER] > grades->children_error[PF_BEFORE] + MOST_ADDED_ERROR)
		return "the repair does harm";
	if (json_object_get_double(expected_right(finding)) >
	    grades->right[PF_AFTER] + MOST_OVERCONFIDENCE)
		return "the repair is worse than it expects";
	return NULL;
}

static const char *why_not_precise(const struct pf_selftest_finding *finding)
{
	if (finding->event_option)
		return "this event is not precise";
	if (strstr(text_of(finding, "name"), "-clock"))
		return "perf fell back to a clock, as it finds no hardware counters here; a "
		       "virtual machine mostly has none";
	return finding->has_ibs ? "perf fell back to a plain event, as IBS needs perf 6.1, Linux "
				  "6.2 and leave to profile the kernel; try again with sudo"
				: "perf fell back to a plain event, as the kernel offers it "
				  "neither PEBS nor IBS";
}

static void print_skid(const struct pf_selftest_finding *finding, FILE *out)
{
	double skid = json_object_get_double(of_event(finding, "mean_skid"));

	if (says(finding, "source", "none"))
		pf_print_line(out, "Skid:       none: %s", why_not_precise(finding));
	else if (skid > 1)
		pf_print_line(out,
			      "Skid:       about %.0f instructions, as the repair estimates it",
			      skid);
	else
		pf_print_line(out, "Skid:       %s",
			      skid > 0 ? "one instruction" : "none that the repair could measure");
}

static void print_advice(const struct pf_selftest_finding *finding, FILE *out)
{
	const char *event = finding->event_option;
	bool is_safe = !pf_selftest_failure(finding);

	if (is_safe)
		pf_print_line(out,
			      "Passed: the repair does no harm, and is as good as it expects.");
	else
		pf_print_line(out,
			      "FAILED: %s. Please report this, with the folder that --keep makes.",
			      pf_selftest_failure(finding));
	if (!is_safe)
		event = says(finding, "source", "none") ? event : "cycles";
	pf_print_line(out, "Record with: %s record %s%s%s%s ./program",
		      is_safe && is_affected(finding) ? "pebs-perf" : "perf", event ? "-e " : "",
		      event ? event : "", event ? " " : "",
		      is_safe && says(finding, "call_graph", "fp") ? "-g" : "--call-graph dwarf");
}

void pf_selftest_print(const struct pf_selftest_finding *finding, FILE *out)
{
	const struct pf_grades *grades = &finding->grades;
	char expected[16] = "";

	pf_print_line(out, "Processor:  %s", finding->machine.processor);
	pf_print_line(out, "Kernel:     %s", finding->machine.kernel);
	pf_print_line(out, "perf:       %s", finding->machine.perf);
	pf_print_line(out, "Event:      %s, precision %s, --call-graph %s",
		      text_of(finding, "name"), text_of(finding, "precise_ip"),
		      text_of(finding, "call_graph"));
	print_skid(finding, out);
	pf_print_line(out, "Affected:   %s",
		      !is_affected(finding) ? "no, as recorded here"
		      : says(finding, "source", "none") && says(finding, "call_graph", "fp")
			      ? "yes: chains of frame pointers skip callers with any event"
			      : "yes");
	if (expected_right(finding))
		snprintf(expected, sizeof(expected), "%9.1f%%",
			 json_object_get_double(expected_right(finding)));
	fprintf(out,
		"\n%6zu samples    before     after%s\n"
		"Right stacks     %6.1f%%   %6.1f%%%s\n"
		"Children error   %6.1f    %6.1f\n"
		"Harmed                     %6.1f%%\n\n",
		finding->samples, *expected ? "  expected" : "", grades->right[PF_BEFORE],
		grades->right[PF_AFTER], expected, grades->children_error[PF_BEFORE],
		grades->children_error[PF_AFTER], grades->harmed);
	print_advice(finding, out);
}

struct pf_error *pf_selftest_write_json(const struct pf_selftest_finding *finding, FILE *out)
{
	static const char *const copied[] = { "precise_ip", "source", "call_graph", "mean_skid" };
	const struct pf_grades *grades = &finding->grades;
	const struct {
		const char *key;
		struct json_object *value;
	} members[] = {
		{ "schema", json_object_new_int(1) },
		{ "passed", json_object_new_boolean(!pf_selftest_failure(finding)) },
		{ "affected", json_object_new_boolean(is_affected(finding)) },
		{ "processor", pf_json_text(finding->machine.processor) },
		{ "kernel", pf_json_text(finding->machine.kernel) },
		{ "perf", pf_json_text(finding->machine.perf) },
		{ "event", pf_json_text(text_of(finding, "name")) },
		{ "samples", json_object_new_uint64(finding->samples) },
		{ "user_samples", json_object_new_uint64(finding->user_samples) },
		{ "right_before", pf_json_real(grades->right[PF_BEFORE]) },
		{ "right_after", pf_json_real(grades->right[PF_AFTER]) },
		{ "children_error_before", pf_json_real(grades->children_error[PF_BEFORE]) },
		{ "children_error", pf_json_real(grades->children_error[PF_AFTER]) },
		{ "harmed", pf_json_real(grades->harmed) },
	};
	struct json_object *root = json_object_new_object();
	bool is_whole = root;

	for (size_t i = 0; i < PF_ARRAY_SIZE(members); i++)
		is_whole = is_whole && members[i].value &&
			   !json_object_object_add(root, members[i].key, members[i].value);
	for (size_t i = 0; i < PF_ARRAY_SIZE(copied); i++)
		is_whole = is_whole &&
			   !json_object_object_add(root, copied[i],
						   json_object_get(of_event(finding, copied[i])));
	is_whole = is_whole && !json_object_object_add(root, "expected_right",
						       json_object_get(expected_right(finding)));

	const char *line =
		is_whole ? json_object_to_json_string_ext(root, JSON_C_TO_STRING_NOSLASHESCAPE)
			 : NULL;

	if (line)
		fprintf(out, "%s\n", line);
	json_object_put(root);
	return line ? NULL : pf_error_no_memory();
}
