/* pebs-perf: perf, but that it repairs what it records. */
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "wrapper/record_files.h"
#include "wrapper/record_stream.h"

/* The first in PATH that is not this program under perf's name. */
static char *find_perf(void)
{
	static char path[PATH_MAX];
	struct stat self = { 0 };
	struct stat found;

	stat("/proc/self/exe", &self);
	for (const char *at = getenv("PATH"); at;
	     at = strchr(at, ':') ? strchr(at, ':') + 1 : NULL) {
		int len = (int)strcspn(at, ":");

		snprintf(path, sizeof(path), "%.*s%s/perf", len, at, len ? "" : ".");
		if (access(path, X_OK) == 0 && stat(path, &found) == 0 && S_ISREG(found.st_mode) &&
		    (found.st_dev != self.st_dev || found.st_ino != self.st_ino))
			return path;
	}
	errno = ENOENT;
	pf_wrapper_die("cannot find perf in PATH");
}

/* On AMD, data addresses place the sampled function's frame. The default event is precise. */
static bool needs_data_addresses(const struct pf_request *request)
{
	const char *sysfs = getenv("SYSFS_PATH");
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/bus/event_source/devices/ibs_op", sysfs ? sysfs : "/sys");
	return request->has_dumps && (request->has_precise_event || !request->has_events) &&
	       access(path, F_OK) == 0;
}

/* Unless it is given an output, perf takes a pipe for one. */
static bool is_streamed(const struct pf_request *request)
{
	struct stat status;

	return request->output ? strcmp(request->output, "-") == 0
			       : fstat(STDOUT_FILENO, &status) == 0 && S_ISFIFO(status.st_mode);
}

int main(int argc, char **argv)
{
	struct pf_words perf = { 0 };
	struct pf_request request;

	argv[0] = find_perf();
	pf_request_parse(argc, argv, &request);
	if (!request.record_at || !(request.has_call_graph || pf_fixup_options())) {
		execv(argv[0], argv);
		pf_wrapper_die(argv[0]);
	}
	for (int i = 0; i < argc; i++) {
		pf_words_add(&perf, argv[i]);
		/* First, so that the user's --no-data overrides it. */
		if (i == request.record_at && needs_data_addresses(&request))
			pf_words_add(&perf, "-d");
	}

	struct pf_words fixup = pf_fixup_command(&request);

	pf_end_as(is_streamed(&request) ? pf_record_stream(perf.items, &fixup)
					: pf_record_files(perf.items, &request, &fixup));
}
