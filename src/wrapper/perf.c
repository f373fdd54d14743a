#include "wrapper/perf.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "wrapper/child.h"

#define QUESTION "--is-this-pebs-perf"
#define ANSWER "this is pebs-perf"

/* A script may hand only `record` to pebs-perf. After -h, perf records nothing. */
static bool leads_back(char *perf)
{
	char *reply = pf_child_ask((char *[]){ perf, "record", "-h", QUESTION, NULL });
	bool is_wrapper = strstr(reply, ANSWER) != NULL;

	free(reply);
	return is_wrapper;
}

char *pf_perf_find(char *const *argv)
{
	static char path[PATH_MAX];
	struct stat found;

	for (; *argv; argv++) {
		if (strcmp(*argv, QUESTION) == 0) {
			puts(ANSWER);
			exit(EXIT_SUCCESS);
		}
	}
	for (const char *at = getenv("PATH"); at;
	     at = strchr(at, ':') ? strchr(at, ':') + 1 : NULL) {
		int len = (int)strcspn(at, ":");

		snprintf(path, sizeof(path), "%.*s%s/perf", len, at, len ? "" : ".");
		if (access(path, X_OK) == 0 && stat(path, &found) == 0 && S_ISREG(found.st_mode) &&
		    !leads_back(path))
			return path;
	}
	return NULL;
}

bool pf_perf_defaults_to_dwarf(char *perf)
{
	char *reply = pf_child_ask(
		(char *[]){ perf, "config", "call-graph.record-mode", "record.call-graph", NULL });
	/* Where both are set, perf record takes its own. */
	bool is_dwarf =
		strstr(reply, strstr(reply, "record.call-graph=") ? "record.call-graph=dwarf"
								  : "record-mode=dwarf") != NULL;

	free(reply);
	return is_dwarf;
}
