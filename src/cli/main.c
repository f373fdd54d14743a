#include <errno.h>
#include <malloc.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/array.h"
#include "base/fault.h"
#include "cli/batch.h"
#include "report/outcome.h"

#define PAGE_BYTES 4096

static struct pf_unfinished unfinished;
static bool is_running;

static void remove_unfinished(void)
{
	pf_scratch_remove(&unfinished.output);
	for (size_t i = 0; i < PF_REPORT_FILE_COUNT; i++)
		pf_scratch_remove(&unfinished.reports[i].scratch);
}

/* The signal raised again ends the process as it would have. */
static void end_by_signal(int number)
{
	remove_unfinished();
	signal(number, SIG_DFL);
	raise(number);
}

static void print_from_handler(const char *text)
{
	(void)!write(STDERR_FILENO, text, strlen(text));
}

static void end_without_memory(void)
{
	remove_unfinished();
	print_from_handler(PF_PROGRAM ": out of memory\n");
	if (unfinished.is_output_whole)
		print_from_handler("  the repaired recording is whole and was kept\n");
	_exit(PF_EXIT_ERROR);
}

/* libdw uses some allocations unchecked, and asserts that others succeed. */
static void end_by_crash(int number)
{
	if (pf_fault_lacks_memory())
		end_without_memory();
	end_by_signal(number);
}

/* libdw exits with 1 when its memory runs out, which scripts would take for a failed gate. */
static void end_by_library(void)
{
	if (is_running)
		end_without_memory();
}

/* A mapped binary was cut short. Zeros take the page's place, until the run sees the fault. */
static void replace_lost_page(int number, siginfo_t *info, void *context)
{
	char *page = (char *)info->si_addr - (uintptr_t)info->si_addr % PAGE_BYTES;

	(void)context;
	pf_fault_note_lost_page();
	if (info->si_code != BUS_ADRERR ||
	    mmap(page, PAGE_BYTES, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) ==
		    MAP_FAILED)
		end_by_signal(number);
}

/* nohup, and a shell's background job, mean what they ignore; a sanitizer, what it handles. */
static void handle_if_default(int number, void (*handler)(int))
{
	struct sigaction action = { .sa_handler = handler };
	struct sigaction inherited;

	sigfillset(&action.sa_mask);
	if (sigaction(number, NULL, &inherited) == 0 && inherited.sa_handler == SIG_DFL)
		sigaction(number, &action, NULL);
}

static void handle_signals(void)
{
	static const int fatal[] = { SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGXCPU };

	for (size_t i = 0; i < PF_ARRAY_SIZE(fatal); i++)
		handle_if_default(fatal[i], end_by_signal);
	handle_if_default(SIGSEGV, end_by_crash);
	handle_if_default(SIGABRT, end_by_crash);
	sigaction(SIGBUS,
		  &(struct sigaction){ .sa_sigaction = replace_lost_page, .sa_flags = SA_SIGINFO },
		  NULL);
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
}

static enum pf_exit refuse_usage(struct pf_error *err)
{
	enum pf_exit status = pf_fail(err);

	fputs("Try '" PF_PROGRAM " --help'.\n", stderr);
	return status;
}

static enum pf_exit run(const struct pf_options *options)
{
	if (options->help || options->version) {
		if (options->help)
			pf_options_print_help(stdout);
		else
			puts(PF_PROGRAM " " PACKAGE_VERSION);
		if (fflush(stdout) != 0)
			return pf_fail(pf_error_os(errno, "standard output", "cannot write"));
		return PF_EXIT_DONE;
	}
	struct pf_error *err = pf_options_check(options);
	if (err)
		return refuse_usage(err);
	handle_signals();
	if (atexit(end_by_library) != 0)
		return pf_fail(pf_error_no_memory());
	is_running = true;

	enum pf_exit status = pf_batch_run(options, &unfinished);

	is_running = false;
	return status;
}

int main(int argc, char **argv)
{
	struct pf_options options;

#ifdef __GLIBC__
	/* glibc would raise this at the first large free(), and then keep what the caches drop. */
	mallopt(M_MMAP_THRESHOLD, 1 << 20);
#endif
	/* Whole lines, so that those of parallel runs do not mix. */
	setvbuf(stderr, NULL, _IOLBF, 0);
	struct pf_error *err = pf_options_parse(argc, argv, &options);
	enum pf_exit status = err ? refuse_usage(err) : run(&options);
	pf_options_deinit(&options);
	return (int)status;
}
