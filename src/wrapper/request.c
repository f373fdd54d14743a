#include "wrapper/request.h"

#include <fcntl.h>
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "wrapper/child.h"

#define MAX_OPTIONS 256
#define NAME_SIZE 64
#define FIRST_LONG_CODE 256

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

static void ask_for_options(char *perf, struct record_options *ret)
{
	char *argv[] = { perf, "record", "-h", NULL };
	char line[BUFSIZ];
	int ends[2];

	if (pipe2(ends, O_CLOEXEC) != 0)
		pf_wrapper_die("cannot make a pipe");

	pid_t pid = pf_child_start(&(struct pf_child){ argv, .streams = { 0, ends[1], ends[1] } });
	FILE *usage = pid < 0 ? NULL : fdopen(ends[0], "r");

	if (!usage)
		pf_wrapper_die(perf);
	close(ends[1]);
	ret->letters[0] = '+';
	while (fgets(line, sizeof(line), usage))
		if (ret->count < MAX_OPTIONS)
			add_option(ret, line);
	fclose(usage);

	int status = pf_child_wait(pid);

	if (WIFSIGNALED(status))
		pf_end_as(status);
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
		request->has_call_graph |= strstr(value, "call-graph=") != NULL;
		request->has_dumps |= strstr(value, "call-graph=dwarf") != NULL;
	}
	if (strcmp(name, "call-graph") == 0) {
		request->has_call_graph = true;
		request->has_dumps |= strncmp(value, "dwarf", strlen("dwarf")) == 0;
	}
	request->has_call_graph |= code == 'g';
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

void pf_request_parse(int argc, char **argv, struct pf_request *ret)
{
	static struct record_options options;
	int code;

	*ret = (struct pf_request){ 0 };

	int at = skip_main_options(argc, argv, ret);

	if (at >= argc || strcmp(argv[at], "record") != 0)
		return;
	ret->record_at = at;
	ask_for_options(argv[0], &options);
	/* Those that it does not list are negations, or errors that perf will report. */
	opterr = 0;
	for (int index = -1; (code = getopt_long(argc - at, argv + at, options.letters,
						 options.longs, &index)) != -1;
	     index = -1)
		take_option(ret, code, index < 0 ? "" : options.longs[index].name,
			    optarg ? optarg : "");
}
