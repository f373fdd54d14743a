#include "cli/options.h"

#include <ctype.h>
#include <getopt.h>
#include <limits.h>
#include <sched.h>
#include <stddef.h>
#include <stdlib.h>

#include "base/array.h"
#include "report/location.h"
#include "report/outcome.h"

#define HELP_COLUMN 28
#define USUAL_TOP 20
#define FIRST_LONG_CODE 256
#define TEXT(number) #number
#define VALUE_TEXT(macro) TEXT(macro)

struct option_row;
typedef struct pf_error *option_handler(struct pf_options *options, const struct option_row *row,
					const char *value);

struct option_row {
	const char *name; /* NULL for a heading in --help */
	char letter;
	const char *value; /* its name in --help, in brackets if optional; NULL for a flag */
	option_handler *handle;
	size_t field; /* for the handlers that serve several options */
	const char *help;
};

static struct pf_error *bad_value(const struct option_row *row, const char *value,
				  const char *wanted)
{
	return pf_error_new(PF_ERR_USAGE, "--%s takes %s, not '%s'", row->name, wanted, value);
}

static struct pf_error *set_flag(struct pf_options *options, const struct option_row *row,
				 const char *value)
{
	(void)value;
	*(bool *)((char *)options + row->field) = true;
	return NULL;
}

static struct pf_error *set_path(struct pf_options *options, const struct option_row *row,
				 const char *value)
{
	const char **path = (const char **)((char *)options + row->field);

	if (*path)
		return pf_error_new(PF_ERR_USAGE, "--%s is given twice; keep one", row->name);
	/* More likely a forgotten name than a file called "-f". */
	if (!value[0] || (value[0] == '-' && value[1]))
		return bad_value(row, value, "a path");
	*path = value;
	return NULL;
}

static struct pf_error *add_input(struct pf_options *options, const struct option_row *row,
				  const char *value)
{
	(void)row;
	options->inputs[options->input_count++] = value;
	return NULL;
}

static struct pf_error *add_buildid_dir(struct pf_options *options, const struct option_row *row,
					const char *value)
{
	(void)row;
	options->buildid_dirs[options->buildid_dir_count++] = value;
	return NULL;
}

static bool parse_count(const char *text, unsigned most, unsigned *ret)
{
	char *end;
	unsigned long count = strtoul(text, &end, 10);

	*ret = (unsigned)count;
	return isdigit((unsigned char)text[0]) && !*end && count >= 1 && count <= most;
}

static bool parse_real(const char *text, double most, const char *unit, double *ret)
{
	char *end;

	*ret = strtod(text, &end);
	return end != text && (!*end || strcmp(end, unit) == 0) && *ret >= 0 && *ret <= most;
}

static struct pf_error *set_jobs(struct pf_options *options, const struct option_row *row,
				 const char *value)
{
	if (parse_count(value, PF_MAX_JOBS, &options->run.jobs))
		return NULL;
	return bad_value(row, value, "a number from 1 to " VALUE_TEXT(PF_MAX_JOBS));
}

static struct pf_error *set_top(struct pf_options *options, const struct option_row *row,
				const char *value)
{
	options->export.top = USUAL_TOP;
	if (!value || parse_count(value, UINT_MAX, &options->export.top))
		return NULL;
	return bad_value(row, value, "a number of functions");
}

static struct pf_error *set_compress(struct pf_options *options, const struct option_row *row,
				     const char *value)
{
	unsigned level = 0;

	if (value && !parse_count(value, PF_MAX_LEVEL, &level))
		return bad_value(row, value, "a level from 1 to " VALUE_TEXT(PF_MAX_LEVEL));
	options->run.compression = PF_COMPRESSION_ZSTD;
	options->run.level = (int)level;
	return NULL;
}

static struct pf_error *set_no_compress(struct pf_options *options, const struct option_row *row,
					const char *value)
{
	(void)row, (void)value;
	options->run.compression = PF_COMPRESSION_NONE;
	return NULL;
}

static struct pf_error *set_min_confidence(struct pf_options *options, const struct option_row *row,
					   const char *value)
{
	if (parse_real(value, 1, "", &options->run.engine.min_confidence))
		return NULL;
	return bad_value(row, value, "a probability from 0 to 1");
}

static struct pf_error *set_percentage(struct pf_options *options, const struct option_row *row,
				       const char *value)
{
	if (parse_real(value, 100, "%", (double *)((char *)options + row->field)))
		return NULL;
	return bad_value(row, value, "a percentage from 0 to 100");
}

static struct pf_error *set_broken(struct pf_options *options, const struct option_row *row,
				   const char *value)
{
	static const char *const policies[] = {
		[PF_BROKEN_CUT] = "cut", [PF_BROKEN_KEEP] = "keep", [PF_BROKEN_GUESS] = "guess"
	};

	for (enum pf_broken_policy policy = 0; policy < PF_ARRAY_SIZE(policies); policy++) {
		if (strcmp(value, policies[policy]) == 0) {
			options->run.engine.broken = policy;
			options->has_broken_policy = true;
			return NULL;
		}
	}
	return bad_value(row, value, "cut, keep or guess");
}

static struct pf_error *set_weight(struct pf_options *options, const struct option_row *row,
				   const char *value)
{
	if (strcmp(value, "samples") != 0 && strcmp(value, "period") != 0)
		return bad_value(row, value, "samples or period");
	options->export.weight = value[0] == 's' ? PF_WEIGHT_SAMPLES : PF_WEIGHT_PERIOD;
	return NULL;
}

static struct pf_error *set_event(struct pf_options *options, const struct option_row *row,
				  const char *value)
{
	(void)row;
	options->export.event = value;
	return NULL;
}

static struct pf_error *set_explain(struct pf_options *options, const struct option_row *row,
				    const char *value)
{
	options->explain = value;
	if (pf_selector_parse(value, &options->selector))
		return NULL;
	return bad_value(row, value,
			 "TID@TIME from perf script --ns, or 0xOFFSET from perf report -D");
}

// clang-format off
#define HEADING(text) { .help = (text) }
#define FLAG(member) NULL, set_flag, offsetof(struct pf_options, member)
#define PATH(value, member) value, set_path, offsetof(struct pf_options, member)
#define REPORT(which) PATH("FILE", report_files[which])
#define GATE(member) "PCT", set_percentage, offsetof(struct pf_options, gates.member)
#define CALL(value, handler) value, handler, 0

static const struct option_row rows[] = {
	HEADING("Input and output"),
	{ "auto", 0, FLAG(is_auto),
	  "the best repair: realign, and resolve and complete\njust the stacks that perf would show cut or false" },
	{ "input", 'i', CALL("FILE", add_input), "a recording; the same as an operand" },
	{ "output", 'o', PATH("FILE", output), "write the repaired recording; - is a pipe for perf" },
	{ "output-dir", 0, PATH("DIR", output_dir), "write each input under DIR, by its own path" },
	{ "in-place", 0, FLAG(run.in_place), "replace each input that needs it, and keep the\noriginal as FILE.orig" },
	{ "dry-run", 'n', FLAG(dry_run), "check and report, but write no recording" },
	{ "force", 'f', FLAG(run.force), "replace an output that exists" },
	{ "compress", 'z', CALL("[=LEVEL]", set_compress), "compress with zstd; -z3 sets the level" },
	{ "no-compress", 0, CALL(NULL, set_no_compress),
	  "write plain records, which every viewer reads" },
	{ "resolve", 0, FLAG(resolve), "replace stack dumps with callchains: far smaller" },
	{ "complete", 0, FLAG(run.complete), "resolve, and carry stacks on past their dumps" },
	{ "no-dumps", 0, FLAG(no_dumps),
	  "resolve, and leave no stack memory, even where that\nloses callers" },
	{ "salvage", 0, FLAG(run.salvage), "keep the good records of a file that was cut" },
	{ "jobs", 'j', CALL("N", set_jobs), "use N threads (default: all cores)" },

	HEADING("Finding binaries"),
	{ "symfs", 0, PATH("DIR", symfs), "look for the recorded paths under DIR" },
	{ "buildid-dir", 0, CALL("DIR", add_buildid_dir),
	  "a build-id cache or an unpacked perf archive,\nsearched before ~/.debug; may be repeated" },
	{ "debuginfod", 0, FLAG(debuginfod), "download missing binaries from $DEBUGINFOD_URLS" },

	HEADING("Inferred repairs (AMD IBS, above all)"),
	{ "min-confidence", 0, CALL("P", set_min_confidence),
	  "the least probability of a repair (default\n" VALUE_TEXT(PF_LONG_SKID_CONFIDENCE) " for a long skid, else " VALUE_TEXT(PF_ONE_STEP_CONFIDENCE) ")" },
	{ "broken", 0, CALL("POLICY", set_broken),
	  "below it: guess, keep as recorded, or cut to the\ncertain frames (default: guess; cut if P is given)" },
	{ "realign", 0, FLAG(run.engine.realign),
	  "mend the chains of -g; on AMD with a fixed kernel,\nrebuild each stack for the sampled IP" },

	HEADING("Checks and reports (FILE may be -)"),
	{ "min-right", 0, GATE(min_right),
	  "exit 1 if under PCT% of precise samples are expected\n"
	  "to have the right stack, or there are no user stacks" },
	{ "min-whole", 0, GATE(min_whole),
	  "exit 1 if perf will show under PCT% of the stacks\ndown to their root, or none can be checked" },
	{ "max-broken", 0, GATE(max_broken),
	  "exit 1 if over PCT% of precise samples are broken\n"
	  "or unchecked, or there are no user stacks" },
	{ "verify", 0, FLAG(verify),
	  "unwind the result with libunwind; exit 1 if it\ndisagrees with a repair" },
	{ "top", 0, CALL("[=N]", set_top),
	  "list the N hottest functions (default " VALUE_TEXT(USUAL_TOP) "), with the\nrange in which each one's true share lies" },
	{ "json", 0, REPORT(PF_FILE_JSON), "write a line of JSON for each input" },
	{ "sample-log", 0, REPORT(PF_FILE_SAMPLE_LOG),
	  "write a line of JSON for each precise sample" },
	{ "explain", 0, CALL("SAMPLE", set_explain),
	  "show one sample in full: TID@TIME or 0xOFFSET" },

	HEADING("Profiles (FILE may be -)"),
	{ "flamegraph", 0, REPORT(PF_EXPORT_FLAMEGRAPH), "draw before and after in one SVG" },
	{ "folded-before", 0, REPORT(PF_EXPORT_FOLDED_BEFORE), "write folded stacks, as recorded" },
	{ "folded-after", 0, REPORT(PF_EXPORT_FOLDED_AFTER), "write folded stacks, as repaired" },
	{ "pprof", 0, REPORT(PF_EXPORT_PPROF), "write the repaired profile in pprof's format" },
	{ "event", 0, CALL("NAME", set_event), "take only the samples of this event" },
	{ "weight", 0, CALL("UNIT", set_weight),
	  "samples or period (default: folded stacks count\nsamples, and the flame graph weighs by period)" },
	{ "inline", 0, FLAG(export.with_inlined), "show inlined functions; pprof always gets them" },
	{ "kernel", 0, FLAG(export.with_kernel), "show the kernel's frames, by their names" },
	{ "plain-names", 0, FLAG(export.has_plain_names), "in pprof, name the sample types without colons" },

	HEADING("Messages"),
	{ "quiet", 'q', FLAG(quiet), "print only errors and failed checks" },
	{ "verbose", 'v', FLAG(verbose), "also list reasons, binaries and the worst sites" },
	{ "progress", 0, FLAG(progress), "show progress even if stderr is not a terminal" },
	{ "no-progress", 0, FLAG(no_progress), "never show progress" },
	{ "help", 'h', FLAG(help), "print this help" },
	{ "version", 'V', FLAG(version), "print the version" },
};
// clang-format on

static int code_of(const struct option_row *row)
{
	return row->letter ? row->letter : FIRST_LONG_CODE + (int)(row - rows);
}

static const struct option_row *row_of(int code)
{
	for (size_t i = 0; i < PF_ARRAY_SIZE(rows); i++) {
		if (rows[i].name && code_of(&rows[i]) == code)
			return &rows[i];
	}
	return NULL;
}

/* Abbreviations that a later option would have made ambiguous. Scripts may use them. */
static const struct {
	const char *abbreviation;
	const char *name;
} kept_abbreviations[] = {
	{ "c", "compress" },	      { "co", "compress" },	  { "com", "compress" },
	{ "comp", "compress" },	      { "mi", "min-confidence" }, { "min", "min-confidence" },
	{ "min-", "min-confidence" }, { "i", "input" },		  { "in", "input" },
	{ "e", "explain" },	      { "p", "progress" },
};

struct getopt_tables {
	struct option longs[PF_ARRAY_SIZE(rows) + PF_ARRAY_SIZE(kept_abbreviations) + 1];
	char letters[3 * PF_ARRAY_SIZE(rows) + 3];
};

static void fill_getopt_tables(struct getopt_tables *ret)
{
	/* Operands come in their place, as code 1, and a missing value is ':'. */
	*ret = (struct getopt_tables){ .letters = "-:" };
	struct option *option = ret->longs;
	char *letter = ret->letters + strlen(ret->letters);

	for (const struct option_row *row = rows; row < rows + PF_ARRAY_SIZE(rows); row++) {
		int has_arg = no_argument;

		if (!row->name)
			continue;
		if (row->value)
			has_arg = row->value[0] == '[' ? optional_argument : required_argument;
		*option++ = (struct option){ row->name, has_arg, NULL, code_of(row) };
		for (size_t i = 0; i < PF_ARRAY_SIZE(kept_abbreviations); i++)
			if (strcmp(kept_abbreviations[i].name, row->name) == 0)
				*option++ = (struct option){ kept_abbreviations[i].abbreviation,
							     has_arg, NULL, code_of(row) };
		if (!row->letter)
			continue;
		*letter++ = row->letter;
		for (int colons = 0; colons < has_arg; colons++)
			*letter++ = ':';
	}
}

static struct pf_error *refuse(int code, const char *argument)
{
	const struct option_row *row = row_of(optopt);

	if (row && code == ':')
		return pf_error_new(PF_ERR_USAGE, "--%s needs its %s", row->name, row->value);
	if (row)
		return pf_error_new(PF_ERR_USAGE, "--%s takes no value", row->name);
	if (optopt)
		return pf_error_new(PF_ERR_USAGE, "unknown option '-%c'", optopt);
	return pf_error_new(PF_ERR_USAGE, "unknown or ambiguous option '%s'", argument);
}

static unsigned usable_cores(void)
{
	cpu_set_t cores;

	if (sched_getaffinity(0, sizeof(cores), &cores) != 0)
		return 1;
	int count = CPU_COUNT(&cores);
	return (unsigned)PF_MIN(count, PF_MAX_JOBS);
}

static enum pf_resolving resolving_of(const struct pf_options *options)
{
	if (options->no_dumps)
		return PF_RESOLVE_ALL;
	if (options->resolve || options->run.complete)
		return PF_RESOLVE_SAFE;
	return options->is_auto ? PF_RESOLVE_NEEDED : PF_RESOLVE_NONE;
}

struct pf_error *pf_options_parse(int argc, char **argv, struct pf_options *ret)
{
	struct getopt_tables tables;
	int code;

	*ret = (struct pf_options){
		.inputs = calloc((size_t)argc + 1, sizeof(*ret->inputs)),
		.buildid_dirs = calloc((size_t)argc + 1, sizeof(*ret->buildid_dirs)),
		.gates = { -1, -1, -1 },
		.run = { .jobs = usable_cores(),
			 .engine = { .min_confidence = PF_DEFAULT_MIN_CONFIDENCE } },
	};
	if (!ret->inputs || !ret->buildid_dirs)
		return pf_error_no_memory();
	fill_getopt_tables(&tables);
	while ((code = getopt_long(argc, argv, tables.letters, tables.longs, NULL)) != -1) {
		const struct option_row *row = row_of(code == 1 ? 'i' : code);
		struct pf_error *err =
			row ? row->handle(ret, row, optarg) : refuse(code, argv[optind - 1]);

		if (err)
			return err;
	}
	while (optind < argc)
		ret->inputs[ret->input_count++] = argv[optind++];
	ret->run.resolve = resolving_of(ret);
	ret->run.complete |= ret->is_auto;
	ret->run.engine.realign |= ret->is_auto;
	if (ret->run.engine.min_confidence >= 0 && !ret->has_broken_policy)
		ret->run.engine.broken = PF_BROKEN_CUT;
	return NULL;
}

void pf_options_deinit(struct pf_options *options)
{
	free(options->inputs);
	free(options->buildid_dirs);
}

static void print_row(const struct option_row *row, FILE *out)
{
	int column = row->letter ? fprintf(out, "  -%c, ", row->letter) : fprintf(out, "      ");

	column += fprintf(out, "--%s%s%s", row->name, row->value && row->value[0] != '[' ? " " : "",
			  row->value ? row->value : "");
	for (const char *line = row->help; *line; column = 0) {
		int len = (int)strcspn(line, "\n");

		fprintf(out, "%*s%.*s\n", HELP_COLUMN - column, "", len, line);
		line += len + (line[len] == '\n');
	}
}

void pf_options_print_help(FILE *out)
{
	fputs("Usage: " PF_PROGRAM " [OPTION]... FILE -o FILE\n"
	      "  or:  " PF_PROGRAM " [OPTION]... --output-dir DIR FILE...\n"
	      "  or:  " PF_PROGRAM " [OPTION]... --in-place FILE...\n"
	      "  or:  " PF_PROGRAM " [OPTION]... -n FILE...\n"
	      "Repair the call graphs of a perf recording made with DWARF stack dumps and a\n"
	      "precise event (Intel PEBS or AMD IBS), or with -g. FILE may be - for a pipe.\n",
	      out);
	for (size_t i = 0; i < PF_ARRAY_SIZE(rows); i++) {
		if (rows[i].name)
			print_row(&rows[i], out);
		else
			fprintf(out, "\n%s:\n", rows[i].help);
	}
	fputs("\nExamples:\n"
	      "  " PF_PROGRAM " --auto perf.data -o fixed.data && perf report -i fixed.data\n"
	      "  " PF_PROGRAM " perf.data --flamegraph before-and-after.svg\n"
	      "  " PF_PROGRAM " -n --min-right 75 --json report.json runs/*/perf.data\n"
	      "\nExit status: 0 done, 1 a check failed, 2 a usage, I/O or format error.\n"
	      "The manual is 'man " PF_PROGRAM "'. pebs-perf records and repairs in one step.\n",
	      out);
}
