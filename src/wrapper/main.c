/* pebs-perf: perf, but that it repairs what it records. */
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "report/text.h"
#include "wrapper/perf.h"
#include "wrapper/record_files.h"
#include "wrapper/record_stream.h"
#include "wrapper/selftest.h"

/* Unless it is given an output, perf takes a pipe for one. */
static bool is_streamed(const struct pf_request *request)
{
	struct stat status;

	return request->output ? strcmp(request->output, "-") == 0
			       : fstat(STDOUT_FILENO, &status) == 0 && S_ISFIFO(status.st_mode);
}

/* If something that needs it is recorded and cannot be repaired, this says why. */
static bool will_repair(const struct pf_request *request)
{
	struct stat output;

	if (request->obstacle) {
		pf_wrapper_warn("perf %s record is not repaired: %s", request->tool,
				request->obstacle);
		return false;
	}
	if (!request->has_g && !request->call_graph && !request->has_event_call_graph &&
	    !pf_fixup_options())
		return false;
	if (is_streamed(request) || stat(pf_request_output(request), &output) != 0 ||
	    S_ISREG(output.st_mode) || S_ISDIR(output.st_mode))
		return true;
	if (S_ISFIFO(output.st_mode))
		pf_wrapper_warn("%s is not repaired: it is a FIFO, in which perf cannot finish a "
				"recording; use -o - and redirect that to it",
				pf_request_output(request));
	return false;
}

int main(int argc, char **argv)
{
	struct pf_words perf = { 0 };
	struct pf_request request;

	argv[0] = pf_perf_find(argv);
	if (argc > 1 && strcmp(argv[1], "selftest") == 0)
		pf_end_as(pf_selftest(argv[0], argc - 1, argv + 1));
	if (!argv[0]) {
		pf_print_line(stderr, PF_WRAPPER ": " PF_NO_PERF);
		return PF_EXIT_NOT_RUN;
	}
	pf_request_parse(argc, argv, &request);

	bool records = request.record_at && !request.is_dry_run;

	if (!records || !will_repair(&request)) {
		/* Any recording to a file parts the last one from its original. */
		if (records && !is_streamed(&request))
			pf_end_as(pf_record_files(argv, &request, NULL));
		execv(argv[0], argv);
		pf_wrapper_die(argv[0]);
	}
	for (int i = 0; i < argc; i++) {
		pf_words_add(&perf, argv[i]);
		/* First, so that the user's --no-data overrides it. */
		if (i == request.record_at && pf_request_needs_data_addresses(argv[0], &request))
			pf_words_add(&perf, "-d");
	}

	struct pf_words fixup = pf_fixup_command(&request);

	pf_end_as(is_streamed(&request) ? pf_record_stream(perf.items, &fixup)
					: pf_record_files(perf.items, &request, &fixup));
}
