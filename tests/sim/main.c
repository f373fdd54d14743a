/* skidsim: records a real program as precise sampling would, together with the true stacks. */
#include <getopt.h>
#include <sched.h>
#include <stdlib.h>

#include "tracer.h"

enum {
	BRANCH_LEAD_IN = 24,
	MOST_FRUITLESS_RUNS = 100
};

static const char usage[] =
	"Usage: skidsim [OPTION]... -o PATH[,REGIME][,OUTPUT-OPTION]... [--] COMMAND "
	"[ARGUMENT]...\n"
	"Run COMMAND, and write the perf.data that a CPU with skid would have made of it.\n"
	"The true stacks go to PATH.truth. Repeat -o for more views of the same samples.\n"
	"\n"
	"  -n, --samples N       kill COMMAND after N samples (1500)\n"
	"  -r, --repeat          run COMMAND again until there are that many\n"
	"  -i, --interval US     let it run about this long between samples (300)\n"
	"  -g, --gap N           instead step through all of it, leaving about N instructions\n"
	"                        between samples: repeatable, and needs no CFI\n"
	"  -f, --from ADDRESS    with --gap, take no sample before this instruction has run\n"
	"  -k, --skip N          nor in the first N instructions\n"
	"  -c, --own-code        and pace one thread's samples by the program's own code, so\n"
	"                        that another library changes only those that touch it\n"
	"  -u, --unscored        also record samples whose true stack cannot be found\n"
	"  -m, --moved PERCENT   samples that move on to the next call or return (7)\n"
	"  -s, --seed N          (1)\n"
	"  -b, --buildid-dir DIR save the vdso in this build-id cache\n";

static unsigned parse_number(const char *text)
{
	char *end;
	unsigned long number = strtoul(text, &end, 0);

	if (end == text || *end || number > UINT32_MAX)
		die("%s is not a number", text);
	return number;
}

/* Returns whether to repeat the command. */
static bool parse_options(int argc, char **argv, struct tracer *tracer, struct buffer *specs)
{
	static const struct option options[] = {
		{ "output", required_argument, NULL, 'o' },
		{ "samples", required_argument, NULL, 'n' },
		{ "repeat", no_argument, NULL, 'r' },
		{ "interval", required_argument, NULL, 'i' },
		{ "gap", required_argument, NULL, 'g' },
		{ "from", required_argument, NULL, 'f' },
		{ "skip", required_argument, NULL, 'k' },
		{ "own-code", no_argument, NULL, 'c' },
		{ "unscored", no_argument, NULL, 'u' },
		{ "moved", required_argument, NULL, 'm' },
		{ "seed", required_argument, NULL, 's' },
		{ "buildid-dir", required_argument, NULL, 'b' },
		{ "help", no_argument, NULL, 'h' },
		{ 0 },
	};
	bool repeat = false;
	struct spec spec;
	int option;

	while ((option = getopt_long(argc, argv, "+o:n:ri:g:f:k:cum:s:b:h", options, NULL)) != -1) {
		switch (option) {
		case 'o':
			spec = spec_parse(optarg);
			put_bytes(specs, &spec, sizeof(spec));
			break;
		case 'n':
			tracer->samples_wanted = parse_number(optarg);
			break;
		case 'r':
			repeat = true;
			break;
		case 'i':
			tracer->interval_us = parse_number(optarg);
			break;
		case 'g':
			tracer->gap = parse_number(optarg);
			break;
		case 'f':
			tracer->start = strtoull(optarg, NULL, 0);
			break;
		case 'c':
			tracer->is_paced_by_own_code = true;
			break;
		case 'u':
			tracer->keeps_unscored = true;
			break;
		case 'k':
			tracer->skip = parse_number(optarg);
			break;
		case 'm':
			tracer->plan.moved_share = parse_number(optarg) / 100.0;
			break;
		case 's':
			tracer->plan.random.state = parse_number(optarg);
			break;
		case 'b':
			tracer->recordings->build_id_cache = optarg;
			break;
		case 'h':
			fputs(usage, stdout);
			spec_print_help(stdout);
			exit(0);
		default:
			die("see --help");
		}
	}
	if (!specs->size || optind == argc)
		die("an output and a command are needed; see --help");
	return repeat;
}

static void plan_for(struct tracer *tracer, const struct spec *spec)
{
	struct skid_plan *plan = &tracer->plan;

	plan->wanted[SKID_NONE] = plan->wanted[SKID_ONE_STEP] = true;
	plan->wanted[spec->regime->registers] = plan->wanted[spec->regime->bytes] = true;
	if (spec->dump_size > plan->dump_size)
		plan->dump_size = spec->dump_size;
	if (spec->branches && !tracer->gap)
		tracer->lead_in = BRANCH_LEAD_IN;
	tracer->needs_callers |= !spec->no_truth || spec->graph != GRAPH_DWARF ||
				 spec->registers == REGISTERS_EXTENDED;
}

/* A step is two context switches, which cost least when no other CPU has to be woken. */
static void stay_on_this_cpu(void)
{
	int cpu = sched_getcpu();
	cpu_set_t set;

	if (cpu < 0)
		return;
	CPU_ZERO(&set);
	CPU_SET(cpu, &set);
	sched_setaffinity(0, sizeof(set), &set);
}

int main(int argc, char **argv)
{
	struct recordings recordings = { .time = 1000 * 1000000000ULL };
	struct tracer tracer = {
		.recordings = &recordings,
		.plan = { .moved_share = 0.07, .random = { 1 } },
		.samples_wanted = 1500,
		.interval_us = 300,
	};
	struct buffer specs = { 0 };
	bool repeat = parse_options(argc, argv, &tracer, &specs);
	unsigned runs = 0;

	for (size_t i = 0; i < specs.size / sizeof(struct spec); i++) {
		const struct spec *spec = (const struct spec *)specs.data + i;

		plan_for(&tracer, spec);
		recordings_add(&recordings, spec, argv + optind);
	}
	buffer_free(&specs);
	stay_on_this_cpu();
	do
		tracer_run(&tracer, argv + optind);
	while (repeat && tracer.samples_taken < tracer.samples_wanted &&
	       (tracer.samples_taken || ++runs < MOST_FRUITLESS_RUNS));
	recordings_close(&recordings);
	if (!tracer.samples_taken)
		die("%s gave no samples; if it is short or has no .eh_frame_hdr, use --gap",
		    argv[optind]);
	return 0;
}
