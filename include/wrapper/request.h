/* What a command line of perf's asks for. */
#ifndef PF_WRAPPER_REQUEST_H
#define PF_WRAPPER_REQUEST_H

#include <stdbool.h>

struct pf_request {
	int record_at;		 /* the index of "record"; 0 for any other subcommand */
	const char *buildid_dir; /* or NULL */
	const char *output;	 /* or NULL */
	bool has_call_graph;
	bool has_dumps;
	bool has_events;
	bool has_precise_event;
	bool has_timestamps; /* on the names of its outputs */
	bool is_quiet;
};

/* argv[0] is the real perf, which is asked for its options. */
void pf_request_parse(int argc, char **argv, struct pf_request *ret);

#endif
