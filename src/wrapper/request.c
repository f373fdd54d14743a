#include "wrapper/request.h"

#include <getopt.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/array.h"
#include "wrapper/child.h"
#include "wrapper/perf.h"

#define MAX_OPTIONS 256
#define NAME_SIZE 64
#define FIRST_LONG_CODE 256

/*
 * The tools whose `record` hands its arguments to perf record. Those with options of their own
 * first take these out, as far as a "--"; they are given as in perf's usage.
 */
static const struct tool {
	const char *name;
	const char *own_options;
	const char *obstacle;
} tools[] = {
	{ "c2c", .own_options = "    -k\n    -u\n    -l, --ldlat <n>\n" },
	{ "mem",
	  .own_options =
		  "    -D\n    -K\n    -U\n    -p\n    -t, --type <type>\n        --ldlat <n>\n" },
	{ .name = "kmem" },
	{ .name = "kwork" },
	{ .name = "lock" },
	{ .name = "sched" },
	{ .name = "trace" },
	{ "kvm", .obstacle = "a guest's stacks are not recorded; for the host's, run pebs-fixup" },
	{ "script",
	  .obstacle = "the script chooses the events and the output; run pebs-fixup on that" },
	{ "stat", .obstacle = "it has counts, and no samples" },
	{ "timechart", .obstacle = "its tracepoints have no skid" },
};

/* Which options take a value differs between releases, and tells where the workload starts. */
struct record_options {
	size_t count;
	struct option longs[MAX_OPTIONS + 1];
	char names[MAX_OPTIONS][NAME_SIZE];
	char letters[3 * MAX_OPTIONS + 2];
};

/* The line may be "    -o, --output <file>", "    -g" or "        --aio[=<n>]". */
static void add_option(struct record_options *options, const char *line)
{
	bool has_letter = strncmp(line, "    -", strlen("    -")) == 0 && line[5];
	char *name = options->names[options->count];
	int end = 0;

	if (has_letter)
		sscanf(line + 6, ", --%63[a-zA-Z0-9_-]%n", name, &end);
	else if (strncmp(line, "        --", strlen("        --")) == 0)
		sscanf(line + 6, "  --%63[a-zA-Z0-9_-]%n", name, &end);
	if (!has_letter && !end)
		return;

	const char *rest = line + 6 + end;
	int has_arg = rest[0] == '[' ? optional_argument : strncmp(rest, " <", 2) == 0;

	if (has_letter)
		sprintf(strchr(options->letters, '\0'), "%c%.*s", line[5], has_arg, "::");
	options->longs[options->count] =
		(struct option){ name, has_arg, NULL, has_letter ? line[5] : FIRST_LONG_CODE };
	options->count++;
}

/* Of two with one name, getopt takes the first. */
static void add_options(struct record_options *options, const char *usage)
{
	char line[2 * NAME_SIZE];

	for (size_t len; *usage && options->count < MAX_OPTIONS; usage += len + (usage[len] != 0)) {
		len = strcspn(usage, "\n");
		snprintf(line, sizeof(line), "%.*s", (int)len, usage);
		add_option(options, line);
	}
}

/* By its modifiers, which follow a colon or a PMU's terms; IBS is precise without. */
static bool names_precise_event(const char *events)
{
	for (const char *at = events; (at = strpbrk(at, ":/")); at++) {
		size_t len = strspn(at + 1, "ukhIGHpPSDWebR");

		if (strchr(",}", at[1 + len]) && strcspn(at + 1, "pP") < len)
			return true;
	}
	return strstr(events, "ibs_op");
}

static void take_option(struct pf_request *request, int code, const char *name, const char *value)
{
	if (code == 'o')
		request->output = value;
	if (code == 'e') {
		request->has_events = true;
		request->has_precise_event |= names_precise_event(value);
		request->has_event_call_graph |= strstr(value, "call-graph=") != NULL;
		request->has_event_dumps |= strstr(value, "call-graph=dwarf") != NULL;
	}
	if (strcmp(name, "call-graph") == 0)
		request->call_graph = value;
	request->has_g |= code == 'g';
	request->is_dry_run |= strcmp(name, "dry-run") == 0;
	request->is_quiet |= code == 'q';
	request->has_timestamps |= strcmp(name, "timestamp-filename") == 0 ||
				   strncmp(name, "switch-output", strlen("switch-output")) == 0;
}

/* Returns the index of the subcommand. */
static int skip_main_options(int argc, char **argv, struct pf_request *request)
{
	static const char *const with_value[] = { "--buildid-dir", "--debug", "--debug-file",
						  "--debugfs-dir", NULL };
	int at = 1;

	for (; at + 1 < argc && argv[at][0] == '-'; at++) {
		const char *const *option = with_value;

		while (*option && strcmp(*option, argv[at]) != 0)
			option++;
		if (option == with_value)
			request->buildid_dir = argv[at + 1];
		at += *option != NULL;
	}
	return at;
}

static bool abbreviates(const char *word, const char *verb)
{
	return strlen(word) >= strlen("rec") && strncmp(verb, word, strlen(word)) == 0;
}

/* The index of a tool's verb if that is `record`, else 0. A word after an option may be its value.
 */
static int find_record(int argc, char **argv, int tool_at)
{
	for (int at = tool_at + 1; at < argc; at++) {
		if (strcmp(argv[at], "-i") == 0 || strcmp(argv[at], "--input") == 0)
			at++;
		else if (abbreviates(argv[at], "record"))
			return at;
		else if (strcmp(argv[at], "--") == 0 ||
			 (argv[at][0] != '-' && argv[at - 1][0] != '-'))
			break;
	}
	return 0;
}

/* Takes the options that follow argv[0], and returns the index of the last word that it passed. */
static int take_options(int argc, char **argv, const char *own_options, const char *usage,
			struct pf_request *request)
{
	static struct record_options options;
	int code;

	options = (struct record_options){ .letters = "+" };
	add_options(&options, own_options);
	add_options(&options, usage);
	/* Those that it does not list are negations, or errors that perf will report. */
	opterr = 0;
	optind = 0;
	for (int index = -1;
	     (code = getopt_long(argc, argv, options.letters, options.longs, &index)) != -1;
	     index = -1)
		take_option(request, code, index < 0 ? "" : options.names[index],
			    optarg ? optarg : "");
	return optind - 1;
}

void pf_request_parse(int argc, char **argv, struct pf_request *ret)
{
	struct tool tool = { 0 };

	*ret = (struct pf_request){ 0 };

	int at = skip_main_options(argc, argv, ret);

	if (at >= argc)
		return;
	for (size_t i = 0; i < PF_ARRAY_SIZE(tools); i++)
		if (strcmp(argv[at], tools[i].name) == 0)
			tool = tools[i];
	if (tool.name)
		ret->record_at = find_record(argc, argv, at);
	else if (strcmp(argv[at], "record") == 0)
		ret->record_at = at;
	at = ret->record_at;
	ret->tool = tool.name;
	ret->obstacle = tool.obstacle;
	if (!at || tool.obstacle)
		return;

	char *usage = pf_child_ask((char *[]){ argv[0], "record", "-h", NULL });

	if (tool.own_options)
		at += take_options(argc - at, argv + at, tool.own_options, usage, ret);
	take_options(argc - at, argv + at, "", usage, ret);
	free(usage);
}

bool pf_machine_has_ibs(void)
{
	const char *sysfs = getenv("SYSFS_PATH");
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/bus/event_source/devices/ibs_op", sysfs ? sysfs : "/sys");
	return access(path, F_OK) == 0;
}

static bool has_dumps(char *perf, const struct pf_request *request)
{
	if (request->has_event_dumps)
		return true;
	return request->call_graph ? strncmp(request->call_graph, "dwarf", strlen("dwarf")) == 0
				   : request->has_g && pf_perf_defaults_to_dwarf(perf);
}

/* The default event is precise. The tools with precise events, mem and c2c, ask for addresses
 * themselves. */
bool pf_request_needs_data_addresses(char *perf, const struct pf_request *request)
{
	return !request->tool && (request->has_precise_event || !request->has_events) &&
	       pf_machine_has_ibs() && has_dumps(perf, request);
}
