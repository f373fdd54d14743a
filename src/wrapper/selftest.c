#include "wrapper/selftest.h"

#include <errno.h>
#include <fcntl.h>
#include <getopt.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/array.h"
#include "cli/batch.h"
#include "cli/sink.h"
#include "report/text.h"
#include "selftest/finding.h"
#include "wrapper/fixup.h"
#include "wrapper/perf.h"

#define SECONDS "3"
#define FEWEST_SAMPLES 300
#define PARANOIA "/proc/sys/kernel/perf_event_paranoid"

static const char usage[] =
	"Usage: " PF_WRAPPER " selftest [OPTION]...\n"
	"Measure how right perf's stacks are on this machine, before and after the repair.\n"
	"\n"
	"  -e, --event EVENT      record this, and not perf's default\n"
	"      --call-graph MODE  as for perf record (default: dwarf)\n"
	"  -g                     the same as --call-graph fp\n"
	"      --json FILE        write the result as JSON; FILE may be -\n"
	"      --keep DIR         make DIR, with the recording, its truth and the program\n"
	"  -h, --help             print this help\n"
	"\n"
	"Exit status: 0 passed, 1 the repair failed the test, 2 nothing could be measured.\n";

enum file {
	/* --keep keeps these. */
	PROGRAM,
	FOLDED,
	TRUTH,
	REDIRECTIONS,
	RECORDED,
	REPAIRED,
	REPORT,
	SHOWN_BEFORE,
	SHOWN_AFTER,
	MESSAGES,
	FILE_COUNT,
};

struct selftest {
	char *perf;
	const char *call_graph;
	const char *json_path;
	const char *kept; /* a folder, or NULL */
	struct pf_scratch scratch;
	char *paths[FILE_COUNT];
	int signal_status; /* of a child that a signal has ended, or 0 */
	struct pf_contexts contexts;
	struct pf_truth truth;
	struct pf_selftest_finding finding;
};

static struct pf_error *parse_options(int argc, char **argv, struct selftest *test)
{
	static const struct option options[] = {
		{ "event", required_argument, NULL, 'e' },
		{ "call-graph", required_argument, NULL, 'c' },
		{ "json", required_argument, NULL, 'j' },
		{ "keep", required_argument, NULL, 'k' },
		{ "help", no_argument, NULL, 'h' },
		{ 0 },
	};

	opterr = 0;
	for (int code; (code = getopt_long(argc, argv, "+e:gh", options, NULL)) != -1;) {
		if (code == 'h') {
			fputs(usage, stdout);
			exit(EXIT_SUCCESS);
		}
		if (code == '?')
			return pf_error_new(PF_ERR_USAGE,
					    "%s is unknown, or lacks its value: see --help",
					    argv[optind - 1]);
		if (code == 'e')
			test->finding.event_option = optarg;
		else if (code == 'j')
			test->json_path = optarg;
		else if (code == 'k')
			test->kept = optarg;
		else
			test->call_graph = code == 'g' ? "fp" : optarg;
	}
	return optind < argc ? pf_error_new(PF_ERR_USAGE, "selftest takes no operand such as %s",
					    argv[optind])
			     : NULL;
}

static const char *symfs_of(const struct selftest *test)
{
	return test->kept ? test->kept : test->scratch.path;
}

static struct pf_error *make_folders(struct selftest *test)
{
	static const char *const names[FILE_COUNT] = {
		PF_WORKLOAD, "perf.data", "perf.data.truth", "redirections", "recorded",
		"repaired",  "report",	  "before",	     "after",	     "messages",
	};

	snprintf(test->scratch.path, sizeof(test->scratch.path), "%s/pebs-selftest.XXXXXX",
		 pf_temporary_directory());
	if (!mkdtemp(test->scratch.path))
		return pf_error_os(errno, pf_temporary_directory(), "cannot make a folder");
	test->scratch.in_use = true;
	if (test->kept && mkdir(test->kept, 0777) != 0)
		return pf_error_os(errno, test->kept, "cannot make the folder");
	for (enum file file = 0; file < FILE_COUNT; file++)
		if (asprintf(&test->paths[file], "%s/%s",
			     file <= TRUTH ? symfs_of(test) : test->scratch.path,
			     names[file]) < 0) {
			test->paths[file] = NULL;
			return pf_error_no_memory();
		}
	return NULL;
}

static struct pf_error *write_file(const struct selftest *test, enum file file)
{
	struct pf_sink sink = { 0 };
	struct pf_error *err = pf_sink_open(test->paths[file], &sink);

	if (!err && file == PROGRAM)
		pf_contexts_write_program(&test->contexts, sink.file);
	else if (!err && file == TRUTH)
		pf_truth_write(&test->truth, sink.file);
	else if (!err)
		pf_contexts_write_redirections(&test->contexts, sink.file);
	if (!err && file == PROGRAM && fchmod(fileno(sink.file), 0755) != 0)
		err = pf_error_os(errno, test->paths[file], "cannot make it executable");
	if (!err)
		err = pf_sink_publish(&sink);
	pf_sink_close(&sink);
	return err;
}

static void print_file(const char *path, const char *prefix)
{
	FILE *file = fopen(path, "re");
	char line[BUFSIZ];

	while (file && fgets(line, sizeof(line), file))
		pf_print_line(stderr, "%s%.*s", prefix, (int)strcspn(line, "\n"), line);
	if (file)
		fclose(file);
}

/* Its messages are shown only if it fails. Empties `command`. */
static struct pf_error *run(struct selftest *test, struct pf_words *command, enum file output,
			    const char *failure)
{
	const int flags = O_WRONLY | O_CREAT | O_TRUNC | O_APPEND | O_CLOEXEC;
	struct pf_child child = { command->items,
				  .streams = { 0, open(test->paths[output], flags, 0600),
					       open(test->paths[MESSAGES], flags, 0600) } };
	pid_t pid = child.streams[1] < 0 || child.streams[2] < 0 ? -1 : pf_child_start(&child);
	struct pf_error *err = pid < 0 ? pf_error_os(errno, command->items[0], "cannot run") : NULL;
	int status = err ? 0 : pf_child_wait(pid);

	close(child.streams[1]);
	close(child.streams[2]);
	free(command->items);
	*command = (struct pf_words){ 0 };
	if (!status)
		return err;
	if (WIFSIGNALED(status) && (WTERMSIG(status) == SIGINT || WTERMSIG(status) == SIGTERM ||
				    WTERMSIG(status) == SIGHUP))
		test->signal_status = status;
	else
		print_file(test->paths[MESSAGES], "  ");
	return pf_error_new(PF_ERR_OS, "%s", failure);
}

static void add_words(struct pf_words *command, const char *const *words)
{
	for (; *words; words++)
		pf_words_add(command, *words);
}

#define ADD_WORDS(command, ...) add_words(command, (const char *const[]){ __VA_ARGS__, NULL })

static struct pf_error *record(struct selftest *test)
{
	struct pf_words command = { 0 };
	struct pf_request request;

	ADD_WORDS(&command, test->perf, "record", "--no-buildid", "--no-buildid-cache",
		  "--call-graph", test->call_graph, "-o", test->paths[RECORDED]);
	if (test->finding.event_option)
		ADD_WORDS(&command, "-e", test->finding.event_option);
	pf_request_parse((int)command.count, command.items, &request);
	if (pf_request_needs_data_addresses(test->perf, &request))
		ADD_WORDS(&command, "-d");
	ADD_WORDS(&command, "--", test->paths[PROGRAM], test->paths[REDIRECTIONS], SECONDS);

	struct pf_error *err =
		run(test, &command, MESSAGES,
		    "perf could not record, as it says above; it needs leave "
		    "to, which sudo gives, and a TMPDIR that programs can be run from");

	if (err && !test->signal_status)
		print_file(PARANOIA, "  " PARANOIA " is ");
	return err;
}

static struct pf_error *fold(struct selftest *test)
{
	struct pf_error *err = pf_fold(test->paths[RECORDED], test->paths[FOLDED], &test->truth,
				       &test->finding.machine);

	unlink(test->paths[RECORDED]);
	test->finding.samples = test->truth.count;
	test->finding.user_samples = test->truth.user_samples;
	if (!err && test->truth.count < FEWEST_SAMPLES)
		return pf_error_new(
			PF_ERR_LIMIT,
			"perf took %zu samples of the program, which is too few to grade",
			test->truth.count);
	return err ? err : write_file(test, TRUTH);
}

static struct pf_error *show(struct selftest *test, enum file recording, enum file output)
{
	struct pf_words command = { 0 };

	ADD_WORDS(&command, test->perf, "script", "-i", test->paths[recording], "--symfs",
		  symfs_of(test), "--no-inline", "--ns", "-F", PF_GRADED_FIELDS);
	return run(test, &command, output, "perf could not show the stacks");
}

static struct pf_error *repair_and_grade(struct selftest *test, struct pf_words *fixup)
{
	const char *const shown[] = { test->paths[SHOWN_BEFORE], test->paths[SHOWN_AFTER] };

	ADD_WORDS(fixup, "--symfs", symfs_of(test), "--json", test->paths[REPORT], "-i",
		  test->paths[FOLDED], "-o", test->paths[REPAIRED]);

	struct pf_error *err = run(test, fixup, MESSAGES, "the repair has failed");

	if (!err)
		err = pf_selftest_read_report(test->paths[REPORT], &test->finding);
	if (!err)
		err = show(test, FOLDED, SHOWN_BEFORE);
	if (!err)
		err = show(test, REPAIRED, SHOWN_AFTER);
	return err ? err : pf_grade(&test->truth, shown, &test->finding.grades);
}

static struct pf_error *measure(struct selftest *test)
{
	struct pf_words fixup = pf_fixup_command(&(struct pf_request){ 0 });
	struct pf_error *err = pf_contexts_init(strncmp(test->call_graph, "fp", strlen("fp")) == 0,
						&test->contexts);

	if (!err)
		err = make_folders(test);
	if (!err)
		err = write_file(test, PROGRAM);
	if (!err)
		err = write_file(test, REDIRECTIONS);
	if (!err)
		err = record(test);
	if (!err)
		err = fold(test);
	if (!err)
		err = repair_and_grade(test, &fixup);
	pf_scratch_remove(&test->scratch);
	for (enum file file = 0; file < FILE_COUNT; file++)
		free(test->paths[file]);
	free(fixup.items);
	pf_truth_deinit(&test->truth);
	pf_contexts_deinit(&test->contexts);
	return err;
}

static struct pf_error *tell(const struct selftest *test, struct pf_sink *json)
{
	struct pf_sink screen = { .path = "standard output",
				  .file = json->file == stdout ? stderr : stdout };

	pf_selftest_print(&test->finding, screen.file);

	struct pf_error *err = pf_sink_flush(&screen);

	if (!err && json->file)
		err = pf_selftest_write_json(&test->finding, json->file);
	return err || !json->file ? err : pf_sink_publish(json);
}

int pf_selftest(char *perf, int argc, char **argv)
{
	struct selftest test = { .perf = perf,
				 .call_graph = "dwarf",
				 .truth.contexts = &test.contexts,
				 .finding.has_ibs = pf_machine_has_ibs() };
	struct pf_sink json = { 0 };
	struct pf_error *err = parse_options(argc, argv, &test);

	if (!err && !perf)
		err = pf_error_new(PF_ERR_OS, PF_NO_PERF);
	if (!err)
		err = pf_sink_open(test.json_path, &json);
	if (!err)
		err = measure(&test);
	if (!err)
		err = tell(&test, &json);
	if (err && !test.signal_status)
		pf_print_line(stderr, PF_WRAPPER ": %s%s%s", err->path ? err->path : "",
			      err->path ? ": " : "", err->message);

	enum pf_exit status = err				   ? PF_EXIT_ERROR
			      : pf_selftest_failure(&test.finding) ? PF_EXIT_CHECK_FAILED
								   : PF_EXIT_DONE;

	pf_error_destroy(err);
	pf_sink_close(&json);
	pf_selftest_finding_deinit(&test.finding);
	return test.signal_status ? test.signal_status : W_EXITCODE((int)status, 0);
}
